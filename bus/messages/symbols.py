"""Code intelligence."""

from bus.messages.builder import Inquiry


class LookUp(Inquiry):
    pass

"""The debugger's instruments."""

from bus.messages.builder import Inquiry


class Investigate(Inquiry):
    pass

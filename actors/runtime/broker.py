"""The broker as a supervised process."""

from pathlib import Path

from actors.runtime.process import Process
from bus.broker import Broker
from bus.sockets import Addresses


class BrokerProcess(Process):
    def run(self) -> None:
        self.state = "routing"
        Broker(Addresses(Path(self.launch.sockets))).run(self.beat)

"""Holds the session's connections to MCP servers, on the user's machine, from their first use."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, TypeVar

from actors.mcp.connection import Trouble
from actors.mcp.pool import Pool
from actors.mcp.results import output_of
from actors.runtime.actor import Actor, Errand
from bus.client import Refused
from bus.line import Line
from bus.messages.base import Done, Envelope, Failure, Message
from bus.messages.builder import BeginChange, EndChange, Inquired
from bus.messages.cluster import Launch, StartActor
from bus.messages.conversation import Image, ToolOutput
from bus.messages.evidence import Artifact
from bus.messages.mcp import CallMcp, ListMcp, McpListed
from persistence.errors import ConfigError
from persistence.images import Picture
from persistence.layout import Project, Session
from tools.tool import UNKNOWN_OUTCOME

Result = TypeVar("Result")


class McpClient(Actor):
    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self._life = os.urandom(8).hex()
        self._servers = Pool(Project(self.root), Session(Path(launch.session)), os.environ)
        self._loop = asyncio.new_event_loop()  # The SDK is asynchronous.
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def handle(self, command: Envelope) -> Message | None:
        match order := command.message:
            case ListMcp():
                return self.offload(command, lambda errand: self._list(order, errand))
            case CallMcp() if order.life != self._life:
                return Inquired(output=ToolOutput(text=UNKNOWN_OUTCOME, is_error=True))
            case CallMcp():
                return self.offload(command, lambda errand: self._call(order, errand))
        return super().handle(command)

    def _list(self, order: ListMcp, errand: Errand) -> Message:
        try:
            servers = self._await(self._servers.survey(order.tool, order.patient), errand)
        except ConfigError as error:
            return Failure(kind="invalid", reason=str(error))
        return McpListed(servers=servers, life=self._life)

    def _call(self, order: CallMcp, errand: Errand) -> Message:
        if order.tool.reads_only or not order.away:
            return Inquired(output=self._output(order, errand))
        place = errand.command.id
        self.bus.call("supervisor", StartActor(name="builder", role="builder"), Done)
        self.bus.call("builder", BeginChange(job=order.job, conversation=place, call=place), Done)
        try:
            return Inquired(output=self._output(order, errand))
        finally:
            self.bus.call("builder", EndChange(conversation=place), Done)

    def _output(self, order: CallMcp, errand: Errand) -> ToolOutput:
        tool = order.tool
        try:
            result = self._await(self._servers.call(tool, order.arguments), errand)
        except Trouble as trouble:
            doubt = "" if tool.reads_only else "\nCheck its effects before you call it again."
            return ToolOutput(text=f"{tool.address} failed. {trouble}{doubt}", is_error=True)
        return output_of(result, tool.address, self._keep)

    def _keep(self, picture: Picture) -> Image:
        self.bus.call("store", picture.keep, Artifact)
        return picture.image

    def _await(self, work: Coroutine[Any, Any, Result], errand: Errand) -> Result:
        interrupted = Refused(Failure(kind="interrupted", reason="Interrupted."))
        if errand.cancelled.is_set():
            work.close()
            raise interrupted
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        errand.on_cancel = future.cancel
        if errand.cancelled.is_set():  # Before `on_cancel` was there.
            future.cancel()
        try:
            return future.result()
        except CancelledError:
            raise interrupted from None

"""The base of a tool that another package adds."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, final

from bus.messages.conversation import ToolOutput
from persistence.errors import ConfigError
from toolchain.plugins import entries
from tools.host import Interrupted
from tools.masking import learn_root
from tools.output import readable, shortened
from tools.tool import Tool, ToolError, Workspace

Effect = Literal["reads", "changes", "unknown"]


class PluginTool(Tool):
    """Its fields are its arguments, and its docstring is what the model reads.

    Only what it starts through `workspace.runner` is in the sandbox.
    """

    # reads: every role has it, and its runner cannot write. changes: the roles that edit have
    # it, inside a checkpoint. unknown: as `changes`, and the user is asked first.
    effect: ClassVar[Effect] = "unknown"
    recovery = "never"

    @property
    def files(self) -> Sequence[str]:
        """The paths that this call names. Each is judged as `read` or `write` would be."""
        return ()

    @abstractmethod
    def call(self, workspace: Workspace) -> str | ToolOutput:
        """Raises `ToolError` to tell the model what to do differently."""

    @final
    def run(self, workspace: Workspace) -> ToolOutput:
        try:
            answer = self.call(workspace)
            output = answer if isinstance(answer, ToolOutput) else ToolOutput(text=answer)
        except (ToolError, Interrupted):
            raise
        except (Exception, SystemExit) as error:
            raise ToolError(str(self.fault(f"raised {error!r}"))) from error
        learn_root(workspace.root)
        whole = readable(output.text.encode(errors="replace")).rstrip().encode()
        text, artifact = shortened(whole, self.name, workspace.host)
        return output.model_copy(
            update={"text": text or "(no output)", "artifact": artifact or output.artifact}
        )

    @classmethod
    def fault(cls, what: str) -> ConfigError:
        return entries("tools")[cls.name].fault(what)

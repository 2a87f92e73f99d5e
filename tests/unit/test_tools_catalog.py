import json

import pytest

from bus.messages import evidence
from tests.support.host import Bench
from tools.catalog import WORKING
from tools.shell import Shell
from tools.tool import ToolError


def test_the_specs_are_small():
    specs = json.dumps([tool.spec().model_dump() for tool in WORKING])
    assert len(specs) / 4 <= 1150


def test_what_each_tool_declares():
    assert {tool.name: (tool.recovery, tool.writes) for tool in WORKING} == {
        **dict.fromkeys(("read", "glob", "grep", "code", "analyze"), ("rerun", False)),
        **dict.fromkeys(("edit", "write"), ("settle", True)),
        **dict.fromkeys(("shell", "debug"), ("never", True)),
        **dict.fromkeys(("build", "test"), ("rerun", True)),
    }


def test_bad_arguments_get_the_usage():
    assert Shell.parse({"command": "ls", "timeout": None, "unsandboxed": True}).timeout == 120
    with pytest.raises(ToolError, match=r"cmd: .*Call shell\(command, timeout\?, unsandboxed\?, "):
        Shell.parse({"cmd": "ls"})


def fault(signature, severity="error"):
    return evidence.Diagnostic(stage="compile", message="m", signature=signature, severity=severity)


BUILT = evidence.BuildResult(status="passed", diagnostics=[fault("w", "warning")])
BROKEN = evidence.BuildResult(status="failed", diagnostics=[fault("w", "warning"), fault("e")])
PASSED = evidence.TestCase(name="a", status="passed")
FAILED = evidence.TestCase(name="b", status="failed", diagnostics=[fault("t")])


@pytest.mark.parametrize(
    ("tool", "result", "signatures"),
    [
        ("build", BUILT, []),
        ("build", BROKEN, ["e"]),
        ("test", evidence.TestResult(build=BUILT, cases=[PASSED]), []),
        ("test", evidence.TestResult(build=BUILT, cases=[PASSED, FAILED]), ["t"]),
        ("test", evidence.TestResult(build=BROKEN), ["e"]),
        ("test", evidence.TestResult(build=BUILT), ["nothing ran"]),
    ],
)
def test_only_green_has_no_signatures(tmp_path, tool, result, signatures):
    bench = Bench(tmp_path)
    bench.host.build = bench.host.test = lambda *_: result
    output = bench.call(tool)
    assert (output.signatures, output.is_error) == (signatures, bool(signatures))

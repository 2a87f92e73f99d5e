import os
import tracemalloc

import pytest

from tests.support.host import Bench
from toolchain.capture import LOG_BYTES


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path) as bench:
        yield bench


@pytest.mark.parametrize(
    ("command", "text", "code"),
    [
        ("echo 你好; cat", "你好", 0),
        ("true", "(no output)", 0),
        ("echo no >&2; exit 3", "no\n[exit code 3]", 3),
        ("kill -ABRT $$", "[killed by signal 6: Aborted]", -6),
        ("sleep 999 & echo hi", "hi\n[background processes were ended]", 0),
        (r"printf '\e[1;31mred\e(B\e[0m\e]0;title\a\r\n1%%\r50%%\rdone\r\n'", "red\ndone", 0),
        (r"printf 'a\377\0b'", "a\ufffdb", 0),
        ("echo $GIT_PAGER $GIT_EDITOR $GIT_TERMINAL_PROMPT", "cat true 0", 0),
    ],
)
def test_what_the_model_is_shown(bench, command, text, code):
    output = bench.call("shell", command=command)
    assert (output.text, output.exit_code, output.is_error) == (text, code, code != 0)
    assert not bench.host.artifacts


def test_long_output_keeps_both_ends_and_points_to_the_rest(bench):
    output = bench.call("shell", command="seq 100000")
    head, rest = output.text.split("\n[cut from line ")
    line = int(rest.partition(";")[0])
    assert head.split() == [str(number) for number in range(1, line)]
    assert rest.endswith("\n99999\n100000")
    assert len(output.text) <= 8000
    page = bench.call("read", path=output.artifact.address, offset=line).text
    assert page.startswith(f"{line}|{line}\n")


def test_a_flood_needs_little_memory(bench):
    tracemalloc.start()
    output = bench.call("shell", command="echo first; yes | head -c 200000000; echo last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.text.startswith("first\n")
    assert output.text.endswith("\nlast")
    assert output.artifact.size <= LOG_BYTES
    assert peak < 40 * 2**20


def test_output_survives_a_timeout(bench):
    output = bench.call("shell", command="echo so far; sleep 999", timeout=0.5)
    assert (output.text, output.is_error) == ("so far\n[timed out and ended after 0.5 s]", True)


def test_output_is_shown_while_the_command_waits(bench):
    os.mkfifo(bench.root / "seen")
    bench.host.show = (bench.root / "seen").write_text
    output = bench.call("shell", command="echo early; read word < seen; [ $word = early ]")
    assert (output.text, output.exit_code) == ("early", 0)

from pathlib import Path

import pytest

from bus.messages.policy import Confinement, Grants
from tools.sandbox.denials import explain_denial
from tools.sandbox.seatbelt import profile

ROOT = Path("/p")
OFFLINE = "fatal: unable to access 'https://example.org/': Could not resolve host: example.org"


@pytest.mark.parametrize(
    ("output", "named"),
    [
        (OFFLINE, "the network"),
        ("a\ntouch: cannot touch '/opt/a b': Read-only file system\nb", "/opt/a b"),
        ("cat: /p/.air/local/a: No such file or directory", "reading /p/.air/local"),
        ('sudo: The "no new privileges" flag is set', "becoming root"),
    ],
)
def test_a_denial_is_named_with_the_way_to_ask(output, named):
    hint = explain_denial(output, Confinement(), ROOT)
    assert named in hint and "unsandboxed: true" in hint and "\n" not in hint
    assert not explain_denial(output, Confinement(sandboxed=False), ROOT)


def test_other_failures_are_not_blamed_on_the_sandbox():
    assert not explain_denial("a.h: No such file or directory", Confinement(), ROOT)
    assert not explain_denial(OFFLINE, Confinement(grants=Grants(network=True)), ROOT)


def test_in_a_seatbelt_profile_deeper_places_come_later():
    view = {ROOT / ".air/build": "write", ROOT / ".air": "read", ROOT: "write"}
    text = profile(view | {Path('/a"b\\'): "hidden"}, False, ROOT, Path("/t"))
    order = [
        "(deny default)",
        r'(deny file-read-data file-write* (subpath "/a\"b\\"))',
        '(allow file-read* file-write* (subpath "/p"))',
        '(deny file-write* (subpath "/p/.air"))',
        '(allow file-read* file-write* (subpath "/p/.air/build"))',
        '(deny file-write* (subpath "/p/.git"))',
    ]
    assert sorted(order, key=text.index) == order
    assert "(remote ip)" not in text and "(remote ip)" in profile(view, True, ROOT, Path("/t"))

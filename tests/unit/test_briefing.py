"""What a model is given so that it need not ask."""

import difflib

import pytest

from actors.context.facts import project_facts
from actors.context.functions import with_functions
from actors.context.named import FILE_BYTES, named_files
from tests.support.host import Bench
from tests.support.projects import lay_out
from toolchain.interfaces import is_sensitive

TOKEN = "ghp_" + "a1B2" * 9


def test_only_small_sources_of_the_project_are_attached_and_masked(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    files = {"src/a.cpp": f'auto key = "{TOKEN}";\n', "tests/a_test.cpp": "checks\n"}
    files |= {"big.h": "x" * (FILE_BYTES + 1), "b.png": "\0", ".air/local/own.h": "state"}
    files |= {".gitignore": "wifi.h\n", "wifi.h": "mine", "prod.env": "HOST=a", "users.json": "[]"}
    lay_out(root, files, git=False)
    (tmp_path / "outside.h").write_text("theirs")
    (root / "link.h").symlink_to(tmp_path / "outside.h")
    request = "See `src/a.cpp:3`, big.h, b.png, link.h, ../outside.h, .air/local/own.h, no.h."
    request += " Stay away from wifi.h, prod.env and users.json."
    with Bench(root) as bench:
        found = named_files(request, bench.workspace)
    assert list(found.seen) == ["src/a.cpp", "tests/a_test.cpp"]
    assert "1|auto key" in found.text and TOKEN not in found.text


@pytest.mark.parametrize(("steps", "whole"), [(20, True), (200, False)])
def test_a_hunk_grows_to_its_function_if_that_is_short(steps, whole):
    body = "".join(f"\t\tstep({n});\n" for n in range(steps))
    old = f"namespace a\n{{\n\tint other();\n\n\tint f(int n)\n\t{{\n{body}\t}}\n\tint g();\n}}\n"
    new = old.replace("step(10)", "leap(10)")
    lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), "a/x", "b/x")
    diff = "".join(lines)

    wide = with_functions(diff, {"x": new}.get)

    assert ("@@ -5,23 +5,23 @@\n \tint f(int n)\n" in wide and wide.endswith(" \t}\n")) == whole
    assert whole or wide == diff
    assert with_functions(diff, {"x": "rewritten since"}.get) == diff


def test_the_listing_spends_its_room_on_code(tmp_path):
    files = {f"docs/part{n}/figure.png": "" for n in range(8)}
    lay_out(tmp_path, files | {"src/deep/a.cc": "", "src/deep/a.h": "", "NEWS": ""}, git=False)
    with Bench(tmp_path) as bench:
        facts = project_facts(bench.workspace)
    assert "./: NEWS\nsrc/deep/: a.{cc,h}\n8 more folders" in facts


def test_a_path_is_sensitive_by_its_words():
    yes = ["src/crypto/aes.c", "crypto_utils.cc", "net/TLSSocket.cpp", "OAuth2.h", "auth/a.py"]
    yes += ["authtoken.c", "sslsocket.cpp", "bcrypt.c", "passwordhash.c", "crypto_aes.c"]
    no = ["crypto_ticker.cpp", "authors.cpp", "SECURITY.md", "tests/auth.cpp", "securities.cpp"]
    no += ["lossless.c", "classloader.cpp"]
    assert list(filter(is_sensitive, yes + no)) == yes

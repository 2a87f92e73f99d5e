"""Small Python, Rust and JavaScript projects with one bug each, and a bench to test them on."""

import os
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import ruff

from bus.messages.evidence import Artifact
from persistence.settings.project_file import BuildSettings
from tests.support.projects import lay_out
from toolchain.profile import Site
from tools.runner import ProcessRunner

PYTHON = {
    ".gitignore": ".venv\n",
    "pyproject.toml": '[project]\nname = "calc"\n',
    "lib/calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}
RUST = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    "[lib]\ndoctest = false\n",
    "src/lib.rs": """\
pub fn add(a: i32, b: i32) -> i32 { a - b }
#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(2, 3), 5);
    }
}
""",
}
JS = {
    ".gitignore": "node_modules\n",
    "package.json": '{"workspaces": ["calc"], "scripts": {"test": "node --test"}}',
    "calc/package.json": '{"name": "calc"}',
    "calc/index.js": "exports.add = (a, b) => a - b;\n",
    "calc.test.js": """\
const { test } = require("node:test");
const assert = require("node:assert");
test("adds", () => {
  assert.equal(require("calc").add(2, 3), 5);
});
""",
}


def make_environment(root):
    """With `lib` installed as editable. It borrows pytest and ruff from this one."""
    venv.create(root / ".venv", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": root / ".venv"}))
    borrowed = [entry for entry in sys.path if entry.endswith("site-packages")]
    (packages / "calc.pth").write_text("\n".join([str(root / "lib"), *borrowed]))
    (root / ".venv/bin/ruff").symlink_to(Path(ruff.__file__).parents[4] / "bin/ruff")


def link_package(root, name, target):
    (root / "node_modules").mkdir(exist_ok=True)
    (root / "node_modules" / name).symlink_to(target)


def installed_package(program):
    return Path(os.path.realpath(shutil.which(program))).parent


class Bench:
    def __init__(self, root):
        self.root, self.runner = root, ProcessRunner()

    def site(self, files, root=None, **settings):
        """With `root`, it is a copy of the project."""
        origin, root = root and self.root, root or self.root
        lay_out(root, files, git=False)
        return Site(
            root,
            root / ".air/build",
            self.runner,
            2,
            lambda log, summary: Artifact(hash="0", size=len(log), summary=summary),
            lambda *_: None,
            BuildSettings(**settings),
            origin=origin,
        )

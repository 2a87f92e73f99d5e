"""Reports syntax errors in the listed files, and drops the project's cached bytecode."""

from __future__ import annotations

import hashlib
import json
import os
import sys
import warnings
from pathlib import Path


def drop_bytecode() -> None:
    """Python trusts it for a file of the same size that was written within the same second."""
    prefix, tree = Path(os.environ["PYTHONPYCACHEPREFIX"]), os.environ["AIR_TREE"]
    for folder, inner, names in os.walk(prefix / tree.lstrip(os.sep)):
        inner[:] = [name for name in inner if name != "site-packages"]
        for name in names:
            os.unlink(os.path.join(folder, name))


def check(paths: list[str], memory: Path) -> bool:
    known, sound = set(memory.read_text().split() if memory.exists() else ()), []
    for path in paths:
        source = Path(path).read_bytes()
        digest = hashlib.sha256(sys.version.encode() + source).hexdigest()
        try:
            if digest not in known:
                compile(source, path, "exec", dont_inherit=True)
            sound.append(digest)
        except (SyntaxError, ValueError) as error:
            message = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
            print(json.dumps([path, getattr(error, "lineno", 0) or 0, message]))
    memory.write_text("\n".join(sound))
    return len(sound) == len(paths)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    drop_bytecode()
    here = Path(__file__).parent
    sys.exit(not check(json.loads((here / "sources.json").read_text()), here / "sound"))

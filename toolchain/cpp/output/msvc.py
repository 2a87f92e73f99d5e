"""MSVC's diagnostics, respelled as GCC's. Only their shape and codes are read, in any language."""

import re

DIAGNOSTIC = re.compile(
    r"\s*(?:\d+>)?(?P<path>\S.*?)\((?P<line>\d+)(?:,\d+)*\) ?: "
    r"(?P<label>[^:：]+?)(?: (?P<code>C\d{4}))?[:：] *(?P<text>.*?)(?: \[.*\.vcxproj\])?$"
)
LINKER = re.compile(r"\s*(?:\d+>)?(\S.*?) : [^:]*?(LNK[12]\d{3})[:：] *(.*?)(?: \[.*\.vcxproj\])?$")
DECORATED = re.compile(r" \(\?[^)]*\)")
WARNING = re.compile(r"warn|警告|avertissement|advertencia|предупреждение|경고", re.IGNORECASE)
INSTANTIATION = re.compile(r"see reference to|实例化|インスタンス化|nstanziierung|instanciation")


def as_gcc(line: str) -> str | None:
    if ":" not in line[3:] or not (found := DIAGNOSTIC.match(line)):
        return None
    path, text = _path(found["path"]), found["text"]
    if code := found["code"]:
        severity = "warning" if WARNING.search(found["label"]) else "error"
        return f"{path}:{found['line']}: {severity}: {code}: {text}"
    if len(found["label"].split()) > 1:
        return None
    # Like Clang, it gives the chain after the error.
    link = " requested here" if INSTANTIATION.search(text) else ""
    return f"{path}:{found['line']}: note: {text}{link}"


def link_error(line: str) -> str | None:
    if "LNK" not in line or not (found := LINKER.match(line)) or found[2] in ("LNK1120", "LNK1169"):
        return None
    return f"{found[2]}: {DECORATED.sub('', found[3])} (in {found[1]})"


def _path(path: str) -> str:
    """As WSL mounts a drive; Wine's Z: is the root."""
    path = path.replace("\\", "/")
    drive = re.match(r"([A-Za-z]):(/.*)", path)
    if drive is None:
        return path
    return drive[2] if drive[1] in "zZ" else f"/mnt/{drive[1].lower()}{drive[2]}"

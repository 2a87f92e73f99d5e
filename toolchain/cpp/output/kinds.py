"""What a mistake is, in words that GCC, Clang and MSVC share. Signatures are made of these."""

import re

NAME = r"['`\"]([^'\"]+)['\"]"
KINDS = [
    (kind, re.compile(pattern))
    for kind, pattern in [
        ("missing file", r"^(\S.*): No such file or directory"),
        ("missing file", rf"^{NAME} file not found"),
        ("missing file", rf"^C1083: .*?{NAME}"),
        ("unknown name", rf"^{NAME}.* (?:was not declared|has not been declared|does not name a)"),
        ("unknown name", rf"^{NAME} is not a member of"),
        (
            "unknown name",
            rf"(?:no (?:member|template) named|undeclared identifier|type name) {NAME}",
        ),
        ("unknown name", rf"^C(?:2039|2061|2065|3861): .*?{NAME}"),
        ("undefined", r"^undefined (?:reference to '|(?:hidden )?symbol: )([^']+)"),
        ("undefined", r'^LNK20(?:01|19): .*?(?:__\w+ |")([\w:~]+)\('),
        ("defined twice", r"^(?:multiple definition of '|duplicate symbol: )([^']+)"),
        ("defined twice", r'^LNK2005: .*?(?:__\w+ |")([\w:~]+)\('),
    ]
]


def kind_of(message: str) -> str:
    """Empty where compilers agree on nothing but the line."""
    for kind, pattern in KINDS:
        if found := pattern.search(message):
            name = found[1] if kind == "missing file" else bare_name(found[1])
            return f"{kind} {name.rpartition('::')[2] if kind == 'unknown name' else name}"
    return ""


def bare_name(symbol: str) -> str:
    """`int a::b<int>(int)` becomes `a::b`."""
    name = re.sub(r"<.*>", "", symbol.partition("(")[0])
    return name if " for " in name else name.rpartition(" ")[2]

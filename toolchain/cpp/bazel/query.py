"""The rules of a workspace, from `bazel query --output=xml`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from xml.etree import ElementTree

from toolchain.cpp.files import UNITS
from toolchain.cpp.system import Entry, Plan, Target
from toolchain.paths import suffix

# Bazel's own messages come on the same stream, even in the middle of the document.
DOCUMENT_LINE = re.compile(r"^\s*<(?!\?).*", re.MULTILINE)


@dataclass(frozen=True)
class Rule:
    kind: str
    lists: Mapping[str, list[str]]  # Its attributes that are lists.

    @property
    def is_test(self) -> bool:
        """As `bazel test //...` sees it."""
        return self.kind.endswith("_test") and "manual" not in self.lists.get("tags", [])


def rules_in(text: str) -> dict[str, Rule]:
    document = ElementTree.fromstring("\n".join(DOCUMENT_LINE.findall(text)))
    return {
        rule.attrib["name"]: Rule(
            rule.attrib["class"],
            {
                one.attrib["name"]: [item.get("value", "") for item in one]
                for one in rule.findall("list")
            },
        )
        for rule in sorted(document.findall("rule"), key=lambda rule: rule.attrib["name"])
    }


def path_of(label: str) -> str:
    return label.removeprefix("//").replace(":", "/").removeprefix("/")


def plan_of(rules: Mapping[str, Rule], common_flags: list[str], test_options: list[str]) -> Plan:
    tests, targets = {}, {}
    for label, rule in rules.items():
        defines = [*rule.lists.get("defines", []), *rule.lists.get("local_defines", [])]
        flags = [*common_flags, *(f"-D{one}" for one in defines)]
        flags += [word for one in rule.lists.get("copts", []) for word in one.split()]
        listed = rule.lists.get("srcs", [])
        sources = {path_of(one): flags for one in listed if suffix(one) in UNITS}
        needs = [one for one in (*listed, *rule.lists.get("deps", [])) if one in rules]
        targets[label] = Target(sources, needs)
        if rule.is_test:
            tests[label] = Entry((label, *rule.lists.get("args", []), *test_options))
    return Plan(tests, targets)

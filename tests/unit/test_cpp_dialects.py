"""Other compilers and languages. The MSVC lines are written from its documented format."""

import pytest

from toolchain import skim
from toolchain.cpp.output.build import BuildOutput
from toolchain.findings import Tree


@pytest.fixture
def parse(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.cpp").write_text('#include "util.h"\nint f() {\n  return count;\n}\n')
    (tmp_path / "src/util.h").write_text("#pragma once\n\n\n\nint twice(int x) { return 2 * x; }\n")

    def parse(*lines):
        output = BuildOutput(Tree(tmp_path, tmp_path), lambda *_: None)
        for line in lines:
            output.read(line)
        return output.diagnostics(failed=True)

    return parse


def test_one_mistake_has_one_signature_under_every_compiler(parse, tmp_path):
    wine = "Z:" + str(tmp_path).replace("/", "\\")
    found = [
        parse(line)[0]
        for line in [
            "src/a.cpp:3:10: error: ‘count’ was not declared in this scope",
            "src/a.cpp:3:10: error: use of undeclared identifier 'count'",
            r"src\a.cpp(3): error C2065: 'count': undeclared identifier",
            rf"1>{wine}\src\a.cpp(3,10): error C2065: 'count': undeclared identifier [a.vcxproj]",
            r'src\a.cpp(3): Fehler C2065: "count": nichtdeklarierter Bezeichner',
        ]
    ]

    assert {(each.path, each.line, each.severity) for each in found} == {("src/a.cpp", 3, "error")}
    assert len({each.signature for each in found}) == 1


@pytest.mark.parametrize("label", ["错误：", "ошибка: ", "Fehler: ", "erreur : ", "エラー: "])
def test_a_translated_error_keeps_its_place(parse, label):
    [found] = parse(f"src/a.cpp:3:10: {label}‘count’ ???")

    assert (found.path, found.line, found.message) == ("src/a.cpp", 3, "'count' ???")


def test_an_msvc_chain_leads_to_the_users_line(parse):
    [found] = parse(
        f"{__file__}(9): error C2676: binary '<': 'Point' does not define this operator",
        r"src\a.cpp(3): note: see reference to class template instantiation 'std::set<Point>'",
    )

    assert (found.path, found.line) == ("src/a.cpp", 3)


def test_a_missing_symbol_has_one_signature_under_every_linker(parse):
    found = [
        parse(*lines)[0]
        for lines in [
            ["src/a.cpp:3: undefined reference to `ns::go(int)'"],
            ["/usr/bin/ld: a.o: undefined reference to `_ZN2ns2goEi'"],
            ["ld.lld: error: undefined symbol: ns::go(int)"],
            ['a.obj : error LNK2019: unresolved external symbol "int __cdecl ns::go(int)" (?go)'],
        ]
    ]

    assert all(each.stage == "link" and "ns::go(int)" in each.message for each in found)
    assert len({each.signature for each in found}) == 1


def test_a_definition_in_a_header_is_found_though_ld_names_the_source(parse):
    [found] = parse("src/a.cpp:5: multiple definition of `twice(int)'; b.cpp:5: first defined here")

    assert (found.path, found.line) == ("src/util.h", 5)


def test_a_flood_is_skimmed_without_losing_a_failure_its_chain_or_the_verdict(monkeypatch):
    monkeypatch.setattr(skim, "WHOLE_BYTES", 1000)
    monkeypatch.setattr(skim, "PARSING_SHARE", 0)
    noise, parsed = b"nothing of interest\n" * 5000, []
    skimmer = skim.Skimmer(parsed.append)

    for lines in [
        noise,
        noise + b"required from here\n",
        b"a.cpp:1: error: x\n",
        b"note: y\n" + noise,
    ]:
        skimmer.take(lines)
    skimmer.take(noise + b"1/1 Test #1: t ... Passed\n" + noise + b"the end\n")
    skimmer.end()

    text = b"".join(parsed)
    assert text.count(b"required from here\na.cpp:1: error: x\nnote: y\n") == 1
    assert (
        text.count(b"Test #1") == 1 and text.endswith(b"the end\n") and len(text) < 2 * len(noise)
    )

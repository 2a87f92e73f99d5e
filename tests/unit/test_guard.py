"""The guard's decisions. Nothing here runs a command that it judges."""

import pytest

from bus.messages.policy import Confinement, Grants, Policy, Rule
from tests.support.host import Bench
from tests.support.projects import lay_out
from tools.catalog import WORKING
from tools.guard import commands
from tools.guard.admission import admit
from tools.guard.grammar import parse
from tools.guard.paths import searchable
from tools.guard.programs import only_reads
from tools.sandbox import runners
from tools.tool import ToolError


class Court:
    def __init__(self, bench):
        self.bench, self.root, self.asked, self.consent = bench, bench.root, [], "given"
        bench.host.confirm = self._confirm

    def _confirm(self, title, detail, always=None):
        self.asked.append((title, detail, always))
        return self.consent

    def rule(self, *rules, **policy):
        parts = (rule.split(" ", 2) for rule in rules)
        made = [Rule(action=action, tool=tool, pattern=pattern) for action, tool, pattern in parts]
        self.bench.host.policy = Policy(rules=made, **policy)

    def __call__(self, name, role="executor", **arguments):
        self.asked.clear()
        call = next(tool for tool in WORKING if tool.name == name).parse(arguments)
        try:
            self.clearance = admit(call, role, self.bench.workspace)
        except ToolError as error:
            self.words = str(error)
            return "denied"
        return "asks" if self.asked else "runs"

    def shell(self, command, **more):
        return self("shell", command=command, **more)

    def write(self, path, **more):
        return self("write", path=str(path), content="", **more)


def sandbox_says(monkeypatch, problem):
    for module in (runners, commands):
        monkeypatch.setattr(module, "sandbox_problem", lambda *_: problem)


@pytest.fixture
def court(tmp_path, monkeypatch):
    sandbox_says(monkeypatch, "")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AIR_HOME", str(tmp_path / "air"))
    (tmp_path / "project").mkdir()
    with Bench(tmp_path / "project") as bench:
        yield Court(bench)


def cases(text):
    return pytest.mark.parametrize("command", [each.strip() for each in text.split("·")])


@cases(r"""rm x · true && rm x · a; rm x · a | rm x · (rm x) · echo $(rm x) · echo "`rm x`"
    · bash -c 'rm x' · sh -ec "a; rm $y" · eval "rm x" · env A=1 -- rm x · env -u B rm x
    · env -S 'rm x' · ls | xargs -n 1 rm · xargs -I{} sh -c 'rm {}' · timeout -s 9 5 rm x
    · nice -n 5 rm x · sudo -Eu me rm x · find . -exec rm {} \; · /bin/rm x · r\m x · "rm" x
    · r''m x · $'rm' x · A=1 rm x · >f rm x · cat <(rm x) · if a; then rm x; fi · f() { rm x; }
    · echo ${a:-`rm x`} · echo `echo \`rm x\`` · time rm x · ! rm x · trap 'rm x' EXIT
    · git -C x -c y=z commit -m a · git >f commit · a && git 2>&1 commit · command rm x""")
def test_a_denied_command_stays_denied(court, command):
    court.rule("deny shell rm *", "deny shell git commit", mode="trusted")
    assert court.shell(command) == "denied" and "permissions.yaml" in court.words


def test_a_document_is_code_only_when_it_is_unquoted(court):
    court.rule("deny shell rm")
    assert court.shell("cat <<E\n`rm x`\nE") == court.shell("cat <<E\n$(rm x)\nE") == "denied"
    assert court.shell("cat <<'E'\n`rm x`\nE") == court.shell("echo 'rm x'; rmdir y") == "runs"


@cases("$x y · r\\\nm x · /bin/r? x · {rm,x} · echo rm x | sh · echo 'a · $'\\x72m' x")
def test_what_may_be_a_denied_command_asks(court, command):
    court.rule("allow shell *", "deny shell rm")
    assert court.shell(command) == "asks"


@cases("""echo hi · cat f · ls *.h | wc -l · git diff HEAD~1 2>&1 | head · git -C a status
    · sed -n 1,20p f · sed 's/a/b/g' f · find . -name '*.h' · grep -r x . 2>/dev/null · sort -u f
    · cd src && cat "$f" · bash -c 'ls' · ls | xargs cat · git branch -a · wc < f""")
def test_read_only(command):
    assert only_reads(parse(command))


@cases("""echo a > f · ls >> f · ls &> f · ls >&f · sed -i s/a/b/ f · sed 'w o' f · sed s/a/b/e f
    · sed -n p f -i · sort -uo f g · sort --out=f g · sort $x · sort * · uniq a b · find -delete
    · git diff --output=f · git -c a=b diff · git branch x · git grep -Oa b · A=1 ls · ./cat f
    · PATH=.; ls · for PATH in .; do ls; done · env A=1 ls · cat $(make) · ls() { :; } · $x
    · echo 'a · bash f · find -exec make ';' · ls | xargs sort · cat < /dev/tcp/a/1 · tee f""")
def test_not_certainly_read_only(command):
    assert not only_reads(parse(command))


@cases("""cmake -S . -B build && cmake --build build -j$(nproc) 2>&1 | tail · ctest --test-dir b
    · gdb -batch -ex run --args ./a "$x" · git diff | grep a > o · $CXX a.cpp · git clean -n
    · git restore --staged a · git checkout -b x · git stash list · rm -rf "$UNSET/x" """)
def test_the_usual_loop_asks_nothing(court, command):
    assert court.shell(command) == "runs"
    assert court.clearance.confinement == runners.own_confinement(Policy())


@cases("""git reset --hard · git checkout -- . · git checkout . · git restore a · git clean -xdf
    · git stash drop · git stash clear · git -C a branch -D b · git push -f · git push o +main""")
def test_destructive_git_asks(court, command):
    assert court.shell(command, role="main") == "asks" and command in court.asked[0][1]


def test_deleting_asks_only_for_what_nothing_brings_back(court):
    lay_out(court.root, {"src/a.c": "", ".gitignore": "*.csv\n*.o\nbuild/\n"})
    for name in ("data/x.csv", "src/a.o", "build/CMakeCache.txt", "build/x.csv", "new/n.c"):
        court.bench.put(name, "x")
    lay_out(court.root / "dep", {"d.c": ""})
    with court.bench.put("big/core", "").open("wb") as big:
        big.truncate(17 * 2**20)
    free = """rm -rf src build new · cd build && rm -rf * · rm -f $x · rm -rf "$x/y" · mv new data
        · find . -name '*.o' -delete · rm -rf src/$x · rm build/x.csv
        · find . -name '*.o' | xargs rm · d=$(mktemp -d); rm -rf "$d"
        · for f in *.o; do rm $f; done"""
    asking = """find data -type f -exec rm {} + · ls data/* | xargs rm · mv data /tmp/aside
        · for f in data/*; do rm "$f"; done · cmake -E rm -rf data
        · rm -rf data · rm data/*.csv · rm -r dep · rm big/core · rm -rf . · rm -rf "$x"
        · cd data; rm x.csv · mv src/a.c data/x.csv · mv build/x.csv data · ls | xargs rm -r
        · find . -name '*.csv' -exec rm -r {} + · find data -delete · cd no || rm -r data"""
    assert [each for each in free.split("·") if court.shell(each) != "runs"] == []
    assert [each for each in asking.split("·") if court.shell(each) != "asks"] == []


def test_leaving_the_sandbox(court):
    assert court.shell("sudo make install") == "denied" and "unsandboxed" in court.words
    court.rule("allow shell *")
    assert court.shell("docker ps", unsandboxed=True) == "asks"
    assert not court.clearance.confinement.sandboxed
    court.bench.host.policy = Policy().amended(court.asked[0][2])
    assert court.shell("docker ps", unsandboxed=True) == "runs"
    for other in ("docker ps -a", "docker ps; cat f", "A=1 docker ps", "docker ps > f"):
        assert court.shell(other, unsandboxed=True) == "asks"
    assert court.shell("docker $x", unsandboxed=True) == "asks" and court.asked[0][2] is None


@pytest.mark.parametrize(("consent", "words"), [("refused", "refused"), ("nobody there", "nobody")])
def test_a_denial_says_why(court, consent, words):
    court.consent = consent
    assert court.shell("id", unsandboxed=True) == "denied" and words in court.words


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("read-only", "runs denied denied denied denied denied"),
        ("ask", "runs asks asks asks asks asks"),
        ("auto", "runs runs runs runs asks asks"),
        ("trusted", "runs runs runs runs runs asks"),
    ],
)
def test_modes(court, mode, expected):
    court.rule(mode=mode)
    running = [court.shell("ls"), court.shell("make"), court("build")]
    assert running + [court.write(p) for p in ("a", "../b", "/etc/fstab")] == expected.split()


def test_trusted_asks_only_for_system_paths(court):
    court.rule(mode="trusted")
    for command in ("sudo make install", "git reset --hard", "cp /etc/hosts .", "cat /etc/fstab"):
        assert court.shell(command) == "runs" and not court.clearance.confinement.sandboxed
    for command in ("echo > /etc/fstab", "sudo tee /boot/a", "cd /etc && rm a", "dd of=/dev/sda"):
        assert court.shell(command) == "asks"


def test_roles(court):
    court.rule("allow * *", mode="trusted")
    assert (
        court.shell("git -C . push") == "denied" and court.shell("git push", role="main") == "runs"
    )
    assert court.write("a", role="reviewer") == court.shell("make", role="verifier") == "denied"
    court.rule()
    assert court.shell("./a", role="reviewer") == "runs" and court.clearance.confinement.read_only
    paths = ("docs/a.md", ".air/shared/plan/a.md", "docs/../a.c")
    assert [court.write(path, role="architect") for path in paths] == ["runs", "runs", "denied"]


def test_paths_are_judged_after_resolving_links(court):
    for name, target in {"door": "..", "g": ".git", "keys": "../home/.ssh"}.items():
        (court.root / name).symlink_to(target)
    assert court.write("door/out") == "asks"
    court.bench.host.policy = Policy().amended(court.asked[0][2])
    assert (court.write("../other"), court.write("../deeper/other")) == ("runs", "asks")
    for path in (
        "g/config",
        "lib/.GIT/config",
        ".air/shared/permissions.yaml",
        "../air/x",
        "keys/a",
    ):
        assert court.write(path) == "denied"
    for path in ("keys/id", "~/.netrc", ".air/local/x", "../air/keys", "/proc/self/environ"):
        assert court("read", path=path) == court("grep", pattern="a", path=path) == "denied"
    assert court("glob", pattern="~/.ssh/*") == "denied"


def test_the_last_rule_wins_and_restrictions_only_tighten(court):
    theirs = [Rule(action="allow"), Rule(action="ask", tool="shell", pattern="make")]
    rules = ("deny read private", "allow read private/ok", "deny write *.pem", "allow shell make")
    court.rule(*rules, restrictions=theirs)
    assert (court("read", path="private/a"), court("read", path="private/ok")) == ("denied", "runs")
    assert court.shell("cat private/a") == court.shell("ls > a/b.pem") == "denied"
    assert court.shell("make") == court.write("../a") == "asks"
    names = ["private/a", "private/ok", "a.c", str(court.root.parent / "home/.aws/config")]
    assert list(filter(searchable(court.bench.workspace), names)) == ["private/ok", "a.c"]


def test_without_a_sandbox(court, monkeypatch):
    sandbox_says(monkeypatch, "Install bubblewrap.")
    assert court.shell("git diff") == "runs" and not court.clearance.writes
    assert court.shell("cat ~/.ssh/id") == court.shell("make") == court("test") == "asks"
    assert "Install bubblewrap." in court.asked[0][1]
    court.rule(project_trusted=True, build_grants=Grants(network=True))
    assert court("test") == "runs"
    assert court.clearance.confinement == Confinement(sandboxed=False, grants=Grants(network=True))

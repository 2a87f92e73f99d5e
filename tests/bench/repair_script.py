"""One repair, reply by reply, and how each agent's tools spell it."""

from dataclasses import dataclass

from tests.support.projects import call, finish
from tests.support.standin.model_server import Reply, ToolCall

PROMPT = "The build is broken. Fix it, and make the tests pass."
SUMMARY = (
    "report() copied a vector of unique_ptr; it now sorts plain pointers (src/report.cpp:7). "
    "Graph::remove left the job's name in the needs of others, so order() followed a null "
    "pointer; it now erases the name there too (src/graph.cpp:16). All 4 tests pass."
)
# A file's name, and words that only reading it can show.
FILES = {
    "src/report.cpp": "std::ostringstream out;",
    "src/graph.h": "no longer wait for it",
    "src/graph.cpp": "duplicate job",
    "tests/jobs_test.cpp": "static Graph pipeline()",
}
SORT_POINTERS = (
    "src/report.cpp",
    "    auto jobs = graph.jobs();\n",
    "    std::vector<const Job*> jobs;\n"
    "    for (const auto& job : graph.jobs()) jobs.push_back(job.get());\n",
)
ERASE = "    jobs_.erase(std::remove_if(jobs_.begin(), jobs_.end(), named), jobs_.end());\n"
FORGET_NEEDS = (
    "src/graph.cpp",
    ERASE,
    ERASE + "    for (auto& job : jobs_) {\n"
    "        auto& needs = job->needs;\n"
    "        needs.erase(std::remove(needs.begin(), needs.end(), name), needs.end());\n"
    "    }\n",
)
COMPILE_ERROR = ("report.cpp:7", "unique_ptr")
STACK = ("SEGV", "graph.cpp:29")
DIFF = ("+    std::vector<const Job*> jobs;", "+        auto& needs = job->needs;")


@dataclass
class Act:
    call: ToolCall
    proofs: tuple[str, ...] = ()  # What the model's next request must show.


def reply(acts):
    return Reply(calls=[act.call for act in acts]) if acts else Reply(SUMMARY)


def repair(tools):
    """The five replies that all agents share. A peer needs no extra one for the stack."""
    return [
        [tools.first_build()],
        [tools.read("src/report.cpp"), tools.read("src/graph.h")],
        [tools.edit(*SORT_POINTERS), tools.test(passing=3)],
        [*tools.stack(), tools.read("src/graph.cpp"), tools.read("tests/jobs_test.cpp")],
        [tools.edit(*FORGET_NEEDS), tools.test(passing=4)],
    ]


class Air:
    def script(self):
        """Each role's replies. One with no calls is the answer to the user."""
        delegate = call("delegate", goal="Fix the build and the tests.", scope="task")
        verdict = "Both changes mend the cause, and the existing tests cover them."
        return {
            "main": [[Act(delegate, ("has started",))], []],
            "executor": [*repair(self), [Act(finish("completed", SUMMARY))]],
            "reviewer": [[self.read("src/graph.cpp")], [Act(finish("approved", verdict))]],
        }

    def first_build(self):
        return Act(call("test"), COMPILE_ERROR)

    def read(self, path):
        return Act(call("read", path=path), (FILES[path],))

    def edit(self, path, old, new):
        return Act(call("edit", path=path, old_string=old, new_string=new), (path,))

    def test(self, passing):
        return Act(
            call("test"), (f"{passing} passed", *STACK) if passing < 4 else ("4 tests passed",)
        )

    def stack(self):
        return []  # It came with the test's result.


class Peer:
    """Builds through its shell, and trims the output as a careful model does."""

    def __init__(self, root):
        self.root = root

    def script(self):
        look = self.shell("git diff", DIFF)
        return {"": [*repair(self), [self.test(passing=4), look], []]}

    def first_build(self):
        configure = "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Debug >/dev/null"
        return self.shell(f"{configure} && cmake --build build 2>&1 | tail -40", COMPILE_ERROR)

    def test(self, passing):
        command = "cmake --build build 2>&1 | tail -20; ctest --test-dir build --output-on-failure"
        crash = ("SEGFAULT",) if passing < 4 else ()
        return self.shell(command, (f"{25 * passing}% tests passed", *crash))


class Claude(Peer):
    api, shell_tool = "anthropic", "Bash"
    arguments = ("-p", PROMPT, "--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read")

    def configure(self, home, url):
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def shell(self, command, proofs):
        return Act(call(self.shell_tool, command=command), proofs)

    def read(self, path):
        return Act(call("Read", file_path=str(self.root / path)), (FILES[path],))

    def edit(self, path, old, new):
        edit = call("Edit", file_path=str(self.root / path), old_string=old, new_string=new)
        return Act(edit, ("has been updated",))

    def stack(self):
        gdb = "gdb -q -batch -ex run -ex bt --args build/jobs_test removed_dependency"
        return [self.shell(f"{gdb} 2>&1 | tail -30", STACK)]


class Codex(Peer):
    api, shell_tool = "responses", "exec_command"
    arguments = ("exec", PROMPT)

    def configure(self, home, url):
        """gpt-5.5 calls tools directly, and has a shorter prompt than the default model."""
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(f"""
            model = "gpt-5.5"
            model_provider = "standin"
            approval_policy = "never"
            sandbox_mode = "workspace-write"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features = {{ daemon_updates = false, plugins = false }}
            projects."{self.root}".trust_level = "trusted"
            [model_providers.standin]
            name = "standin"
            base_url = "{url}/v1"
            env_key = "STANDIN_KEY"
            wire_api = "responses"
        """)
        return {"STANDIN_KEY": "dummy"}

    def shell(self, command, proofs):
        patience = {} if command.startswith(("cat", "git")) else {"yield_time_ms": 30_000}
        return Act(call(self.shell_tool, cmd=command, **patience), proofs)

    def read(self, path):
        return self.shell(f"cat {path}", (FILES[path],))

    def edit(self, path, old, new):
        added = "".join(f"+{line}" for line in new.removeprefix(old).splitlines(keepends=True))
        hunk = (" " if new.startswith(old) else "-") + old + added
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n{hunk}*** End Patch\n"
        return Act(ToolCall("apply_patch", raw=patch), (f"M {path}",))

    def stack(self):
        """Its sandbox forbids ptrace, so gdb cannot run. It is not charged for finding that out."""
        build = "c++ -g -fsanitize=address -Isrc src/*.cpp tests/*.cpp -o build/asan"
        return [self.shell(f"{build} && build/asan removed_dependency 2>&1 | head -15", STACK)]

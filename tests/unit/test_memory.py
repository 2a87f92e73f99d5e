"""Memory on real SQLite files, from journals that are written here."""

import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import apsw
import pytest

from actors.curator import tidying
from actors.miner.learning import learn
from actors.miner.material import due
from actors.store.recollection import layers, look_up
from actors.store.skills import Skills
from bus.messages.base import Done, Envelope
from bus.messages.builder import BuildFinished, CommandStarted, TestsFinished
from bus.messages.context import Remembered
from bus.messages.conversation import EditIntended, ModelChosen
from bus.messages.evidence import BuildResult, Diagnostic, Receipt, TestCase, TestResult
from bus.messages.job import JobFinished, JobStarted, ModeChanged, Terms, UserSpoke
from bus.messages.task import (
    AttemptFinished,
    AttemptStarted,
    DebuggerResult,
    ExecutorResult,
    TaskCreated,
)
from persistence.errors import ConfigError, StorageError
from persistence.history.record import opened
from persistence.history.snapshots import Snapshots
from persistence.layout import Project
from persistence.local import prepare_local
from persistence.memory import lessons, sharing
from persistence.memory.harvest import catch_up
from persistence.memory.memory import KINDS, LEARNT, Memory
from persistence.memory.shelf import Shelf
from persistence.memory.wording import past_repairs
from persistence.session.journal import Journal
from persistence.settings.skills import find_skills
from tools.guard.paths import is_private
from tools.masking import mask
from ui.tui.memory import answer

ERROR = Diagnostic(stage="compile", path="a.cpp", line=3, message="no member size", signature="ab1")
RED = BuildFinished(result=BuildResult(status="failed", diagnostics=[ERROR]))
EDIT = EditIntended(conversation="c", call="1", path="a.cpp", before="x", after="y")
DEBUGGED = [
    TaskCreated(job="j1", task="t", kind="change", goal="Mend it.", words=["Please."]),
    AttemptStarted(task="t", attempt="d", role="debugger", conversation="d"),
    AttemptFinished(
        task="t", attempt="d", result=DebuggerResult(status="fixed", summary="s", root_cause="ODR")
    ),
]


@pytest.fixture
def memory(tmp_path):
    prepare_local(project := Project(tmp_path))
    with Memory(project, patience=0.05) as memory:
        yield memory


def write(memory, *events, session=None):
    session = session or memory.project.new_session()
    session.lock.touch()
    journal = Journal(session.database, writable=True)
    journal.append(Envelope(id=str(journal.head), sender="main", time=0, message=Done()), events)
    journal.db.close()
    return session


def said(text):
    return UserSpoke(id=text, text=text, terms=Terms(), queued=False, review=False)


def job(*events, outcome="verified", summary="It is mended.", **more):
    receipt = Receipt(verdict="verified", tree="b", start_tree="a", scope="", **more)
    end = {"outcome": outcome, "summary": summary, "changed": ["a.cpp"], "receipt": receipt}
    start = JobStarted(job="j1", text="Go.", terms=Terms())
    return [start, *events, JobFinished(job="j1", usage={}, **end)]


def red_test(tree, error=ERROR, **more):
    case = TestCase(name="t", status="failed", diagnostics=[error])
    result = TestResult(build=BuildResult(status="passed"), cases=[case])
    return TestsFinished(tree=tree, result=result, **more)


def mine(memory, words, text, quote=None, **more):
    write(memory, said(words))
    catch_up(memory)
    (message,) = memory.latest(["request"], 1)
    lesson = {"text": text, "evidence": [{"id": message.id, "quote": quote or words}], **more}
    return learn(memory, [message], f"Here:\n```json\n{json.dumps({'lessons': [lesson]})}\n```")


def learnt(memory):
    return memory.latest(LEARNT, 99)


def never(*_):
    raise AssertionError("no model should be asked")


@pytest.mark.parametrize(
    ("events", "why"),
    [
        (job(RED, EDIT), "it was in the user's tree"),
        ([red_test("a"), *job(EDIT)], "it was in the user's tree"),
        (job(EDIT, RED, *DEBUGGED), "it took the debugger"),
        (job(EDIT, RED, RED, RED), "it kept coming back"),
        (
            job(EDIT, red_test("x"), edited_tests=["a.cpp"], changed=["a.cpp", "b.cpp"]),
            "a new test brought it out",
        ),
        (job(EDIT, RED, EDIT), None),
        (job(RED, EDIT, outcome="unverified"), None),
        (job(red_test("a"), EDIT, red_test("b", left="b")), None),  # Excused, and still red.
    ],
)
def test_only_failures_that_teach_something_are_recorded(memory, events, why):
    write(memory, *events)
    catch_up(memory)
    assert [r.detail["kept_because"] for r in memory.latest(["repair"], 9)] == [why] * bool(why)
    assert ("Past repair" in past_repairs(memory, ["new", "ab1"])) == bool(why)
    assert past_repairs(memory, ["new"]) == ""


@pytest.mark.parametrize(("path", "records"), [("b.cpp", 2), ("a.cpp", 1)])
def test_a_crash_behind_a_build_error_is_recorded_unless_it_is_in_the_edit(memory, path, records):
    crash = ERROR.model_copy(update={"path": path, "signature": "cd2"})
    write(memory, *job(RED, EDIT, red_test("x", crash)))
    catch_up(memory)
    assert len(memory.latest(["repair"], 9)) == records


def test_a_harvest_that_is_cut_short_or_raced_loses_and_doubles_nothing(memory, monkeypatch):
    session = write(memory, *(said(f"message {n}") for n in range(450)), *job(RED)[:-1])
    add = Shelf.add

    def dying(shelf, entry):
        return add(shelf, entry) if entry.text != "message 300" else 1 / 0

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Shelf, "add", dying)
        catch_up(memory)
    assert len(memory.latest(["request"], 999)) == 200
    write(memory, job()[-1], session=session)

    def harvest(_):
        with Memory(memory.project, patience=20) as own:
            return catch_up(own)

    assert list(ThreadPoolExecutor().map(harvest, range(3))) == [[]] * 3
    assert len(memory.search("message", most=999)) == 450
    assert len(memory.latest(["repair"], 9)) == 1


@pytest.mark.parametrize(
    ("query", "found"),
    [
        *((query, 1) for query in ("内存", "泄漏 ring", "漏", "内存泄漏", "BUFFERS", "ошибка")),
        *((query, 1) for query in ("ringbuffer", '"ring* (', "valgrind --leak-check")),
        *((query, 0) for query in ("存内", "ring OR x", "kind:request", '"', "", "\0\udcff")),
    ],
)
def test_search_takes_any_text_as_text(memory, query, found):
    ran = CommandStarted(id="1", tool="shell", command="valgrind --leak-check=full ./a")
    write(memory, said("修复RingBuffer的内存泄漏。Ошибка!"), ran)
    catch_up(memory)
    assert len(memory.search(query)) == found


def test_each_role_gets_what_helps_it_and_a_trivial_session_leaves_nothing(memory):
    write(memory, said("What does this do?"))
    catch_up(memory)
    assert layers(memory, "main", "What does this do?") == {} and not due(memory, "now", 10)
    write(memory, ModeChanged(direct=True), ModelChosen(model="a/b"), *job(RED, *DEBUGGED))
    mine(memory, "Always use tabs.", "Indent with tabs.")

    about = "The member size is missing."
    assert set(layers(memory, "main", about)) == {"decisions", "lessons", "debug_knowledge"}
    assert set(layers(memory, "executor", "Add a flag.")) == {"lessons"}
    assert "memory:WORDS" in layers(memory, "executor", "")["lessons"]
    assert "error: s (ODR)" in layers(memory, "compactor", "")["decisions"]
    assert layers(memory, "reviewer", about) == {}
    decisions = [(e.detail["domain"], e.detail["mode"]) for e in memory.latest(["decision"], 9)]
    assert decisions == [(d, "direct") for d in ("outcome", "error", "dispatch", "model")]
    assert "root cause: ODR" in look_up(memory, look_up(memory, "member").split()[0])


def test_the_miner_is_due_after_a_repair_enough_turns_or_a_telling_session(memory):
    session = write(memory, said("以后都用 tab"), said("Thanks."))
    catch_up(memory)
    assert not due(memory, session.id, 3)
    assert len(due(memory, session.id, 2)) == len(material := due(memory, "next", 10)) == 2
    assert learn(memory, material, "Nothing here.") == [] and not due(memory, "next", 10)
    write(memory, *job(RED), session=session)
    catch_up(memory)
    assert [entry.kind for entry in due(memory, session.id, 10)] == ["repair"]


@pytest.mark.parametrize(
    "flaw",
    [
        {"quote": "Always use spaces."},
        {"quote": "use"},
        {"evidence": []},
        {"evidence": [{"id": "r0123456789"}]},
        {"evidence": "trust me"},
        {"skill": {"name": "../../shared/skills/x", "body": "b"}},
    ],
)
def test_a_lesson_without_real_evidence_or_form_is_dropped(memory, flaw):
    assert mine(memory, "Always use tabs.", "Indent with tabs.", **flaw) == []
    assert learnt(memory) == []


def test_the_third_occurrence_proposes_a_rule_that_only_the_user_writes(memory):
    mine(memory, "Always use tabs.", "Indent with tabs.")
    (lesson,) = learnt(memory)
    assert mine(memory, "Tabs, I said.", "Tabs.", same_as=lesson.id) == []
    assert f"promote {lesson.id}" in mine(memory, "Tabs again!", "indent with TABS")[0]
    assert not memory.project.shared.exists()
    assert "Tabs, I said." in str(answer(memory.project, f"show {lesson.id[:6]}").rows)

    answer(memory.project, f"promote {lesson.id}")

    assert [f.read_text() for f in memory.project.shared.glob("rules/*")] == ["Indent with tabs.\n"]
    assert learnt(memory) == []
    with pytest.raises(ConfigError, match="promoted"):
        answer(memory.project, f"promote {lesson.id}")


def test_a_workers_correction_replaces_a_mined_lesson_and_nothing_else(memory):
    def propose(text, **more):
        (source,) = material = due(memory, "now", 10)
        lesson = {"text": text, "evidence": [{"id": source.id}], **more}
        return learn(memory, material, json.dumps({"lessons": [lesson]}))

    def correct(**more):
        result = ExecutorResult(status="completed", summary="s", correction="It is gen2.sh now.")
        begun = AttemptStarted(task="t", attempt="e", role="executor", conversation="e")
        ended = AttemptFinished(task="t", attempt="e", result=result)
        write(memory, job()[0], DEBUGGED[0], begun, ended)
        catch_up(memory)
        return propose("Run gen2.sh first.", **more)

    write(memory, *job(RED))
    catch_up(memory)
    propose("Run gen.sh first.")
    mine(memory, "Always use tabs.", "Indent with tabs.")
    users, mined = learnt(memory)
    assert "`correction`" in layers(memory, "debugger", "")["lessons"]
    assert "`correction`" not in layers(memory, "main", "")["lessons"]

    assert correct() == correct(replaces=users.id) == correct(same_as=mined.id) == []
    assert correct(replaces=mined.id, skill={"name": "generate", "body": "Run it."}) == []
    assert correct(replaces=mined.id)[0].startswith("Corrected a lesson")
    assert [lesson.text for lesson in learnt(memory)] == ["Run gen2.sh first.", "Indent with tabs."]


def test_what_the_user_forgets_is_not_learnt_again(memory):
    mine(memory, "Always use tabs.", "Indent with tabs.")
    (lesson,) = learnt(memory)
    answer(memory.project, f"forget {lesson.id}")
    assert mine(memory, "Tabs, I said.", "Indent with tabs.") == learnt(memory) == []
    answer(memory.project, f"restore {lesson.id}")
    assert answer(memory.project, "indent").rows[0][0] == lesson.id


def test_what_is_erased_leaves_no_trace_and_does_not_come_back(memory):
    def traces():
        files = (f for f in memory.project.local.rglob("*") if "sessions" not in f.parts)
        return [file.name for file in files if file.is_file() and b"zq7" in file.read_bytes()]

    mine(memory, "Always greet zq7.", "Greet people.")
    mine(memory, "Ship it like so.", "Ships.", skill={"name": "ship", "body": "make zq7"})
    assert traces()
    for entry in memory.search("zq7"):
        answer(memory.project, f"erase {entry.id}")
    assert not mine(memory, "Ship it again.", "Ships.", skill={"name": "ship", "body": "make zq7"})
    assert traces() == memory.search("zq7") == [] and len(memory.search("greet")) == 1


def test_a_repairs_diff_leaves_out_key_files_and_files_that_no_model_edited(memory):
    trees = []
    for age in ("old", "new"):
        for name in ("a.cpp", "a.key", "customers.csv"):
            (memory.project.root / name).write_text(f"{age} {name}\n")
        trees.append(Snapshots(memory.project).take())
    *events, end = job(RED, EDIT, EDIT.model_copy(update={"path": "a.key", "call": "2"}))
    receipt = end.receipt.model_copy(update={"start_tree": trees[0], "tree": trees[1]})
    write(memory, *events, end.model_copy(update={"receipt": receipt, "changed": []}))
    catch_up(memory)
    (record,) = memory.latest(["repair"], 1)
    assert [line for line in record.detail["diff"].split("\n") if "new" in line] == ["+new a.cpp"]


def test_an_error_that_stops_a_worker_is_a_decision(memory):
    stuck = ExecutorResult(status="blocked", summary="It cannot build.", evidence="no cmake")
    write(memory, *job(*DEBUGGED[:2], AttemptFinished(task="t", attempt="d", result=stuck)))
    catch_up(memory)
    assert "error: It cannot build. (no cmake)" in layers(memory, "main", "")["decisions"]


def test_a_mined_skill_is_offered_and_read_until_it_is_forgotten(memory):
    mine(memory, "Ship it like so.", "Ships.", skill={"name": "ship", "body": "make dist"})
    skills = Skills(memory.project)
    assert "- ship: Ships." in skills.added_to(Remembered(layers={}), "main").layers["skills"]
    assert skills.open("ship", "executor") == b"make dist"
    lessons.forget(memory, *learnt(memory))
    assert skills.open("ship", "executor") is None


def test_a_skill_is_valid_and_patched_until_the_user_edits_it(memory):
    def teach(body):
        return mine(
            memory, f"Do it so: {body}", 'Run: "发布"', skill={"name": "ship", "body": body}
        )

    def found():
        return find_skills(memory.project, partial(is_private, memory.project.root)).skills.get(
            "ship"
        )

    teach("make old")
    assert "Corrected" in teach("make new")[0]
    assert (found().description, found().body.strip()) == ('Run: "发布"', "make new")
    (skill,) = learnt(memory)
    lessons.skill_file(memory, skill).write_text("---\nname: ship\ndescription: d\n---\nMine.")
    memory.learned.update(replace(skill, time=0))
    assert teach("make newer") == tidying.tidy(memory, never) == []
    forgotten = lessons.forget(memory, skill)
    assert found() is None
    lessons.restore(memory, forgotten)
    assert found().body == "Mine."


def test_the_curator_merges_by_code_first_and_reversibly(memory):
    mine(memory, "Always use tabs.", "Indent the sources with tabs.")
    mine(memory, "Tabs, I said.", "Indent sources with tabs.")
    assert tidying.is_due(memory)
    tidying.tidy(memory, never)
    (kept,) = learnt(memory)
    assert lessons.occurrences(kept) == 2 and not tidying.is_due(memory)
    lessons.restore(memory, memory.latest(LEARNT, 2, every=True)[1])
    tidying.tidy(memory, never)
    mine(memory, "No more tabs.", "Never indent sources with tabs.")
    tidying.tidy(memory, lambda *_: "1: different\n2: different")
    assert len(learnt(memory)) == 3
    mine(memory, "No tabs at all.", "Never indent any sources with tabs.")
    tidying.tidy(memory, lambda *_: "1: same")
    assert len(learnt(memory)) == 3


@pytest.mark.parametrize(("days", "state"), [(29, "active"), (31, "stale"), (91, "archived")])
def test_lessons_age(memory, days, state):
    mine(memory, "Always use tabs.", "Indent with tabs.")
    (lesson,) = learnt(memory)
    memory.learned.update(replace(lesson, time=time.time() - days * 86400))
    assert tidying.is_due(memory)
    tidying.tidy(memory, never)
    assert memory.entry(lesson.id).state == state
    assert bool(layers(memory, "executor", "Add a flag.")) == (state == "active")
    assert bool(layers(memory, "executor", "Indent, tabs.")) == (state != "archived")


def test_an_undone_repair_and_its_lesson_do_not_count(memory):
    session = write(memory, *job(RED))
    catch_up(memory)
    (record,) = due(memory, "now", 10)
    learn(
        memory, [record], json.dumps({"lessons": [{"text": "T", "evidence": [{"id": record.id}]}]})
    )
    for status, count in (("undone", 0), ("done", 3)):
        with opened(memory.project) as db:
            db.execute("REPLACE INTO requests VALUES (1, ?, 'j1', '', ?)", (session.id, status))
        catch_up(memory)
        assert len(memory.latest(["repair", "lesson", "decision"], 9)) == count


def test_an_export_is_redacted(memory):
    private = ["ann@example.org", "/home/ann", "ghp_" + "a" * 36, "https://ci.example.org/1"]
    session = write(memory, *job(RED, summary=" ".join(private)))
    catch_up(memory)
    sharing.export(memory, sharing.JsonStore(file := io.StringIO()), mask, code=False)
    assert json.loads(file.getvalue())[0]["symptom"] == "a.cpp:3: no member size"
    assert not [text for text in (*private, session.id) if text in file.getvalue()]


def test_faults_name_their_cure(memory):
    write(memory, said("One."))
    catch_up(memory)
    other = apsw.Connection(str(memory.learned.path))
    other.execute("BEGIN IMMEDIATE")
    write(memory, said("Two."))
    with pytest.raises(StorageError, match="locked"):
        catch_up(memory)
    assert len(memory.latest(KINDS, 9)) == 1
    other.execute("PRAGMA user_version = 99; COMMIT")
    other.close()
    memory.learned.close()
    with pytest.raises(StorageError, match="Upgrade air"):
        catch_up(memory)
    memory.learned.path.write_bytes(b"junk" * 999)
    with pytest.raises(StorageError, match="Delete it"):
        catch_up(memory)
    memory.learned.path.unlink()
    catch_up(memory)
    assert len(memory.latest(KINDS, 9)) == 2

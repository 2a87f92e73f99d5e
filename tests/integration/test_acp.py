"""`air acp`, driven as an editor drives it."""

import asyncio
import base64
import contextlib
import functools
import io
import json
import os
import subprocess

import psutil
import pytest
from acp import RequestError, schema
from PIL import Image

from tests.support import team
from tests.support.editor import editing
from tests.support.mcp_servers import EVERYTHING, calls, needs_servers, served
from tests.support.projects import call, does, edits, lay_out
from tests.support.rig import MODELS, QUICK, Gatepost
from tests.support.standin.model_server import Reply


def in_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return run


def in_turn(*replies):
    waiting = list(replies)

    def answer(request):
        reply = waiting.pop(0)
        return reply(request) if callable(reply) else reply

    return answer


def add_rule(rig, rule):
    with (rig.home / "permissions.yaml").open("a") as file:
        file.write(f"rules:\n  - {rule}\n")


def is_sleeper(process):
    with contextlib.suppress(psutil.Error):
        return "sleep 600" in " ".join(process.cmdline())


def heard(rig):
    return json.dumps(rig.requests("main")[-1].body, ensure_ascii=False)


@in_a_loop
async def test_a_plan_is_shown_with_its_diffs_and_receipt_and_replayed_on_loading(rig):
    lay_out(rig.root, team.modules("ab"))
    rig.script = team.team(team.plans(team.part("a"), team.part("b", depends_on=["a"])))
    async with editing(rig, *QUICK) as editor:
        session = await editor.open(rig.root / "src")
        assert await editor.ask(session, "Mend both.") == "end_turn"

        assert "Mended.\n\n**verified**" in editor.text()
        assert "2 passed, 0 failed" in editor.text()
        assert "Let me see." in editor.text("agent_thought_chunk")
        assert not editor.of("user_message_chunk")
        plans = [[(e.content, e.status) for e in plan.entries] for plan in editor.of("plan")]
        assert [("a: Mend a.", "in_progress"), ("b: Mend b. (after a)", "pending")] in plans
        assert [status for _, status in plans[-1]] == ["completed", "completed"]
        edit = next(each for each in editor.calls.values() if each["kind"] == "edit")
        path = str(rig.root / "src/a.c")
        assert edit["locations"] == [{"path": path, "line": 2}]
        after = team.SOURCE.replace("0", "1")
        assert edit["content"] == [
            {"type": "diff", "path": path, "old_text": team.SOURCE, "new_text": after}
        ]
        assert {each["status"] for each in editor.calls.values()} == {"completed"}
        assert editor.of("usage_update")[-1].cost.amount > 0
        live = editor.calls, editor.text()

        await editor.agent.close_session(session_id=session)
        assert rig.listing("ps") == []
        listed = (await editor.agent.list_sessions(cwd=str(rig.root))).sessions
        assert [(each.session_id, each.title) for each in listed] == [(session, "Mend both.")]
        editor.updates.clear()
        await editor.agent.load_session(cwd=str(rig.root), session_id=session, mcp_servers=[])
        assert editor.text("user_message_chunk") == "Mend both."
        assert editor.calls == live[0]
        assert live[1].endswith(editor.text())

        await editor.ask(session, "/undo")
        assert "Undid: Mend both." in editor.text()
        assert (rig.root / "src/a.c").read_text() == team.SOURCE


@in_a_loop
async def test_questions_modes_and_cancelling(rig):
    lay_out(rig.root, {"notes.txt": "old\n"})
    commands = {
        "commands/greet.md": "Say !`expr 6 + 36` to $ARGUMENTS",
        "commands/slow.md": "!`echo >begun; sleep 600` !`touch made`",
    }
    lay_out(rig.home, commands, git=False)
    add_rule(rig, "ask: shell expr *")
    held = Gatepost(Reply("Too late."))
    touch = does(call("shell", command="touch made"))
    rig.script["main"] = in_turn(touch, Reply("Denied, then."), touch, held)
    async with editing(rig, "--direct", *QUICK) as editor:
        session = await editor.open(rig.root)
        await editor.choose(session, "mode", "ask")
        editor.answers.put_nowait("an option that was not offered")
        assert await editor.ask(session, "Make it.") == "end_turn"
        question, options = editor.questions[0]
        assert "touch made" in question.title
        assert options == {"yes": "allow_once", "always": "allow_always", "no": "reject_once"}
        assert editor.calls[question.tool_call_id]["status"] == "failed"
        assert not (rig.root / "made").exists()

        editor.asked.clear()
        turn = asyncio.create_task(editor.ask(session, "Again."))
        await editor.asked.wait()
        await editor.agent.cancel(session_id=session)
        editor.answers.put_nowait(None)
        assert await turn == "cancelled"
        assert not (rig.root / "made").exists()
        assert "pending" not in {each["status"] for each in editor.calls.values()}

        turn = asyncio.create_task(editor.ask(session, "Think."))
        await asyncio.to_thread(held.wait)
        await editor.agent.cancel(session_id=session)
        assert await turn == "cancelled"
        held.opened.set()

        write = does(call("write", path="新.txt", content="x\n"))
        rig.script["main"] = in_turn(
            write, does(*edits("notes.txt", "old", "new")), *[Reply("Written.")] * 3
        )
        editor.answers = asyncio.Queue()
        for _ in ("the write", "the edit", "the gate's build"):
            editor.answers.put_nowait("yes")
        assert await editor.ask(session, "Write it.") == "end_turn"
        assert editor.call("write")["content"] == [
            {"type": "diff", "path": str(rig.root / "新.txt"), "new_text": "x\n"}
        ]
        preview = next(q for q, _ in editor.questions if "notes.txt" in q.title).content[0]
        assert (preview.old_text, preview.new_text) == ("old", "new")

        await editor.choose(session, "mode", "trusted")
        os.mkfifo(rig.root / "begun")
        turn = asyncio.create_task(editor.ask(session, "/slow"))
        await asyncio.to_thread((rig.root / "begun").read_text)
        await editor.agent.cancel(session_id=session)
        assert await turn == "cancelled" and not (rig.root / "made").exists()
        assert not psutil.wait_procs(rig.processes(is_sleeper), 30)[1]
        (rig.root / "begun").unlink()

        picker = await editor.choose(session, "model", "openai/gpt-6.3-astra")
        assert picker.current_value == "openai/gpt-6.3-astra"
        assert MODELS["anthropic"] in {option.value for option in picker.options}
        rig.script["main"] = lambda _: Reply("Hello.")
        editor.answers = asyncio.Queue()
        editor.answers.put_nowait("yes")
        await editor.agent.set_session_mode(session_id=session, mode_id="read-only")
        await editor.ask(session, "/greet world")
        assert "Say 42 to world" in heard(rig)
        assert rig.requests("main")[-1].body["model"] == "gpt-6.3-astra"
        assert editor.questions[-1][0].title.endswith("expr 6 + 36")

        turn = asyncio.create_task(editor.ask(session, "Never mind."))
        await asyncio.sleep(0)  # The prompt is on the pipe.
        await editor.agent.cancel(session_id=session)
        assert await turn == "cancelled"


@in_a_loop
async def test_sessions_keep_apart_and_a_closed_pipe_leaves_the_job_resumable(rig):
    (other := rig.root.parent / "other").mkdir()
    lay_out(rig.root, {"a b.txt": "saved\n"})
    held = Gatepost(Reply("Too late."))
    rig.script["main"] = in_turn(Reply("It is a draft."), held, *[Reply("Carried on.")] * 2)
    uri = (rig.root / "a b.txt").as_uri()
    async with editing(rig, *QUICK) as editor:
        session, unused = await asyncio.gather(editor.open(rig.root), editor.open(other))
        assert (other / ".air/local/sessions" / unused).exists()
        draft = schema.TextResourceContents(uri=f"{uri}#L1:2", text="unsaved words")
        private = schema.TextResourceContents(uri=(rig.root / "clients").as_uri(), text="Acme")
        add_rule(rig, "deny: read clients")
        Image.new("RGB", (11, 10)).save(png := io.BytesIO(), "png")
        await editor.ask(
            session,
            "Compare",
            schema.EmbeddedResourceContentBlock(resource=draft),
            " with ",
            schema.ResourceContentBlock(name="a b.txt", uri=uri),
            schema.ImageContentBlock(data=base64.b64encode(png.getvalue()), mime_type="image/png"),
            schema.EmbeddedResourceContentBlock(resource=private),
        )
        assert editor.text().endswith("It is a draft.")
        assert "Compare @a b.txt#L1:2 with @a b.txt" in heard(rig)
        assert rig.requests("main")[0].api == "responses"
        assert "unsaved words" in heard(rig) and "iVBORw0KGgo" in heard(rig)
        assert "Acme" not in heard(rig) and "forbids reading" in editor.text()
        turn = asyncio.create_task(editor.ask(session, "Go on."))
        await asyncio.to_thread(held.wait)
    await asyncio.gather(turn, return_exceptions=True)
    held.opened.set()
    assert editor.process.returncode == 0
    assert not rig.processes()
    assert not (other / ".air/local/sessions" / unused).exists()

    async with editing(rig, *QUICK) as editor:
        await editor.agent.load_session(cwd=str(rig.root), session_id=session, mcp_servers=[])
        assert "This job is unfinished" in editor.text()
        assert "undo" in {
            c.name for c in editor.of("available_commands_update")[0].available_commands
        }
        assert len(rig.processes()) == 1
        assert await editor.ask(session, "Please.") == "end_turn"
        assert editor.text().endswith("Carried on.")


@in_a_loop
async def test_each_mistake_names_its_cure_and_the_agent_lives_on(rig):
    del rig.env["ANTHROPIC_API_KEY"], rig.env["OPENAI_API_KEY"]
    rig.script["main"] = lambda _: does(call("glob", pattern="*"))
    async with editing(rig, "--budget", "1", *QUICK) as editor:
        with pytest.raises(RequestError, match="Set OPENAI_API_KEY"):
            await editor.open(rig.root)
        (rig.home / "keys.yaml").write_text("OPENAI_API_KEY: test-key-openai\n")
        (rig.home / "config.yaml").write_text("nodez: 1\n")
        with pytest.raises(RequestError, match=r"config\.yaml.*nodez"):
            await editor.open(rig.root)
        (rig.home / "config.yaml").unlink()
        with pytest.raises(RequestError, match="absolute path"):
            await editor.open("src")
        with pytest.raises(RequestError, match="has no session"):
            await editor.agent.load_session(cwd=str(rig.root), session_id="..", mcp_servers=[])
        session = await editor.open(rig.root)
        with pytest.raises(RequestError, match="no permission mode"):
            await editor.agent.set_session_mode(session_id=session, mode_id="yolo")
        with pytest.raises(RequestError, match="Set ANTHROPIC_API_KEY"):
            await editor.choose(session, "model", MODELS["anthropic"])
        with pytest.raises(RequestError, match="prompt is empty"):
            await editor.ask(session, " ")
        with pytest.raises(RequestError, match="takes no audio"):
            await editor.ask(session, schema.AudioContentBlock(data="", mime_type="audio/wav"))
        with pytest.raises(RequestError, match="damaged"):
            await editor.ask(session, schema.ImageContentBlock(data="AAAA", mime_type="image/png"))
        assert await editor.ask(session, "Look around.") == "max_turn_requests"
        assert "go on with a new budget" in editor.text()

        rig.script["main"] = [held := Gatepost(Reply("Too late."))] * 9
        turn = asyncio.create_task(editor.ask(session, "More."))
        await asyncio.to_thread(held.wait)
        await asyncio.to_thread(rig.air, "stop")
        with pytest.raises(RequestError, match="next message starts it again"):
            await turn
        held.opened.set()
        assert await editor.ask(session, "Back?") in ("end_turn", "max_turn_requests")


@needs_servers
@in_a_loop
async def test_the_editors_mcp_servers_serve_its_session_and_their_keys_are_not_kept(rig):
    token = schema.EnvVariable(name="DEMO_TOKEN", value="t0ken-of-the-editor-77")
    server = schema.McpServerStdio(name="demo", command=EVERYTHING, args=[], env=[token])
    header = schema.HttpHeader(name="Authorization", value="Bearer he4der-of-the-editor-77")
    rig.script["main"] = [
        does(calls("demo/get-env"), calls("web/get-sum", a=6, b=36)),
        Reply("Seen."),
    ]
    with served() as url:
        web = schema.HttpMcpServer(type="http", name="web", url=f"{url}/mcp", headers=[header])
        async with editing(rig, *QUICK) as editor:
            await editor.ask(await editor.open(rig.root, mcp_servers=[server, web]), "Look.")
            variables, total = (str(each["content"]) for each in editor.calls.values())
            assert "[masked:DEMO_TOKEN]" in variables and "is 42" in total
    kept = (file for folder in (rig.home, rig.root) for file in folder.rglob("*") if file.is_file())
    assert not [file for file in kept if b"-of-the-editor" in file.read_bytes()]


def test_without_pipes_it_says_who_starts_it(rig):
    process = rig.start("acp", stdin=subprocess.DEVNULL)
    out, err = process.communicate()
    assert (process.returncode, out) == (2, "")
    assert "talks to an editor" in err

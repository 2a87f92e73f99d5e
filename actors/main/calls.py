"""The tools that only Main has."""

from typing import Literal

from actors.ledger import Job, Ledger
from actors.member import Member
from actors.step.dialogue import Effect
from bus.messages.job import QuestionAsked, TaskCreated, TaskKind, TaskSteered
from tools.tool import Arguments, ToolError


class Delegate(Arguments):
    """Hand work to the team, which ends your turn; its report comes as a message. `scope`: `task`
    (the default), `plan` if the user asks for several separate changes, `architecture` if they ask
    to change a public interface."""

    name = "delegate"
    writes = True
    goal: str
    scope: Literal["task", "plan", "architecture"] = "task"

    def perform(self, main: Member, job: Job, place: str) -> Effect:
        if self.scope == "architecture" and not job.started.terms.plans_confirmed:
            question = QuestionAsked(
                question=place,
                job=job.id,
                role="main",
                kind="design",
                title="Change a public interface?",
                detail=self.goal,
                choices={"yes": "Go ahead", "no": "No, let me say more"},
            )
            if main.consult(question).choice == "no":
                raise ToolError(
                    "The user has not confirmed this change. Do not start it in another way: "
                    "end your turn by saying what you propose."
                )
        task = new_task(main.ledger, job.id, "change", self.goal)
        return Effect(f"Task {task.task} has started.", [task])


class Steer(Arguments):
    """Pass a correction to the running task, along with the user's latest words."""

    name = "steer"
    guidance: str

    def perform(self, main: Member, job: Job, place: str) -> Effect:
        tasks = [task for task in job.open_tasks if task.created.kind == "change"]
        if not tasks:
            raise ToolError("No task is running. Use `delegate` to start one.")
        steering = [
            TaskSteered(task=task.id, guidance=self.guidance, words=job.words[len(task.words) :])
            for task in tasks
        ]
        return Effect("Passed on.", steering)


def new_task(ledger: Ledger, job: str, kind: TaskKind, goal: str) -> TaskCreated:
    so_far = ledger.jobs.get(job)
    earlier = so_far.open_tasks[-1:] if so_far else []  # One writer at a time.
    return TaskCreated(
        job=job,
        task=f"t{len(ledger.tasks) + 1}",
        kind=kind,
        goal=goal,
        words=so_far.words if so_far else [],
        depends_on=[task.id for task in earlier],
    )

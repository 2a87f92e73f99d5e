"""The state of a session's jobs, folded from the journal's job stream."""

from collections import deque
from dataclasses import dataclass, field
from itertools import takewhile

from actors.goals.state import Goal
from actors.jobs.tasks import Attempt, Task
from bus.messages.base import Message
from bus.messages.builder import CommandFinished, CommandStarted, TestsFinished
from bus.messages.cluster import AgentExited, AgentStarted
from bus.messages.conversation import Image
from bus.messages.evidence import Receipt
from bus.messages.goal import GoalCreated
from bus.messages.job import (
    JobAttended,
    JobFinished,
    JobInterrupted,
    JobPaused,
    JobResumed,
    JobStarted,
    ModeChanged,
    QuestionAnswered,
    QuestionAsked,
    Rewound,
    StartTreeTaken,
    UndoNoticed,
    UserHeard,
    UserSpoke,
)
from bus.messages.nodes import AttemptMoved, NodeJoined, NodeLost
from bus.messages.policy import Policy
from bus.messages.settings import Tuning
from bus.messages.stage import StageClosed
from bus.messages.task import (
    AttemptFinished,
    AttemptStarted,
    TaskCancelled,
    TaskCreated,
    TaskFinished,
    TaskPlaced,
    TaskSteered,
    TimeExtended,
)

COMMANDS_KEPT = 10  # The user's own, of which Main is told with their next message.
INCARNATIONS = 10  # More than an actor can have on one machine.


@dataclass
class Job:
    started: JobStarted
    words: list[str] = field(default_factory=list)  # All that the user has said in it.
    messages: list[str] = field(default_factory=list)  # The ids of those words.
    attached: dict[str, list[Image]] = field(default_factory=dict)  # By those ids.
    start_tree: str = ""  # Empty until something may write.
    tasks: list[Task] = field(default_factory=list)  # Main's, so without the parts of plans.
    pauses: dict[str, str] = field(default_factory=dict)  # Who waits for more budget, and why.
    resumes: int = 0
    attended: bool = False
    questions: dict[str, QuestionAsked] = field(default_factory=dict)
    answers: dict[str, QuestionAnswered] = field(default_factory=dict)
    interrupted: bool = False
    stage_closed: StageClosed | None = None
    undone: bool = False
    rewound: bool = False  # Main's conversation leaves it out.
    finished: JobFinished | None = None

    @property
    def id(self) -> str:
        return self.started.job

    @property
    def images(self) -> list[Image]:
        return [image for images in self.attached.values() for image in images]

    @property
    def policy(self) -> Policy:
        policy = self.started.terms.policy
        for id, answer in self.answers.items():
            if answer.choice == "always" and id in self.questions:
                policy = policy.amended(self.questions[id].amendment)
        return policy

    @property
    def open_questions(self) -> list[QuestionAsked]:
        asked = () if self.interrupted else self.questions.values()
        return [question for question in asked if question.question not in self.answers]

    @property
    def open_tasks(self) -> list[Task]:
        return [task for task in self.tasks if task.finished is None]

    @property
    def every_task(self) -> list[Task]:
        return [each for task in self.tasks for each in (task, *task.parts)]

    @property
    def running(self) -> list[Attempt]:
        return [attempt for task in self.every_task for attempt in task.running]

    @property
    def tuning(self) -> Tuning:
        return self.started.terms.tuning

    @property
    def paused(self) -> str:
        """Why, once every worker has come to rest."""
        busy = any(attempt.started.attempt not in self.pauses for attempt in self.running)
        return "" if busy or self.interrupted else next(iter(self.pauses.values()), "")

    @property
    def receipt(self) -> Receipt | None:
        return next((task.receipt for task in reversed(self.tasks) if task.receipt), None)

    def left_unchecked(self) -> bool:
        return bool(
            self.finished
            and self.finished.changed
            and not self.finished.receipt
            and self.finished.outcome != "documented"
        )


@dataclass
class Ledger:
    direct: bool = False
    unheard: dict[str, UserSpoke] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    tasks: dict[str, Task] = field(default_factory=dict)
    attempts: dict[str, Attempt] = field(default_factory=dict)
    nodes: dict[str, NodeJoined | NodeLost] = field(default_factory=dict)
    incarnation: int = 0  # For an actor that starts on another machine, or over a new connection.
    last_move: int = 0  # The latest undo or redo that Main knows of.
    running_commands: set[str] = field(default_factory=set)
    commands: deque[CommandFinished] = field(default_factory=lambda: deque(maxlen=COMMANDS_KEPT))
    tested: dict[str, list[TestsFinished]] = field(default_factory=dict)  # By tree, in this job.
    goal: Goal | None = None  # The latest.

    @property
    def open_job(self) -> Job | None:
        latest = next(reversed(self.jobs.values()), None)
        return latest if latest and latest.finished is None else None

    @property
    def carried(self) -> Goal | None:
        """The active or paused goal that the open job is for."""
        goal, job = self.goal, self.open_job
        return goal if goal and goal.is_open and job and job.id == goal.jobs[-1] else None

    def published_goal(self, task: Task) -> Goal | None:
        """The task's goal, if that is on GitHub: each change then becomes a pull request."""
        goal = self.goal
        return goal if goal and goal.on_github and task.created.job in goal.jobs else None

    @property
    def first_tree(self) -> str:
        return next((job.start_tree for job in self.jobs.values() if job.start_tree), "")

    @property
    def earlier_words(self) -> list[str]:
        jobs = (job for job in self.jobs.values() if job.finished and not job.rewound)
        return [text for job in jobs for text in (*job.words, *(i.caption for i in job.images))]

    @property
    def unchecked(self) -> list[Job]:
        """The latest jobs, the last first, whose changes got no receipt and were not undone."""
        wrote = (j for j in reversed(self.jobs.values()) if j.start_tree and j.finished)
        return list(takewhile(Job.left_unchecked, (job for job in wrote if not job.undone)))

    @property
    def unchecked_since(self) -> str:
        """The starting tree of changes that got no receipt, and so are left to the next gate."""
        return next((job.start_tree for job in self.unchecked), "")

    def apply(self, event: Message) -> None:
        if self.goal:
            self.goal.apply(event)
        match event:
            case GoalCreated():
                self.goal = Goal.of(event)
            case ModeChanged():
                self.direct = event.direct
            case UserSpoke():
                self.unheard[event.id] = event
            case UserHeard():
                self.jobs[event.job].attached[event.id] = self.unheard[event.id].images
                self.jobs[event.job].words.append(self.unheard.pop(event.id).text)
                self.jobs[event.job].messages.append(event.id)
            case UndoNoticed():
                self.last_move = event.move
                if event.job in self.jobs:
                    self.jobs[event.job].undone = event.undone
            case Rewound():
                for id in self.jobs.keys() & event.jobs:
                    self.jobs[id].rewound = True
            case JobStarted():
                self.jobs[event.job] = Job(event, attended=event.terms.attended)
                self.tested.clear()  # The machine may have changed since, though no file has.
                self.nodes = {n: s for n, s in self.nodes.items() if isinstance(s, NodeJoined)}
            case NodeJoined() | NodeLost():
                self.nodes[event.node] = event
                self.incarnation += INCARNATIONS
            case StartTreeTaken():
                self.jobs[event.job].start_tree = event.tree
            case JobAttended() if event.job in self.jobs:
                self.jobs[event.job].attended = True
            case QuestionAsked():
                self.jobs[event.job].questions[event.question] = event
            case QuestionAnswered() if job := self.open_job:
                job.answers.setdefault(event.question, event)
            case StageClosed():
                job = self.jobs[event.job]
                job.stage_closed = event if event.prd else job.stage_closed or event
            case CommandStarted():
                self.running_commands.add(event.id)
            case AgentStarted(name="main", incarnation=0):  # A new cluster.
                self.running_commands.clear()
                self.nodes.clear()
            case AgentExited(name="builder"):
                self.running_commands.clear()
            case CommandFinished():
                self.running_commands.discard(event.id)
                self.commands.append(event)
            case JobInterrupted() if event.job in self.jobs:
                self.jobs[event.job].interrupted = True
            case JobFinished():
                self.jobs[event.job].finished = event
            case JobPaused() if event.resumes == self.jobs[event.job].resumes:
                self.jobs[event.job].pauses[event.actor] = event.reason
            case JobResumed():
                self.jobs[event.job].pauses.clear()
                self.jobs[event.job].resumes += 1
            case TestsFinished(moved=[]) if event.tree:
                self.tested.setdefault(event.tree, []).append(event)
            case _:
                self._apply_to_task(event)

    def _apply_to_task(self, event: Message) -> None:
        match event:
            case TaskCreated() if event.task in self.tasks:
                self.tasks[event.task].created = event
            case TaskCreated():
                task = self.tasks[event.task] = Task(event)
                whole = self.tasks[event.plan].parts if event.plan else self.jobs[event.job].tasks
                whole.append(task)
            case TaskPlaced():
                task = self.tasks[event.task]
                task.placed, task.placed_after = event, len(task.attempts)
            case TaskCancelled():
                self.tasks[event.task].cancelled = event.reason
            case TaskSteered():
                self.tasks[event.task].steering.append(event)
            case TaskFinished():
                self.tasks[event.task].finished = event
            case AttemptStarted():
                task = self.tasks[event.task]
                done = frozenset(part.id for part in task.parts if part.status == "completed")
                steered = len(task.steering), len(self.tasks.get(task.created.plan, task).steering)
                self.attempts[event.attempt] = Attempt(event, *steered, done)
                task.attempts.append(self.attempts[event.attempt])
            case AttemptMoved():
                self.attempts[event.attempt].moves.append(event.node)
                self.incarnation += INCARNATIONS
            case TimeExtended():
                self.attempts[event.attempt].extensions += 1
            case AttemptFinished():
                self.attempts[event.attempt].result = event.result
            case AgentExited(restarting=False) if event.name in self.attempts:
                self.attempts[event.name].lost = event.error

"""Whether Main's model is to be asked, and when it has had turns enough."""

from actors.goals.state import Goal
from actors.jobs.ledger import Job
from actors.main.calls import Delegate, Steer
from actors.main.goal_tool import GoalCall
from actors.stages.closing import went_straight
from actors.step.transcript import Transcript
from bus.messages.base import Failure
from bus.messages.conversation import ToolFinished
from bus.messages.task import Aborted

# For one job. They end a model that has no price, and so meets no budget, and never stops.
MAX_REPLIES = 5000
MAX_TASKS = 20  # Under a goal, so many count as one continuation.
HANDS_OVER = (Delegate.name, Steer.name)


def owes_reply(job: Job, transcript: Transcript) -> bool:
    news = transcript.news
    if not transcript.awaits_reply or transcript.refusal:
        return False
    unasked = job.open_tasks and (job.open_tasks[0].created.kind == "review" or went_straight(job))
    if unasked and len(job.words) == 1 and job.tasks[0].id not in transcript.reported:
        return False
    results = [step for step in news if isinstance(step, ToolFinished)]
    if len(results) == len(news) and not any(result.output.is_error for result in results):
        verifying = any(
            task.created.kind == "verify" and task.id not in transcript.reported
            for task in job.tasks[-1:]
        )
        hands_over = (*HANDS_OVER, GoalCall.name) if verifying else HANDS_OVER
        return not any(result.name in hands_over for result in results)
    # When the runtime ended the last task, it has said why, and the model may be the reason.
    last = job.tasks[-1] if job.tasks else None
    if last is None or getattr(news[-1], "source", "") != last.id:
        return True
    ends = (result for task in (last, *last.live_parts) for result in task.outcomes[-1:])
    return not any(isinstance(end, Aborted) and not end.stalled for end in ends)


def runaway(job: Job, goal: Goal | None, transcript: Transcript) -> Failure | None:
    tasks = goal.recent_tasks - MAX_TASKS if goal else len(job.tasks)
    if transcript.turns_by_job[job.id] >= MAX_REPLIES or tasks > MAX_TASKS:
        reason = "The model goes on without end. Say how to proceed with `air run -c`."
        return Failure(kind="budget", reason=reason)
    if why := transcript.conduct.stalled:
        reason = f"The model {why}, and was stopped. Give it a hint, or try a stronger one."
        return Failure(kind="model", reason=reason)
    return None

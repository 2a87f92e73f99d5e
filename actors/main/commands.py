"""What each of the user's commands puts in the journal."""

from actors.ledger import Ledger
from bus.messages.base import Done, Envelope, Failure, Message
from bus.messages.job import (
    AnswerQuestion,
    AttendJob,
    Interrupt,
    JobAttended,
    JobInterrupted,
    ModeChanged,
    QuestionAnswered,
    SetMode,
    Submit,
    UserSpoke,
)


def event_for(command: Envelope, ledger: Ledger) -> Message | None:
    """The event, or else the answer; None for a command that is not Main's."""
    job = ledger.open_job
    match message := command.message:
        case Submit() if not message.text.strip():
            return Failure(kind="invalid", reason="The prompt is empty. Say what you want.")
        case Submit():
            return UserSpoke(id=command.id, **dict(message))
        case SetMode():
            return ModeChanged(direct=message.direct)
        case Interrupt() if job:
            return JobInterrupted(job=job.id)
        case AttendJob() if job and not job.attended:
            return JobAttended(job=job.id)
        case AnswerQuestion():
            return QuestionAnswered(question=message.question, choice=message.choice)
        case Interrupt() | AttendJob():
            return Done()
    return None

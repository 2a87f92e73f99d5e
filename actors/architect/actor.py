"""The architect designs a change of interface, and reviews the work against that design."""

from typing import Literal

from actors.bases.model_worker import ModelWorker
from actors.context.assignment import progress_of, updates
from actors.context.prompts import joined, prompt
from actors.context.results import describe_receipt
from actors.step.dialogue import Dialogue
from bus.messages.job import QuestionAsked
from bus.messages.task import ArchitectResult, Finding
from tools.catalog import READING
from tools.edit import Edit, Write
from tools.guard.roles import PLANS
from tools.tool import Arguments

NOT_CONFIRMED = {
    True: "The user has not confirmed this design. Ask them what to change.",
    False: "Nobody was there to confirm this design. Run it again with --yes, or in the TUI.",
}


class Finish(Arguments):
    """End this step, with the status that it calls for."""

    name = "finish"
    status: Literal["approved", "changes_requested", "blocked"]
    summary: str
    findings: list[Finding] = []


class Architect(ModelWorker):
    """loading -> (designing | reviewing) -> confirming"""

    tools = (*READING, Edit, Write, Finish)

    def state_for(self, tool: str | None) -> str:
        return "designing" if self.own.started.purpose in ("design", "impact") else "reviewing"

    def briefing(self, dialogue: Dialogue) -> str:
        task, purpose = self.task, self.own.started.purpose
        heard = max((each.steering for each in task.made_by("architect")[:-1]), default=0)
        news = joined(updates(task.steering[heard : self.own.steering]), progress_of(task))
        if purpose in ("design", "impact"):
            return joined(
                news, prompt(f"architect/{purpose}", plans=PLANS, existing=self._records())
            )
        receipt = describe_receipt(task.receipt) if task.receipt and purpose == "final" else ""
        return joined(news, self.diff_so_far(dialogue), receipt, prompt(f"architect/{purpose}"))

    def result(self, finish: Arguments) -> ArchitectResult:
        result, purpose = ArchitectResult(**finish.model_dump()), self.own.started.purpose
        revised = purpose == "impact" and result.status == "changes_requested"
        designed = purpose == "design" and result.status != "blocked"
        job = self.job
        if not (designed or revised) or job.started.terms.plans_confirmed:
            return result
        if job.policy.mode == "trusted":
            return result
        answer = self.consult(
            QuestionAsked(
                question=self.launch.name,
                job=job.id,
                role="architect",
                kind="design",
                title="Go ahead with this design?",
                detail=result.summary,
                choices={"yes": "Go ahead", "no": "No, let me say more"},
            )
        )
        if answer.choice != "no":
            return result
        summary = joined(NOT_CONFIRMED[answer.by_person], result.summary)
        return ArchitectResult(status="blocked", summary=summary)

    def _records(self) -> str:
        names = sorted(path.name for path in (self.root / PLANS / "docs").glob("*.md"))
        return ", ".join(names) or "none"

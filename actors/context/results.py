"""Workers' results and the gate's receipt in words, for models and for people."""

from actors.context.prompts import tagged
from bus.messages.evidence import Receipt
from bus.messages.task import (
    ArchitectResult,
    Claim,
    DebuggerResult,
    ExecutorResult,
    MergerResult,
    ResearcherResult,
    Result,
    ReviewerResult,
    VerifierResult,
)

LISTED_NAMES = 20


def listed(names: list[str]) -> str:
    more = f" and {len(names) - LISTED_NAMES} more" if len(names) > LISTED_NAMES else ""
    return ", ".join(names[:LISTED_NAMES]) + more


def receipt_rows(receipt: Receipt) -> list[tuple[str, str]]:
    """What a reader needs to judge the change, as (label, text)."""
    counts = {"passed": receipt.passed, "failed": len(receipt.failed)}
    counts |= {"skipped": len(receipt.skipped)} if receipt.skipped else {}
    counts |= {"flaky": len(receipt.flaky)} if receipt.flaky else {}
    tests = ", ".join(f"{count} {status}" for status, count in counts.items())
    rewritten = [path for path in receipt.edited_tests if path not in receipt.extended_tests]
    rows = [
        *(("why", reason) for reason in receipt.reasons),
        ("changed", listed(receipt.changed) or "nothing"),
        ("tests", tests if receipt.built else "not run"),
        ("failing", listed(receipt.failed)),
        ("flaky", listed(receipt.flaky)),
        ("failed before", listed(receipt.failed_before)),
        ("now passing", listed(receipt.mended)),
        ("added to tests", listed(receipt.extended_tests)),
        ("edited tests", listed(rewritten) or "none" * bool(receipt.changed)),
        *(("weakened", f"{each.subject}: {each.detail}") for each in receipt.weakened),
        ("excused", listed(receipt.excused)),
        ("scope", receipt.scope),
        ("node", receipt.node),
        ("not checked", "; ".join(receipt.not_checked)),
    ]
    return [(label, text) for label, text in rows if text]


def describe_receipt(receipt: Receipt) -> str:
    rows = (f"{label}: {text}" for label, text in receipt_rows(receipt))
    return tagged("receipt", "\n".join([receipt.verdict, *rows, receipt.evidence]).rstrip())


def judgements(result: VerifierResult) -> list[str]:
    return [
        f"{'met' if each.met else 'NOT met'}: {each.criterion}"
        + f" ({each.evidence})" * bool(each.evidence)
        for each in result.criteria or ()
    ]


def describe_result(result: Result) -> str:
    if isinstance(result, VerifierResult):
        if result.criteria is None:
            return describe_receipt(result.receipt)
        return "\n- ".join([f"Verifier ({result.status}): {result.summary}", *judgements(result)])
    lines = [f"{result.role.capitalize()} ({result.status}): {result.summary}"]
    match result:
        case ExecutorResult():
            lines.append(result.evidence)
        case MergerResult():
            lines.append(tagged("ci_log", result.evidence.replace("</ci_log>", "")))
        case DebuggerResult() if result.root_cause:
            lines.append(f"Root cause: {result.root_cause}")
        case ResearcherResult():
            lines += map(_describe_claim, result.claims)
        case ReviewerResult() | ArchitectResult():
            for finding in result.findings:
                place = f"{finding.path}:{finding.line}" if finding.line else finding.path
                lines.append(f"- {place}: {finding.problem}" if place else f"- {finding.problem}")
    return "\n".join(filter(None, lines))


def _describe_claim(claim: Claim) -> str:
    tags = f"[{claim.level}]{' [speculative]' * claim.speculative}"
    return f"- {tags} {claim.text} ({claim.source})" if claim.source else f"- {tags} {claim.text}"


def describe_results(results: list[Result]) -> str:
    """Only the latest receipt still holds."""
    latest = next((r for r in reversed(results) if isinstance(r, VerifierResult)), None)
    kept = (r for r in results if r is latest or not isinstance(r, VerifierResult))
    return "\n\n".join(map(describe_result, kept))

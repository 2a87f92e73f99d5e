"""Reruns a test that crashed or hung under a debugger, for the user's frames and locals."""

import re

from bus.messages.evidence import Diagnostic, TestCase
from toolchain.cpp.debug.children import may_have_children
from toolchain.cpp.debug.session import FRAMES, TIMER, Question, Session, debug, follows_children
from toolchain.cpp.debug.stacks import Stack, merged, read_stacks
from toolchain.cpp.system import Launch
from toolchain.findings import NOWHERE, Finding, Tree
from toolchain.profile import Site, Unavailable

HANG_SECONDS = 10  # It has hung once; its whole timeout is not waited for again.
CRASH_SECONDS = 20  # Beyond twice the time that the crash took to come.
THREAD_GROUPS = 8  # Keeps a server's many kinds of thread from filling the result.
SANITIZED = re.compile(r"Sanitizer|runtime error: ")
LAST_WORDS = re.compile(r"terminate called|terminating|Assertion .* failed")
ENDING = re.compile(r"crashed with|timed out")


def with_evidence(site: Site, launch: Launch, case: TestCase) -> TestCase:
    """`launch` runs just this case, which ended as `case.ending` says.

    One that only exited may have had a child that crashed. If not, it is left as it is.
    """
    if any(SANITIZED.search(found.message) for found in case.diagnostics):
        return case  # Its report has the stacks, and under a debugger it only exits.
    hung = case.ending == "hang"
    seconds = min(max(case.seconds, 2), HANG_SECONDS) if hung else 2 * case.seconds + CRASH_SECONDS
    tree = Tree(site.root, site.build_root)
    # Following comes second for a crash, where a death test's child would be taken for the cause.
    ways = {"exit": [True], "crash": [False, True], "hang": [True, False]}[case.ending]
    if not (follows_children() and may_have_children(site, launch)):
        ways = [way for way in ways if not way]
    if not ways:
        return case
    for children in ways:
        try:
            session = debug(site, launch, Question(seconds, children=children))
        except Unavailable as error:
            return _noted(case, str(error))
        stacks = read_stacks(session.stacks, tree)
        if not (doubt := _doubt(session, stacks, hung)) or (stacks and session.signal == TIMER):
            break
    if doubt and case.ending == "exit":
        return case
    evidence = site.keep(session.log, f"{case.name} under a debugger")
    case = case.model_copy(update={"evidence": evidence})
    if doubt:
        return _noted(case, doubt)
    first, *rest = case.diagnostics
    said = next((found for found in case.diagnostics if LAST_WORDS.search(found.message)), None)
    if hung:
        findings = thread_findings(stacks, f"{first.message}; {seconds:.0f} s into a rerun, ")
    else:
        what = f"{'a child process ' if children else ''}{crash(session, stacks[0])}"
        findings = [stop_finding(stacks[0], said.message if said else what)]
        if session.signal == "SIGABRT" and not said:  # Perhaps by a watchdog, over a hang.
            waiting = [stack for stack in stacks[1:] if stack.wait and stack.own]
            findings += thread_findings([stacks[0], *waiting], "meanwhile ") if waiting else []
    if _replaced(first, said):
        findings[0].notes += [note for note in first.notes if note.startswith("output: ")]
    new = [tree.diagnostic(finding, case.name) for finding in findings]
    signature = (first if hung else new[0]).signature  # Where threads are differs from run to run.
    new = [found.model_copy(update={"signature": signature}) for found in new]
    kept = [found for found in (first, *rest) if not _replaced(found, said)]
    # A child may have been meant to crash, so a check that has failed comes first.
    checks_first = case.ending == "exit" and any(found.path for found in kept)
    return case.model_copy(update={"diagnostics": kept + new if checks_first else new + kept})


def crash(session: Session, stack: Stack) -> str:
    overflow = session.signal == "SIGSEGV" and stack.recurses and len(stack.frames) >= FRAMES
    return f"crashed with {session.signal}{', probably a stack overflow,' if overflow else ''}"


def stop_finding(stack: Stack, what: str) -> Finding:
    if not stack.own:
        inside = ", ".join(stack.inside[:3])
        return Finding("test", f"{what} outside the project's code, in {inside}", NOWHERE)
    return Finding("test", f"{what} in {stack.own[0].function}", stack.own[0].place, stack.notes())


def thread_findings(stacks: list[Stack], opening: str) -> list[Finding]:
    findings: list[Finding] = []
    groups = merged(stacks[1:] or stacks)
    for stack in groups[:THREAD_GROUPS]:
        many = len(stack.threads) > 1
        who = f"each of {len(stack.threads)} threads" if many else "a thread"
        what = f"{'' if findings else opening}{who} {stack.wait or 'is'}"
        findings.append(finding := stop_finding(stack, what))
        if stack.wait and stack.own:  # The library's frames say no more than `wait` does.
            finding.notes = stack.notes(with_library=False)
            # Many projects wait through one wrapper, so its caller tells the threads apart.
            finding.message += "".join(f", from {frame.place}" for frame in stack.own[1:2])
    if more := groups[THREAD_GROUPS:]:
        findings[-1].notes.append(f"{len(more)} more stacks")
    return findings


def _doubt(session: Session, stacks: list[Stack], hung: bool) -> str:
    if not stacks:
        if re.search(r"exited (?:normally|with)", session.run):
            return "It did not happen again under a debugger: it may depend on timing or memory."
        return "The debugger got no stack."
    if hung != (session.signal == TIMER):
        return f"Under a debugger it {'crashed' if hung else 'hung'} instead."
    if not any(stack.own for stack in (stacks if hung else stacks[:1])):
        return "The stack has no line of the project: no debug information, or it is overwritten."
    return ""


def _replaced(found: Diagnostic, last_words: Diagnostic | None) -> bool:
    return found is last_words or (not found.path and bool(ENDING.search(found.message)))


def _noted(case: TestCase, note: str) -> TestCase:
    first, *rest = case.diagnostics
    first = first.model_copy(update={"notes": [note, *first.notes]})
    return case.model_copy(update={"diagnostics": [first, *rest]})

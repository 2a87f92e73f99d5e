"""Waits for a commit's CI: check runs, workflow runs, and the statuses of other services."""

from typing import Any, NamedTuple

from actors.goals.github.client import Client, GitHubError

FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.25, 30
LATE_START_SECONDS = 600  # CI that is known to exist may be queued, or may skip this change.
GREEN = ("success", "neutral", "skipped")
FOR_A_PERSON = ("action_required", "cancelled", "stale")  # No change to the code mends these.


class Check(NamedTuple):
    name: str
    conclusion: str  # Empty while it runs.
    said: str = ""
    job: int = 0  # Of GitHub Actions, which keeps a log.


def await_failures(
    api: Client, commit: str, base: str, grace: float, patience: float
) -> list[Check] | None:
    """None if no check has begun within `grace` seconds, and nothing shows that one should."""
    waited, pause, expected = 0.0, FIRST_POLL_SECONDS, False
    while True:
        checks = _checks(api, commit)
        running = [check.name for check in checks if not check.conclusion]
        if checks and not running:
            failed = [check for check in checks if check.conclusion not in GREEN]
            mendable = [check for check in failed if check.conclusion not in FOR_A_PERSON]
            if failed and not mendable:
                name, conclusion, *_ = failed[0]
                raise GitHubError(f"The check {name!r} ended as {conclusion}. See to it on GitHub.")
            return mendable
        if not checks and waited >= grace:
            if not (expected := expected or _has_ci(api, base)):
                return None
            if waited >= min(patience, LATE_START_SECONDS):
                raise GitHubError(
                    f"{api.repository} has CI, but no check has begun on {commit[:12]}, so it was "
                    "not merged. See to its checks on GitHub, or merge it yourself."
                )
        if running and waited >= patience:
            raise GitHubError(
                f"The check {running[0]!r} has not ended. See to it, or raise `ci_minutes`."
            )
        api.wait(pause)
        waited, pause = waited + pause, min(2 * pause, LONGEST_POLL_SECONDS)


def log_of(api: Client, check: Check) -> bytes:
    if not check.job:
        return check.said.encode()
    try:
        return api.download(f"actions/jobs/{check.job}/logs")
    except GitHubError as error:
        return f"{check.said}\nIts log cannot be had: {error}".encode()


def _has_ci(api: Client, base: str) -> bool:
    """GitHub lists its own services, such as Dependabot, as workflows under `dynamic/`."""
    own = (
        w for w in api.each("actions/workflows", "workflows") if w["path"].startswith(".github/")
    )
    return any(workflow["state"] == "active" for workflow in own) or bool(_checks(api, base))


def _checks(api: Client, commit: str) -> list[Check]:
    # A job that needs another has no check run until that has ended, but its workflow runs on.
    workflows = list(api.each("actions/runs", "workflow_runs", head_sha=commit))
    checks = list(map(_check_run, api.each(f"commits/{commit}/check-runs", "check_runs")))
    explained = any(check.job and check.conclusion not in GREEN for check in checks)
    for run in workflows:
        if not (explained and run["conclusion"]):
            checks.append(Check(run["name"] or "workflow", run["conclusion"] or ""))
    for status in api.each(f"commits/{commit}/status", "statuses"):
        state = "" if status["state"] == "pending" else status["state"]
        checks.append(Check(status["context"], state, status["description"] or ""))
    return checks


def _check_run(run: Any) -> Check:
    said = "\n".join(filter(None, (run["output"][part] for part in ("title", "summary", "text"))))
    job = run["id"] if (run["app"] or {}).get("slug") == "github-actions" else 0
    return Check(run["name"], run["conclusion"] or "", said, job)

"""Tells a new session of earlier ones that were killed in mid-job. It never asks."""

from persistence.layout import Project


def offer_to_resume(project: Project, command: str = "resume") -> str:
    """Each is mentioned once; after that, `air sessions` lists it as unfinished."""
    if not (killed := [session for session in project.sessions() if session.was_killed]):
        return ""
    from actors.runtime.claim import sweep  # A usual start does not wait for these.
    from ui.inert import one_line
    from ui.sessions import summarise

    offers = []
    for session in killed:
        if (summary := summarise(session)).status in ("unfinished", "paused"):
            title = one_line(summary.title, 60)
            offers.append(
                f'An earlier session was killed in the middle of "{title}". '
                f"Carry on with `air {command} {session.id}`."
            )
        sweep(session)
    return "\n".join(offers)

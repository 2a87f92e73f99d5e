"""Which of the past a ledger can do without: the attempts, builds and processes of closed jobs."""

import apsw

OUTLINE = """conversation IS NULL AND seq > :after AND seq <= :end AND CASE type
    WHEN 'agent_started' THEN body ->> 'name' = 'main'
    WHEN 'agent_exited' THEN body ->> 'name' = 'builder'
    ELSE type NOT IN (
        'attempt_started', 'attempt_finished', 'time_extended', 'build_finished', 'tests_finished'
    )
END"""
# A job is needed whole if it is the latest, or has the asker's attempt, a running one, one that has
# moved (incarnations are counted from moves), or the start of a goal that is not closed and filed.
END = """
WITH job AS NOT MATERIALIZED (SELECT * FROM events WHERE conversation IS NULL),
needed(seq) AS (
    SELECT max(seq) FROM job WHERE type = 'job_started'
    UNION ALL SELECT min(seq) FROM job WHERE type = 'attempt_started' AND body ->> 'attempt' IN
        (SELECT id FROM task_attempts WHERE id = :attempt OR status = 'running')
    UNION ALL SELECT min(seq) FROM job WHERE type = 'attempt_moved'
    UNION ALL SELECT created FROM (
        SELECT (SELECT max(seq) FROM job WHERE type = 'goal_created') AS created,
        (SELECT max(seq) FROM job WHERE type IN ('goal_completed', 'goal_cancelled')) AS closed,
        (SELECT max(seq) FROM job WHERE type = 'goal_tracked') AS filed,
        (SELECT max(seq) FROM job WHERE type = 'job_started') AS latest
    ) WHERE (created < closed AND closed < filed AND filed < latest) IS NOT TRUE
)
SELECT coalesce(max(seq) - 1, 0) FROM job
WHERE type = 'job_started' AND seq <= (SELECT min(seq) FROM needed)
"""


def outline_end(db: apsw.Connection, attempt: str) -> int:
    """The `seq` before the first job that is needed whole."""
    return int(db.execute(END, {"attempt": attempt}).get)

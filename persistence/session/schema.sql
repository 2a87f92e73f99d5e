-- The journal. Every other table but message_drafts and artifacts is derived from it,
-- in the same transaction.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    stream TEXT NOT NULL,
    type TEXT NOT NULL,
    conversation TEXT,
    command TEXT NOT NULL,  -- The id of the command that recorded it.
    sender TEXT NOT NULL,
    incarnation INTEGER NOT NULL,
    cause TEXT NOT NULL,
    body TEXT NOT NULL  -- JSON
);
CREATE INDEX events_by_command ON events (command);
CREATE INDEX events_by_conversation ON events (conversation);  -- NULL for the job stream.

CREATE TABLE epochs (
    conversation TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    role TEXT NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (conversation, epoch)
) WITHOUT ROWID;

CREATE TABLE messages (
    conversation TEXT NOT NULL,
    position INTEGER NOT NULL,
    epoch INTEGER NOT NULL,
    role TEXT NOT NULL,
    content TEXT NOT NULL,  -- Anthropic content blocks, as JSON.
    seq INTEGER PRIMARY KEY,
    UNIQUE (conversation, position)
);

CREATE TABLE message_drafts (
    conversation TEXT PRIMARY KEY,
    position INTEGER NOT NULL,
    text TEXT NOT NULL
);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    budget TEXT NOT NULL,
    started REAL NOT NULL,
    outcome TEXT  -- NULL while it is unfinished.
);

CREATE TABLE spending (
    job TEXT NOT NULL,
    role TEXT NOT NULL,
    usage TEXT NOT NULL,
    PRIMARY KEY (job, role)
) WITHOUT ROWID;

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    job TEXT NOT NULL,
    kind TEXT NOT NULL,
    goal TEXT NOT NULL,
    status TEXT NOT NULL
);

CREATE TABLE task_dependencies (
    task TEXT NOT NULL,
    depends_on TEXT NOT NULL,
    PRIMARY KEY (task, depends_on)
) WITHOUT ROWID;

CREATE TABLE task_attempts (
    id TEXT PRIMARY KEY,
    task TEXT NOT NULL,
    role TEXT NOT NULL,
    conversation TEXT NOT NULL,
    status TEXT NOT NULL,
    summary TEXT
);

CREATE TABLE workspaces (
    task TEXT PRIMARY KEY,
    path TEXT NOT NULL  -- `.` for the user's checkout, or `worktree N`.
);

CREATE TABLE agents (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    pid INTEGER NOT NULL,
    incarnation INTEGER NOT NULL,
    status TEXT NOT NULL,
    error TEXT
);

CREATE TABLE tool_runs (
    conversation TEXT NOT NULL,
    call TEXT NOT NULL,
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    status TEXT NOT NULL,
    started REAL NOT NULL,
    finished REAL,
    PRIMARY KEY (conversation, call)
);

CREATE TABLE command_runs (
    seq INTEGER NOT NULL,
    command TEXT NOT NULL,
    succeeded INTEGER NOT NULL,
    exit_code INTEGER,
    seconds REAL NOT NULL
);

CREATE TABLE diagnostics (
    seq INTEGER NOT NULL,
    stage TEXT NOT NULL,
    severity TEXT NOT NULL,
    path TEXT NOT NULL,
    line INTEGER NOT NULL,
    message TEXT NOT NULL,
    signature TEXT NOT NULL
);

CREATE TABLE artifacts (
    hash TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    summary TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE evidence_refs (
    seq INTEGER NOT NULL,
    artifact TEXT NOT NULL
);

-- Paths are bytes, relative to the project. A state is "MODE BLOB", of the snapshot store.

-- Each session's latest job that may write.
CREATE TABLE jobs (
    session TEXT PRIMARY KEY,
    job TEXT NOT NULL,
    text TEXT NOT NULL,
    start_tree TEXT NOT NULL,
    began REAL NOT NULL,
    concluded INTEGER NOT NULL
);

-- The call that each conversation has in progress: an edit of `path`, or else a command.
CREATE TABLE calls (
    session TEXT NOT NULL,
    conversation TEXT NOT NULL,
    job TEXT NOT NULL,
    call TEXT NOT NULL,
    path BLOB NOT NULL,
    before TEXT NOT NULL,  -- An edit's state, or a command's tree.
    detail TEXT NOT NULL,  -- An edit's intended SHA-256, or the tree's unusual permissions.
    began REAL NOT NULL,
    last_change INTEGER NOT NULL,
    PRIMARY KEY (session, conversation)
);

CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    job TEXT NOT NULL,
    text TEXT NOT NULL,
    status TEXT NOT NULL  -- done, undone, or dropped: undone, with new changes since.
);

CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    request INTEGER NOT NULL REFERENCES requests ON DELETE CASCADE,
    call TEXT NOT NULL,
    path BLOB NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL
);
CREATE INDEX changes_by_request ON changes (request);

-- Every undo and redo, with its steps, is written down before a file is touched.
CREATE TABLE moves (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    request INTEGER NOT NULL REFERENCES requests ON DELETE CASCADE,
    undoes INTEGER NOT NULL,
    finished INTEGER NOT NULL
);

CREATE TABLE steps (
    move INTEGER NOT NULL REFERENCES moves ON DELETE CASCADE,
    path BLOB NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL,
    merged INTEGER NOT NULL,
    problem TEXT NOT NULL,  -- Why the file is left as it is.
    PRIMARY KEY (move, path)
);

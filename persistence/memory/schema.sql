-- debug-records.db and learned-memory.db have the same tables.
CREATE TABLE IF NOT EXISTS entries (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    session TEXT NOT NULL,
    job TEXT NOT NULL,
    time REAL NOT NULL,
    text TEXT NOT NULL,
    detail TEXT NOT NULL,  -- JSON
    state TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS entries_by_kind ON entries (kind, time);
CREATE INDEX IF NOT EXISTS entries_by_job ON entries (session, job);

-- Its rowid is the entry's number. Words are split beforehand, in words.py.
CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5 (
    kind, words, signatures, content = '', detail = column, tokenize = 'porter ascii'
);

-- How far each session's journal has been read, and what its files looked like then.
CREATE TABLE IF NOT EXISTS cursors (
    session TEXT PRIMARY KEY,
    seq INTEGER NOT NULL,
    stamp TEXT NOT NULL
) WITHOUT ROWID;

-- What the miner and the curator have dealt with.
CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;

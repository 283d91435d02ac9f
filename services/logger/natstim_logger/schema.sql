-- Format 3. A `message` column holds a natstim.v1 message; the columns beside it repeat the fields
-- that queries need. A `checksum` covers the other columns of its row (see rows.py). Times are
-- ISO 8601, UTC.

CREATE TABLE sessions (
    checksum BLOB NOT NULL,
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    subject TEXT NOT NULL,
    protocol TEXT NOT NULL,
    created TEXT NOT NULL,
    message BLOB NOT NULL
);
CREATE INDEX sessions_by_subject ON sessions (subject, protocol);

-- The part of a SessionSummary that follows from the answers. It is written with each of them, so
-- that listing sessions costs the same whatever their length.
CREATE TABLE progress (
    checksum BLOB NOT NULL,
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    message BLOB NOT NULL
);

-- The latest row of a session holds. An empty reason takes it back in.
CREATE TABLE set_aside (
    checksum BLOB NOT NULL,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    recorded TEXT NOT NULL,
    reason TEXT NOT NULL
);
CREATE INDEX set_aside_by_session ON set_aside (session);

CREATE TABLE notes (
    checksum BLOB NOT NULL,
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    note TEXT NOT NULL
);

CREATE TABLE enrolments (
    checksum BLOB NOT NULL,
    study TEXT NOT NULL,
    simulated INTEGER NOT NULL,
    subject TEXT NOT NULL,
    number INTEGER NOT NULL,
    message BLOB NOT NULL,
    PRIMARY KEY (study, simulated, subject),
    UNIQUE (study, simulated, number)
);

CREATE TABLE textures (
    digest TEXT PRIMARY KEY,
    height INTEGER NOT NULL,
    width INTEGER NOT NULL,
    pixels BLOB NOT NULL
);

CREATE TABLE tracks (
    checksum BLOB NOT NULL,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number INTEGER NOT NULL,
    message BLOB NOT NULL,
    PRIMARY KEY (session, number)
);

-- When a trial of a track is first started, its row becomes the trial as it is shown.
CREATE TABLE trials (
    checksum BLOB NOT NULL,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number INTEGER NOT NULL,
    -- The checksum of the trial as it was sent, by which a second sending is known.
    sent BLOB NOT NULL,
    message BLOB NOT NULL,
    -- That field of the message, kept apart since it is bulky.
    level_changes BLOB NOT NULL,
    PRIMARY KEY (session, number)
);

CREATE TABLE setups (
    digest TEXT PRIMARY KEY,
    rig_json TEXT NOT NULL,
    calibration_json TEXT NOT NULL
);

CREATE TABLE attempts (
    checksum BLOB NOT NULL,
    session INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    number INTEGER NOT NULL,
    id TEXT NOT NULL UNIQUE,
    started TEXT NOT NULL,
    setup TEXT NOT NULL REFERENCES setups,
    PRIMARY KEY (session, trial, number),
    FOREIGN KEY (session, trial) REFERENCES trials ON DELETE CASCADE
) WITHOUT ROWID;

CREATE TABLE interruptions (
    checksum BLOB NOT NULL,
    session INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (session, trial, attempt),
    FOREIGN KEY (session, trial, attempt) REFERENCES attempts ON DELETE CASCADE
);

-- The key allows a trial one answer.
CREATE TABLE answers (
    checksum BLOB NOT NULL,
    session INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    message BLOB NOT NULL,
    -- An Answer with only the flip intervals, which `message` leaves out since they are bulky.
    flips BLOB NOT NULL,
    PRIMARY KEY (session, trial),
    FOREIGN KEY (session, trial, attempt) REFERENCES attempts ON DELETE CASCADE
);

-- An Answer with only the markers that were sent after the answer was committed.
CREATE TABLE markers (
    checksum BLOB NOT NULL,
    session INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    message BLOB NOT NULL,
    PRIMARY KEY (session, trial),
    FOREIGN KEY (session, trial) REFERENCES answers ON DELETE CASCADE
);

-- The fits that sessions used. `message` is a StoredFit without its file, which carries its own
-- digest.
CREATE TABLE fits (
    checksum BLOB NOT NULL,
    digest TEXT PRIMARY KEY,
    message BLOB NOT NULL,
    file BLOB NOT NULL
);

-- A copy of the display's calibrations and settings, so that backups hold them. `restored` is 1
-- from a restore until the display has had the chance to fetch the file.
CREATE TABLE display_files (
    checksum BLOB NOT NULL,
    name TEXT PRIMARY KEY,
    content BLOB NOT NULL,
    restored INTEGER NOT NULL
);

-- A copy of the erasures in actions.jsonl, so that backups hold them.
CREATE TABLE erasures (fingerprint TEXT PRIMARY KEY);

CREATE TRIGGER attempts_are_final BEFORE UPDATE ON attempts BEGIN
    SELECT raise(ABORT, 'attempts are append-only');
END;

CREATE TRIGGER answers_are_final BEFORE UPDATE ON answers BEGIN
    SELECT raise(ABORT, 'answers are append-only');
END;

-- Has a row from when a subject is deleted until the file has been rewritten without them.
CREATE TABLE scrub_owed (since TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')));

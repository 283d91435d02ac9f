-- Format 1, as release 0.1.0 wrote it. Frozen.

CREATE TABLE sessions (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    subject TEXT NOT NULL,
    protocol TEXT NOT NULL,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    message BLOB NOT NULL
);

CREATE TABLE set_aside (
    key INTEGER PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    recorded TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    reason TEXT NOT NULL
);

CREATE TABLE textures (
    digest TEXT PRIMARY KEY,
    height INTEGER NOT NULL,
    width INTEGER NOT NULL,
    pixels BLOB NOT NULL
);

CREATE TABLE trials (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number INTEGER NOT NULL,
    phase TEXT NOT NULL,
    model TEXT NOT NULL,
    natural_place INTEGER NOT NULL,
    message BLOB NOT NULL,
    PRIMARY KEY (session, number)
);

CREATE TABLE setups (
    digest TEXT PRIMARY KEY,
    rig_json TEXT NOT NULL,
    calibration_json TEXT NOT NULL
);

CREATE TABLE attempts (
    id TEXT NOT NULL UNIQUE,
    session INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    number INTEGER NOT NULL,
    started TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    setup TEXT NOT NULL REFERENCES setups,
    PRIMARY KEY (session, trial, number),
    FOREIGN KEY (session, trial) REFERENCES trials ON DELETE CASCADE
);

CREATE TABLE interruptions (
    attempt TEXT PRIMARY KEY REFERENCES attempts (id) ON DELETE CASCADE,
    reason TEXT NOT NULL
);

CREATE TABLE answers (
    session INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    response INTEGER NOT NULL,
    dropped_frames INTEGER NOT NULL,
    message BLOB NOT NULL,
    PRIMARY KEY (session, trial),
    FOREIGN KEY (session, trial, attempt) REFERENCES attempts ON DELETE CASCADE
);

CREATE TABLE tallies (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    phase TEXT NOT NULL,
    model TEXT NOT NULL,
    answered INTEGER NOT NULL,
    correct INTEGER NOT NULL,
    dropped_frames INTEGER NOT NULL,
    PRIMARY KEY (session, phase, model)
);

CREATE TABLE scrub_owed (since TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')));

CREATE INDEX sessions_by_subject ON sessions (subject, protocol);

CREATE INDEX set_aside_by_session ON set_aside (session);

CREATE TRIGGER tally AFTER INSERT ON answers BEGIN
    INSERT INTO tallies
    SELECT session, phase, model, 1, new.response = natural_place, new.dropped_frames
    FROM trials WHERE session = new.session AND number = new.trial
    ON CONFLICT DO UPDATE SET
        answered = answered + 1,
        correct = correct + excluded.correct,
        dropped_frames = dropped_frames + excluded.dropped_frames;
END;

CREATE TRIGGER attempts_are_final BEFORE UPDATE ON attempts BEGIN
    SELECT raise(ABORT, 'attempts are append-only');
END;

CREATE TRIGGER answers_are_final BEFORE UPDATE ON answers BEGIN
    SELECT raise(ABORT, 'answers are append-only');
END;

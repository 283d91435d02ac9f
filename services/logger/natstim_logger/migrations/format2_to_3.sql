-- Upgrades format 2 to format 3, which schema.sql describes.

CREATE TABLE fits (
    checksum BLOB NOT NULL,
    digest TEXT PRIMARY KEY,
    message BLOB NOT NULL,
    file BLOB NOT NULL
);

CREATE TABLE display_files (
    checksum BLOB NOT NULL,
    name TEXT PRIMARY KEY,
    content BLOB NOT NULL,
    restored INTEGER NOT NULL
);

CREATE TABLE erasures (fingerprint TEXT PRIMARY KEY);

-- +goose Up
-- The requests of a task, without their headers and bodies.

CREATE TABLE traffic (
    task    TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    seq     BIGINT NOT NULL,
    owner   TEXT NOT NULL,
    at      BIGINT NOT NULL,
    call_id TEXT NOT NULL,
    method  TEXT NOT NULL,
    url     TEXT NOT NULL,
    outcome TEXT NOT NULL,
    status  BIGINT NOT NULL,
    detail  TEXT NOT NULL,
    -- The names of the secrets that were added, with spaces between them.
    secrets TEXT NOT NULL,
    PRIMARY KEY (task, seq)
);

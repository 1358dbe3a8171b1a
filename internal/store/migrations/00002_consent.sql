-- +goose Up

-- A grant is for one task, for one schedule, or with neither until it is revoked.
CREATE TABLE grants (
    id       TEXT PRIMARY KEY,
    owner    TEXT NOT NULL,
    rule     TEXT NOT NULL,
    task     TEXT REFERENCES tasks (id) ON DELETE CASCADE,
    schedule TEXT NOT NULL,
    created  BIGINT NOT NULL
);
CREATE INDEX grants_by_task ON grants (task);

-- The event that opened the request, and when.
ALTER TABLE requests ADD COLUMN data TEXT NOT NULL DEFAULT '{}';
ALTER TABLE requests ADD COLUMN opened BIGINT NOT NULL DEFAULT 0;

ALTER TABLE tasks ADD COLUMN schedule TEXT NOT NULL DEFAULT '';
ALTER TABLE ledger ADD COLUMN schedule TEXT NOT NULL DEFAULT '';
CREATE INDEX ledger_by_time ON ledger (at);

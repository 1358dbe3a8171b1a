-- +goose Up
-- Times are microseconds since 1970, and money is millionths of a dollar.

CREATE TABLE tasks (
    id          TEXT PRIMARY KEY,
    owner       TEXT NOT NULL,
    goal        TEXT NOT NULL,
    status      TEXT NOT NULL,
    created     BIGINT NOT NULL,
    updated     BIGINT NOT NULL,
    seq         BIGINT NOT NULL DEFAULT 0,
    spent       BIGINT NOT NULL DEFAULT 0,
    -- The claim: the node whose activation holds the task, or ''.
    holder      TEXT NOT NULL DEFAULT '',
    epoch       BIGINT NOT NULL DEFAULT 0,
    claimed_seq BIGINT NOT NULL DEFAULT 0,
    -- Activations in a row that died without appending anything.
    deaths      BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX tasks_by_owner ON tasks (owner, created);
CREATE INDEX tasks_by_status ON tasks (status);

CREATE TABLE events (
    task    TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    seq     BIGINT NOT NULL,
    owner   TEXT NOT NULL,
    at      BIGINT NOT NULL,
    agent   TEXT NOT NULL,
    type    TEXT NOT NULL,
    version BIGINT NOT NULL,
    data    TEXT NOT NULL,
    PRIMARY KEY (task, seq)
);

-- Events that wait for an activation to append them.
CREATE TABLE inbox (
    task    TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    seq     BIGINT NOT NULL,
    owner   TEXT NOT NULL,
    at      BIGINT NOT NULL,
    agent   TEXT NOT NULL,
    type    TEXT NOT NULL,
    version BIGINT NOT NULL,
    data    TEXT NOT NULL,
    PRIMARY KEY (task, seq)
);

CREATE TABLE requests (
    id      TEXT PRIMARY KEY,
    owner   TEXT NOT NULL,
    task    TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    kind    TEXT NOT NULL,
    settled BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX requests_by_task ON requests (task);

CREATE TABLE timers (
    kind  TEXT NOT NULL,
    key   TEXT NOT NULL,
    owner TEXT NOT NULL,
    due   BIGINT NOT NULL,
    PRIMARY KEY (kind, key)
);
CREATE INDEX timers_by_due ON timers (due);

-- Spending outlives the task. An entry holds its worst case until it is settled.
CREATE TABLE ledger (
    task    TEXT NOT NULL,
    id      TEXT NOT NULL,
    owner   TEXT NOT NULL,
    at      BIGINT NOT NULL,
    payee   TEXT NOT NULL,
    amount  BIGINT NOT NULL,
    settled BOOLEAN NOT NULL,
    PRIMARY KEY (task, id)
);

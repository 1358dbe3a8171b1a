-- +goose Up

CREATE TABLE schedules (
    id          TEXT PRIMARY KEY,
    owner       TEXT NOT NULL,
    created     BIGINT NOT NULL,
    -- JSON: the goal, the times, what is watched and the options of each run.
    plan        TEXT NOT NULL,
    state       TEXT NOT NULL,
    -- The first slot that has had no run, or 0.
    slot        BIGINT NOT NULL,
    -- The task of the latest run, and whether its kept folder is still to be saved.
    last_task   TEXT NOT NULL DEFAULT '',
    unsaved     BOOLEAN NOT NULL DEFAULT FALSE,
    last_answer TEXT NOT NULL DEFAULT '',
    -- A watcher's last check, and its failures in a row.
    checked     BIGINT NOT NULL DEFAULT 0,
    failures    BIGINT NOT NULL DEFAULT 0,
    fault       TEXT NOT NULL DEFAULT ''
);
CREATE INDEX schedules_by_owner ON schedules (owner, created);

-- A run outlives its task, which is '' if none could be started.
CREATE TABLE schedule_runs (
    schedule TEXT NOT NULL REFERENCES schedules (id) ON DELETE CASCADE,
    number   BIGINT NOT NULL,
    owner    TEXT NOT NULL,
    task     TEXT NOT NULL,
    cause    TEXT NOT NULL,
    due      BIGINT NOT NULL,
    started  BIGINT NOT NULL,
    missed   BIGINT NOT NULL,
    status   TEXT NOT NULL,
    reason   TEXT NOT NULL,
    spent    BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (schedule, number)
);
CREATE INDEX schedule_runs_by_task ON schedule_runs (task);

-- What a watcher saw last, and what it had seen when a run was last done.
CREATE TABLE watches (
    schedule TEXT PRIMARY KEY REFERENCES schedules (id) ON DELETE CASCADE,
    owner    TEXT NOT NULL,
    seen     TEXT NOT NULL,
    handled  TEXT NOT NULL
);

-- Webhooks. A row stays after a call has taken it, so that it is never taken again.
CREATE TABLE hooks (
    task     TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    event    TEXT NOT NULL,
    id       TEXT NOT NULL,
    owner    TEXT NOT NULL,
    number   BIGINT NOT NULL,
    at       BIGINT NOT NULL,
    body     TEXT NOT NULL,
    taken_by TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (task, event, id)
);

-- +goose Up

-- The outbox: one row for each notification and destination.
CREATE TABLE deliveries (
    id          TEXT PRIMARY KEY,
    owner       TEXT NOT NULL,
    task        TEXT REFERENCES tasks (id) ON DELETE CASCADE,
    destination TEXT NOT NULL,
    -- The key of the timer that sends this owner's deliveries to this destination.
    lane        TEXT NOT NULL,
    kind        TEXT NOT NULL,
    title       TEXT NOT NULL,
    schedule    TEXT NOT NULL,
    series      TEXT NOT NULL,
    content     TEXT NOT NULL,
    status      TEXT NOT NULL,
    attempts    BIGINT NOT NULL DEFAULT 0,
    -- How many of its messages have arrived, where it takes several.
    parts       BIGINT NOT NULL DEFAULT 0,
    detail      TEXT NOT NULL DEFAULT '',
    created     BIGINT NOT NULL,
    updated     BIGINT NOT NULL,
    due         BIGINT NOT NULL
);
CREATE INDEX deliveries_by_owner ON deliveries (owner, created);
CREATE INDEX deliveries_by_task ON deliveries (task);
CREATE INDEX deliveries_by_lane ON deliveries (lane, status, due);

-- +goose Up

CREATE TABLE secrets (
    owner     TEXT NOT NULL,
    name      TEXT NOT NULL,
    host      TEXT NOT NULL,
    header    TEXT NOT NULL,
    variable  TEXT NOT NULL,
    ask_reads BOOLEAN NOT NULL,
    updated   BIGINT NOT NULL,
    -- The value under AES-256-GCM, in base64.
    sealed    TEXT NOT NULL,
    PRIMARY KEY (owner, name)
);

-- Which key the installation has, and where it was put. Never the key itself.
CREATE TABLE vault_key (
    id          BIGINT PRIMARY KEY CHECK (id = 1),
    fingerprint TEXT NOT NULL,
    place       TEXT NOT NULL
);

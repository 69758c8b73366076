-- Format 1. Positions number an asset's samples without ever going back, whatever its publisher's counter does.
CREATE TABLE identity (client_id TEXT NOT NULL);
INSERT INTO identity VALUES ('twin-' || lower(hex(randomblob(8))));

CREATE TABLE alarms (
    id TEXT PRIMARY KEY, asset TEXT NOT NULL, kind TEXT NOT NULL, resolved_at REAL, record BLOB NOT NULL
);
CREATE UNIQUE INDEX one_alarm_a_fault ON alarms (asset, kind) WHERE resolved_at IS NULL;
-- What happened to alarms, in any process, until the monitor has passed it on.
CREATE TABLE changes (id INTEGER PRIMARY KEY, change TEXT NOT NULL, record BLOB NOT NULL);
CREATE TABLE silences (target TEXT PRIMARY KEY, until REAL NOT NULL, set_by TEXT NOT NULL, note TEXT NOT NULL);
-- What each subscriber last heard of each open alarm.
CREATE TABLE told (
    alarm TEXT NOT NULL, subscriber TEXT NOT NULL, severity TEXT NOT NULL, told_at REAL NOT NULL,
    PRIMARY KEY (alarm, subscriber)
) WITHOUT ROWID;
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT NOT NULL, alarm TEXT, queued_at REAL NOT NULL,
    size INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE INDEX outbox_in_order ON outbox (destination, id, alarm, queued_at, size);

CREATE TABLE streams (asset TEXT PRIMARY KEY, state BLOB NOT NULL);
CREATE TABLE held (asset TEXT NOT NULL, digest INTEGER NOT NULL, frame BLOB NOT NULL, UNIQUE (asset, digest));
CREATE TABLE samples (
    asset TEXT NOT NULL, stop INTEGER NOT NULL, sent_index INTEGER NOT NULL, sent_samples INTEGER NOT NULL,
    digest INTEGER NOT NULL, time_s REAL NOT NULL, frame BLOB NOT NULL, UNIQUE (asset, stop)
);
CREATE TABLE progress (asset TEXT PRIMARY KEY, position INTEGER NOT NULL, samples INTEGER NOT NULL, time_s REAL);
-- `since` is where the baseline began to judge; with no state, the monitor starts afresh at `position`.
CREATE TABLE checkpoints (asset TEXT PRIMARY KEY, since INTEGER NOT NULL, position INTEGER NOT NULL, state BLOB);
CREATE TABLE baselines (
    id INTEGER PRIMARY KEY, asset TEXT NOT NULL, fingerprint TEXT NOT NULL, configured TEXT NOT NULL,
    set_by TEXT NOT NULL, set_at REAL NOT NULL, note TEXT NOT NULL
);
CREATE INDEX baselines_of_asset ON baselines (asset, id);
-- Telemetry files that still wait for samples.
CREATE TABLE clips (
    alarm TEXT PRIMARY KEY, asset TEXT NOT NULL, start INTEGER NOT NULL, stop INTEGER NOT NULL,
    origin_s REAL NOT NULL, written INTEGER NOT NULL
);
CREATE TABLE scores (
    asset TEXT NOT NULL, width_s INTEGER NOT NULL, time_s INTEGER NOT NULL, score REAL NOT NULL,
    PRIMARY KEY (asset, width_s, time_s)
) WITHOUT ROWID;

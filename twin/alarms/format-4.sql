-- Format 4 adds trends, limits on them, and alarms that change while they are open.
-- The series that an asset's rows of `trends` hold, in order. The list only grows.
CREATE TABLE trend_series (asset TEXT PRIMARY KEY, series BLOB NOT NULL) WITHOUT ROWID;
-- The readings within one step of `width_s`, as little-endian doubles; `time_s` is that of the last.
CREATE TABLE trends (
    asset TEXT NOT NULL, width_s INTEGER NOT NULL, step INTEGER NOT NULL, time_s REAL NOT NULL,
    sums BLOB NOT NULL, UNIQUE (asset, width_s, step)
);
-- How each of an asset's limits stands.
CREATE TABLE limits (asset TEXT PRIMARY KEY, state BLOB NOT NULL) WITHOUT ROWID;
-- What the alarm amounted to when the subscriber last heard of it.
ALTER TABLE told ADD COLUMN gist TEXT;

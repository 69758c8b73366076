-- Format 2 adds fatigue. Retention leaves it alone.
-- The assets whose present baseline counts fatigue.
CREATE TABLE airframes (asset TEXT PRIMARY KEY) WITHOUT ROWID;
-- Each flight as it last stood. `damage` holds the draws of Miner's sum, as little-endian doubles.
-- `replaced` is the baseline with which the part that flew it was replaced.
CREATE TABLE flights (
    asset TEXT NOT NULL, start INTEGER NOT NULL, stop INTEGER NOT NULL, start_s REAL NOT NULL,
    state TEXT NOT NULL, rate_hz REAL NOT NULL, wear_key TEXT NOT NULL, peak_stress_pa REAL NOT NULL,
    outside_samples INTEGER NOT NULL, missing_samples INTEGER NOT NULL, replaced INTEGER, damage BLOB NOT NULL,
    UNIQUE (asset, start)
);

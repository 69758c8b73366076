-- Format 5 keeps the samples themselves in the files of `samples/`, and only their index here.
-- The monitor empties `former_samples` into those files when it starts.
ALTER TABLE samples RENAME TO former_samples;
-- A file holds `size` bytes, of which frames that are still kept take up `live`.
CREATE TABLE segments (id INTEGER PRIMARY KEY, size INTEGER NOT NULL, live INTEGER NOT NULL);
CREATE TABLE samples (
    asset TEXT NOT NULL, stop INTEGER NOT NULL, start INTEGER NOT NULL, sent_index INTEGER NOT NULL,
    sent_samples INTEGER NOT NULL, digest INTEGER NOT NULL, time_s REAL NOT NULL,
    segment INTEGER NOT NULL, offset INTEGER NOT NULL, size INTEGER NOT NULL, PRIMARY KEY (asset, stop)
) WITHOUT ROWID;
CREATE TRIGGER samples_dropped AFTER DELETE ON samples
BEGIN UPDATE segments SET live = live - old.size WHERE id = old.segment; END;
-- The health score at `position`, if there was one.
ALTER TABLE progress ADD COLUMN score REAL;
-- The readings up to this position are in `trends`. A restart adds later ones as it feeds their samples again.
ALTER TABLE progress ADD COLUMN trended INTEGER NOT NULL DEFAULT 0;
UPDATE progress SET trended = position;

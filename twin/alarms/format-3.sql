-- Format 3 adds other payloads, fleets on a wildcard, and folders.
-- What an asset's decoder has learned, and the samples that wait in it.
CREATE TABLE decoders (asset TEXT PRIMARY KEY, state BLOB);
-- The assets of fleets, with the topic on which each was first heard.
CREATE TABLE heard (asset TEXT PRIMARY KEY, topic TEXT NOT NULL);
-- Every filter that the broker's session may remember.
CREATE TABLE subscribed (filter TEXT PRIMARY KEY) WITHOUT ROWID;
-- How far each file of a followed folder has been read.
CREATE TABLE files (
    asset TEXT NOT NULL, number INTEGER NOT NULL, state BLOB NOT NULL, PRIMARY KEY (asset, number)
) WITHOUT ROWID;

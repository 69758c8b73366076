-- One vehicle's part of a file. Files are known by the digest of their bytes.
CREATE TABLE logs (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL,
    place INTEGER NOT NULL,
    file TEXT NOT NULL,
    added_s REAL NOT NULL,
    airframe TEXT NOT NULL,
    basis INTEGER NOT NULL,
    serial TEXT NOT NULL,
    contents BLOB NOT NULL,
    UNIQUE (digest, place)
);
-- One flight in one log. Sightings of the same flight share `flight`.
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY,
    log INTEGER NOT NULL REFERENCES logs,
    number INTEGER NOT NULL,
    flight INTEGER NOT NULL,
    start_s REAL,
    seconds REAL NOT NULL,
    first_second INTEGER NOT NULL,
    wear BLOB,
    print BLOB NOT NULL,
    UNIQUE (log, number)
);
CREATE INDEX sightings_by_flight ON sightings (flight)

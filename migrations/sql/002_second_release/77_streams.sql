-- Offsets are handed out under the lock on a stream's row, so they have no gaps, and commit in order.
CREATE TABLE towpath.stream (
    run_pk bigint NOT NULL,
    name   text NOT NULL,
    length bigint NOT NULL,
    bytes  bigint NOT NULL,
    PRIMARY KEY (run_pk, name)
) WITH (fillfactor = 50);

CREATE TABLE towpath.chunk (
    run_pk  bigint NOT NULL,
    number  bigint NOT NULL, -- its offset
    attempt integer NOT NULL, -- 0 if the workflow function wrote it
    size    integer NOT NULL,
    name    text NOT NULL,
    step    text NOT NULL,
    value   json, -- null if it is void
    PRIMARY KEY (run_pk, name, number)
);
-- For a fork that reuses a call. A whole label could be too long. The + 0 keeps a stream's readers to the primary key.
CREATE INDEX chunk_step ON towpath.chunk ((run_pk + 0), left(step, 600) COLLATE "C");

-- An attempt that is writing to a stream. The row is its fence, since whatever ends the attempt deletes it: see 79_watched.sql.
CREATE TABLE towpath.stream_writer (
    token   bigint PRIMARY KEY,
    run_pk  bigint NOT NULL,
    name    text NOT NULL,
    step    text NOT NULL,
    attempt integer NOT NULL,
    kind    text NOT NULL,   -- step, effect or plan
    ref     bigint NOT NULL, -- the effect or the plan; for a step, a seq that its row will follow
    item    integer NOT NULL, -- of a plan
    written bigint NOT NULL DEFAULT 0,
    whole   boolean NOT NULL DEFAULT false -- its last chunk is stored
) WITH (fillfactor = 50);
CREATE INDEX stream_writer_run ON towpath.stream_writer (run_pk, left(step, 600));
CREATE INDEX stream_writer_ref ON towpath.stream_writer (ref) WHERE kind <> 'step';

-- Names an entry of a journal for the readers of a stream. No two entries of a run get the same name.
CREATE FUNCTION towpath.step_label(generation integer, branch text, name text, occurrence integer, kind text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN generation > 1 THEN '#' || generation::text || '/' ELSE '' END
        || CASE WHEN branch <> '' THEN substr(branch, 2) || '/' ELSE '' END
        || replace(replace(replace(replace(name, '%', '%25'), '/', '%2F'), '#', '%23'), '[', '%5B')
        || CASE WHEN occurrence > 0 THEN '#' || occurrence::text ELSE '' END
        || CASE WHEN kind IN ('undo', 'write') THEN '#' || kind ELSE '' END
$$;

-- Has the readers of a run's streams look again. Package notify reads this. Like announce, it keeps out of a transaction that may be prepared.
CREATE FUNCTION towpath.tell_readers(its_run bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('max_prepared_transactions')::integer = 0 THEN
        PERFORM pg_notify(replace('towpath.news' COLLATE "C", '"', ''), 'sql s' || its_run);
    END IF;
END $$;

-- Adds one chunk, and returns the stream as it then is.
CREATE FUNCTION towpath.add_chunk(its_run bigint, its_name text, its_step text, its_attempt integer, doc text)
RETURNS towpath.stream LANGUAGE plpgsql AS $$
DECLARE
    size integer := coalesce(octet_length(doc), 0);
    grown towpath.stream;
BEGIN
    INSERT INTO towpath.stream AS s VALUES (its_run, its_name, 1, size)
    ON CONFLICT (run_pk, name) DO UPDATE SET length = s.length + 1, bytes = s.bytes + size RETURNING * INTO grown;
    INSERT INTO towpath.chunk VALUES (its_run, grown.length, its_attempt, size, its_name, its_step, doc::json);
    PERFORM towpath.tell_readers(its_run);
    RETURN grown;
END $$;

-- Ends an attempt's writing. Unless its chunks are to be kept, and all have been stored, a void one withdraws them.
CREATE FUNCTION towpath.close_writer(its_token bigint, keep boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    w towpath.stream_writer;
BEGIN
    DELETE FROM towpath.stream_writer WHERE token = its_token RETURNING * INTO w;
    IF w.written > 0 AND (keep AND w.whole) IS NOT TRUE THEN
        PERFORM towpath.add_chunk(w.run_pk, w.name, w.step, w.attempt, NULL);
    END IF;
END $$;

-- Lets an attempt write to a stream. The caller has checked that the attempt is still under way, and holds its run's lock.
CREATE FUNCTION towpath.open_writer(w towpath.stream_writer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM towpath.close_writer(token, false) FROM towpath.stream_writer
    WHERE run_pk = w.run_pk AND left(step, 600) = left(w.step, 600) AND step = w.step AND attempt <> w.attempt;
    UPDATE towpath.run SET watched = true WHERE pk = w.run_pk AND watched IS NULL;
    INSERT INTO towpath.stream VALUES (w.run_pk, w.name, 0, 0) ON CONFLICT DO NOTHING;
    INSERT INTO towpath.stream_writer SELECT w.* ON CONFLICT DO NOTHING;
END $$;

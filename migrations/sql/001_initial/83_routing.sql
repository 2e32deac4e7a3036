-- Where work from the SQL interface goes, and how workers hear of it.

CREATE FUNCTION towpath.merged_headers(first json, later json) RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    IF first IS NULL OR later IS NULL THEN
        RETURN coalesce(first, later);
    END IF;
    RETURN towpath.json_canonical(left(first::text, -1) || ',' || substr(later::text, 2));
END $$;

-- Returns a name's definition with a caller's choices laid over it. Its name is null if no worker has recorded one.
CREATE FUNCTION towpath.route(job_kind text, wanted text, queue text, priority integer, start_at timestamptz, headers jsonb)
RETURNS towpath.definition LANGUAGE plpgsql AS $$
DECLARE
    d towpath.definition;
BEGIN
    SELECT * INTO d FROM towpath.definition WHERE kind = job_kind AND name = wanted COLLATE "default";
    IF length(queue) > 64 OR queue COLLATE "C" !~ '^[a-z0-9]+(?:[_-][a-z0-9]+)*$' THEN
        PERFORM towpath.refuse('TP400', 'queue %s is not usable: use up to 64 lower-case letters and digits, joined by _ or -',
                               towpath.quoted(left(queue, 80)));
    ELSIF priority NOT BETWEEN 1 AND 4 THEN
        PERFORM towpath.refuse('TP400', 'priority %s is out of range: use 1 (first) to 4 (last)', priority::text);
    ELSIF start_at < '0001-01-01 00:00Z' OR start_at >= '10000-01-01 00:00Z' THEN
        PERFORM towpath.refuse('TP400', 'start_at is %s: use a time in the years 1 to 9999', start_at::text);
    ELSIF jsonb_typeof(headers) <> 'object' OR jsonb_path_exists(headers, 'strict $.* ? (@.type() != "string")', silent => true) THEN
        PERFORM towpath.refuse('TP400', 'the headers are not an object of strings: write them as %s', '{"name": "value"}');
    END IF;
    d.queue := coalesce(queue, d.queue, CASE job_kind WHEN 'towpath_run' THEN 'workflows' ELSE 'effects' END);
    d.priority := coalesce(priority, d.priority, 1);
    IF headers <> '{}' THEN
        d.headers := towpath.merged_headers(d.headers, towpath.checked_json('the headers', headers::text, d.max_payload)::json);
    END IF;
    RETURN d;
END $$;

-- Has the workers on a queue fetch when the caller commits. A transaction that notifies takes a
-- cluster-wide lock to commit, so only one at a time does so for a queue. The others' jobs are
-- found by the fetch that it causes, or by the next poll. One that has notified cannot be
-- prepared, so none does on a server that allows two-phase commit.
CREATE FUNCTION towpath.announce(queue text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('max_prepared_transactions')::integer = 0
       AND pg_try_advisory_xact_lock('towpath.definition'::regclass::oid::integer, hashtext(queue COLLATE "C")) THEN
        PERFORM pg_notify(replace('towpath.river_insert' COLLATE "C", '"', ''), '{"queue":"' || queue || '"}');
    END IF;
END $$;

-- Work that was added before any worker had recorded its name, with what its caller chose.
CREATE TABLE towpath.unrouted (
    kind        text NOT NULL,
    name        text NOT NULL,
    pk          bigint NOT NULL,
    queue       text,
    priority    smallint,
    run_timeout interval,
    PRIMARY KEY (kind, name, pk)
);

-- Puts wakes on the queues of their runs.
CREATE FUNCTION towpath.move_wakes(pks bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    stray record;
BEGIN
    FOR stray IN
        SELECT s.* FROM unnest(pks) AS wanted, LATERAL ( -- given a list, Postgres 18 may skip through wake_due instead
            SELECT w.pk, w.job_id, r.queue FROM towpath.wake w, LATERAL (SELECT queue FROM towpath.run WHERE pk = w.run_pk LIMIT 1) r
            WHERE w.pk = wanted AND w.queue <> r.queue FOR UPDATE OF w SKIP LOCKED) s
    LOOP
        UPDATE towpath.wake SET queue = stray.queue, job_id = towpath.add_job('towpath_run', run_pk, stray.queue, priority, due_at)
        WHERE pk = stray.pk;
        PERFORM towpath.drop_job(stray.job_id);
    END LOOP;
END $$;

-- Gives such work the settings of its definition, now that there is one, unless it has begun. Otherwise it
-- could wait for ever on a default queue to which its workers do not listen. Returns a queue for each row dealt with.
CREATE FUNCTION towpath.reroute(at_most integer) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    u record;
    old_job bigint;
    due timestamptz;
BEGIN
    FOR u IN
        SELECT w.kind, w.name, w.pk, coalesce(w.queue, d.queue) AS queue, coalesce(w.priority, d.priority) AS priority,
               nullif(coalesce(w.run_timeout, d.run_timeout), '0') AS timeout, d.headers
        FROM towpath.definition d, LATERAL (
            SELECT * FROM towpath.unrouted WHERE kind = d.kind AND name = d.name ORDER BY pk LIMIT at_most FOR UPDATE SKIP LOCKED) w
        LIMIT at_most
    LOOP
        IF u.kind = 'towpath_run' THEN
            -- One that waits in a line has a job only for its deadline.
            SELECT job_id, CASE WHEN turn = 'waiting' THEN greatest(scheduled_at, created_at) + u.timeout ELSE due_at END INTO old_job, due
            FROM towpath.run WHERE pk = u.pk AND status = 'pending' AND started_at IS NULL FOR NO KEY UPDATE;
            IF FOUND THEN
                UPDATE towpath.run
                SET queue = u.queue, priority = u.priority, headers = towpath.merged_headers(u.headers, headers), timeout = u.timeout,
                    deadline = greatest(scheduled_at, created_at) + u.timeout, due_at = due,
                    job_id = CASE WHEN due IS NOT NULL THEN towpath.add_job(u.kind, pk, u.queue, u.priority, due) END
                WHERE pk = u.pk;
                PERFORM towpath.drop_job(old_job);
                PERFORM towpath.move_wakes(ARRAY(SELECT pk FROM towpath.wake WHERE run_pk = u.pk));
            END IF;
        ELSE
            SELECT job_id INTO old_job FROM towpath.effect
            WHERE pk = u.pk AND attempt = 0 AND (due_at IS NOT NULL OR turn = 'waiting') FOR NO KEY UPDATE;
            IF FOUND THEN
                UPDATE towpath.effect
                SET queue = u.queue, priority = u.priority, headers = towpath.merged_headers(u.headers, headers), epoch = epoch + 1,
                    job_id = CASE WHEN due_at IS NOT NULL THEN towpath.add_job(u.kind, pk, u.queue, u.priority, due_at) END
                WHERE pk = u.pk;
                PERFORM towpath.drop_job(old_job);
            END IF;
        END IF;
        DELETE FROM towpath.unrouted WHERE kind = u.kind AND name = u.name AND pk = u.pk;
        RETURN NEXT u.queue;
    END LOOP;
    -- A signal that committed after its run had moved left a wake on the old queue, which by now is among the oldest.
    PERFORM towpath.move_wakes(ARRAY(SELECT pk FROM towpath.wake ORDER BY due_at, pk LIMIT at_most));
END $$;

-- A definition's limits, as the last worker to start declared them. Null is no limit.
CREATE TABLE towpath.work_limit (
    kind    text NOT NULL,
    name    text NOT NULL,
    at_once integer,
    rate    integer,
    period  interval,
    PRIMARY KEY (kind, name)
);

-- The runs or effects that share a limit: those of one tenant, definition and key. Its members
-- name it in line_pk. Slots are never counted here but from the members' rows, so none can leak.
-- Turns are given only under this row's lock.
CREATE TABLE towpath.line (
    pk     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id     text NOT NULL UNIQUE, -- a hash of all that its members share
    kind   text NOT NULL,
    name   text NOT NULL,
    recent integer NOT NULL DEFAULT 0 -- its rows in line_start
);

-- The attempts that began within the last period.
CREATE TABLE towpath.line_start (
    line_pk    bigint NOT NULL,
    started_at timestamptz NOT NULL
);
CREATE INDEX line_start_line ON towpath.line_start (line_pk, started_at);

-- Locks a line, or reports that somebody else holds it. A batch must not wait for one busy key.
CREATE FUNCTION towpath.try_line(target bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM towpath.line WHERE pk = target FOR NO KEY UPDATE SKIP LOCKED;
    RETURN FOUND OR NOT EXISTS (SELECT FROM towpath.line WHERE pk = target);
END $$;

CREATE FUNCTION towpath.line_has(target bigint, line_kind text, wanted text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF line_kind = 'towpath_run' THEN
        RETURN EXISTS (SELECT FROM towpath.run WHERE line_pk = target AND turn = wanted AND finished_at IS NULL);
    END IF;
    RETURN EXISTS (SELECT FROM towpath.effect WHERE line_pk = target AND turn = wanted);
END $$;

-- Locks a line, notes that some attempts have just begun, and says how many turns it can give now.
-- A turn that has not been used yet counts against the rate, so attempts that were delayed cannot
-- bunch up. If only time stands in the way, opens_at is when there will be one.
CREATE FUNCTION towpath.line_room(target bigint, begun integer, OUT line_kind text, OUT room integer, OUT opens_at timestamptz)
LANGUAGE plpgsql AS $$
DECLARE
    rule record;
    taken integer;
    unused integer := 0;
    expired integer := 0;
BEGIN
    SELECT l.kind, l.recent, w.at_once, w.rate, w.period INTO rule
    FROM towpath.line l LEFT JOIN towpath.work_limit w USING (kind, name) WHERE l.pk = target FOR NO KEY UPDATE OF l;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    line_kind := rule.kind;
    IF rule.recent > 0 THEN
        DELETE FROM towpath.line_start
        WHERE line_pk = target AND started_at <= (SELECT coalesce(towpath.clock() - rule.period, 'infinity'));
        GET DIAGNOSTICS expired = ROW_COUNT;
    END IF;
    IF rule.rate IS NULL THEN
        begun := 0;
    ELSIF begun > 0 THEN
        INSERT INTO towpath.line_start SELECT target, towpath.clock() FROM generate_series(1, begun);
    END IF;
    -- Written even if it is the same, so that a session above READ COMMITTED fails rather than count from an old snapshot.
    rule.recent := rule.recent - expired + begun;
    UPDATE towpath.line SET recent = rule.recent WHERE pk = target;

    IF line_kind = 'towpath_run' THEN
        SELECT count(*) INTO taken FROM towpath.run WHERE line_pk = target AND turn = 'taken' AND finished_at IS NULL;
    ELSE
        SELECT count(*), count(*) FILTER (WHERE status <> 'running') INTO taken, unused
        FROM towpath.effect WHERE line_pk = target AND turn = 'taken';
    END IF;
    room := greatest(least(rule.at_once - taken, rule.rate - rule.recent - unused, 2147483647), 0);
    IF rule.recent >= rule.rate AND unused = 0 AND (taken >= rule.at_once) IS NOT TRUE THEN
        SELECT started_at + rule.period INTO opens_at FROM towpath.line_start
        WHERE line_pk = target ORDER BY started_at OFFSET rule.recent - rule.rate LIMIT 1;
    END IF;
END $$;

-- Gives a line's free turns to those that have waited longest, each with a job, and removes a line
-- that is no longer needed. It returns each job's queue, and the nanoseconds until it is due.
CREATE FUNCTION towpath.advance_line(target bigint, begun integer) RETURNS TABLE (job_queue text, wait bigint)
LANGUAGE plpgsql AS $$
DECLARE
    free record := towpath.line_room(target, begun);
    turns integer := CASE WHEN free.opens_at IS NULL THEN free.room ELSE 1 END;
    moment timestamptz := towpath.clock();
    due timestamptz := greatest(free.opens_at, moment);
    given integer;
BEGIN
    IF turns > 0 AND free.line_kind = 'towpath_run' THEN
        -- This waits for a locked run, since skipping it would break the order. No application locks one.
        RETURN QUERY
        WITH next AS (
            SELECT pk, job_id FROM towpath.run
            WHERE line_pk = target AND turn = 'waiting' AND finished_at IS NULL AND status || '' = 'pending' AND NOT cancelled
            ORDER BY greatest(scheduled_at, created_at), pk LIMIT turns FOR NO KEY UPDATE),
        called AS (
            UPDATE towpath.run r
            SET turn = 'taken', note = NULL, due_at = due, job_id = towpath.add_job('towpath_run', r.pk, r.queue, r.priority, due)
            FROM next WHERE r.pk = ANY (ARRAY[next.pk]) RETURNING r.queue, towpath.drop_job(next.job_id))
        SELECT queue, 0::bigint FROM called;
    ELSIF turns > 0 THEN
        RETURN QUERY
        WITH next AS (
            SELECT pk FROM towpath.effect WHERE line_pk = target AND turn = 'waiting'
            ORDER BY priority, pk LIMIT turns FOR NO KEY UPDATE SKIP LOCKED)
        UPDATE towpath.effect e
        SET epoch = epoch + 1, turn = 'taken', status = CASE WHEN due > moment THEN 'held' ELSE 'pending' END,
            note = CASE WHEN due > moment THEN note END,
            due_at = due, job_id = towpath.add_job('towpath_effect', e.pk, e.queue, e.priority, due)
        FROM next WHERE e.pk = ANY (ARRAY[next.pk]) RETURNING e.queue, (extract(epoch FROM due - moment) * 1e9)::bigint;
        GET DIAGNOSTICS given = ROW_COUNT;
        -- Any that still waits is locked, perhaps by an application. Its job brings a worker back to the line.
        IF given < turns THEN
            PERFORM towpath.add_job('towpath_effect', pk, queue, priority, moment + interval '1 s')
            FROM (SELECT pk, queue, priority FROM towpath.effect WHERE line_pk = target AND turn = 'waiting' LIMIT 1) skipped;
        END IF;
    END IF;
    DELETE FROM towpath.line WHERE pk = target AND recent = 0
        AND NOT towpath.line_has(pk, kind, 'taken') AND NOT towpath.line_has(pk, kind, 'waiting');
END $$;

-- The same for any lines. Each element stands for one member that has changed, and says whether it began an attempt.
CREATE FUNCTION towpath.advance_lines(lines bigint[], begun boolean[]) RETURNS json LANGUAGE plpgsql STRICT AS $$
BEGIN
    RETURN (
        SELECT json_agg(job) FROM (
            SELECT DISTINCT job_queue AS queue, wait
            FROM (SELECT line, count(*) FILTER (WHERE began) AS n FROM unnest(lines, begun) AS member(line, began)
                  GROUP BY line ORDER BY line) changed, towpath.advance_line(line, n::integer)) job);
END $$;

-- Takes back a turn that was given for a later time, under a rate that has changed since. It returns the line.
CREATE FUNCTION towpath.recall_turn(target bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    timed record;
BEGIN
    PERFORM FROM towpath.line WHERE pk = target FOR NO KEY UPDATE;
    FOR timed IN
        SELECT pk, job_id FROM towpath.effect
        WHERE line_pk = target AND turn = 'taken' AND status || '' = 'held' FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        UPDATE towpath.effect SET epoch = epoch + 1, turn = 'waiting', due_at = NULL, job_id = NULL WHERE pk = timed.pk;
        PERFORM towpath.drop_job(timed.job_id);
    END LOOP;
    RETURN target;
END $$;

-- Puts a run in a line: with a turn it keeps its job, and without it only a timer for its deadline.
-- One that is being cancelled stays out, since it needs its job and would never be given a turn.
-- The result is whether it joined, or null if its row is locked.
CREATE FUNCTION towpath.seat_run(member bigint, target bigint, has_turn boolean, why text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    r record;
BEGIN
    SELECT turn = 'unasked' AND status = 'pending' AND NOT cancelled AS unasked, job_id INTO r
    FROM towpath.run WHERE pk = member FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN CASE WHEN NOT EXISTS (SELECT FROM towpath.run WHERE pk = member) THEN false END;
    ELSIF r.unasked IS NOT TRUE THEN
        RETURN false;
    ELSIF has_turn THEN
        UPDATE towpath.run SET line_pk = target, turn = 'taken' WHERE pk = member;
    ELSE
        UPDATE towpath.run
        SET line_pk = target, turn = 'waiting', note = why, due_at = deadline,
            job_id = CASE WHEN deadline IS NOT NULL THEN towpath.add_job('towpath_run', pk, queue, priority, deadline) END
        WHERE pk = member;
        PERFORM towpath.drop_job(r.job_id);
    END IF;
    RETURN true;
END $$;

-- The same for an effect that is due for an attempt.
CREATE FUNCTION towpath.seat_effect(member bigint, target bigint, has_turn boolean, why text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    e record;
BEGIN
    SELECT turn IS NULL AND status IN ('pending', 'held', 'retrying') AND due_at <= towpath.clock() AS unasked, job_id INTO e
    FROM towpath.effect WHERE pk = member FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN CASE WHEN NOT EXISTS (SELECT FROM towpath.effect WHERE pk = member) THEN false END;
    ELSIF e.unasked IS NOT TRUE THEN
        RETURN false;
    ELSIF has_turn THEN
        UPDATE towpath.effect SET epoch = epoch + 1, line_pk = target, turn = 'taken' WHERE pk = member;
    ELSE
        UPDATE towpath.effect
        SET epoch = epoch + 1, line_pk = target, turn = 'waiting', status = 'held', note = why, due_at = NULL, job_id = NULL
        WHERE pk = member;
        PERFORM towpath.drop_job(e.job_id);
    END IF;
    RETURN true;
END $$;

-- Puts rows in their lines, in the order given. It waits for no lock: a row that is locked, or whose
-- line is, is deferred, and so are those behind it in that line.
CREATE FUNCTION towpath.join_lines(line_kind text, pks bigint[], ids text[], names text[], notes text[],
                                   OUT deferred bigint[], OUT jobs json) LANGUAGE plpgsql AS $$
DECLARE
    arrivals record;
    target bigint;
    room integer;
    joined boolean;
    lines bigint[];
BEGIN
    FOR arrivals IN
        SELECT id, name, note, array_agg(pk ORDER BY n) AS members
        FROM unnest(pks, ids, names, notes) WITH ORDINALITY AS arrival(pk, id, name, note, n) GROUP BY id, name, note ORDER BY id
    LOOP
        INSERT INTO towpath.line (id, kind, name)
        SELECT arrivals.id, line_kind, arrivals.name WHERE NOT EXISTS (SELECT FROM towpath.line WHERE id = arrivals.id)
        ON CONFLICT (id) DO NOTHING;
        SELECT pk INTO target FROM towpath.line WHERE id = arrivals.id FOR NO KEY UPDATE SKIP LOCKED;
        IF NOT FOUND THEN
            deferred := deferred || arrivals.members;
            CONTINUE;
        END IF;
        lines := lines || target;
        room := CASE WHEN towpath.line_has(target, line_kind, 'waiting') THEN 0 ELSE (towpath.line_room(target, 0)).room END;
        FOR i IN 1 .. cardinality(arrivals.members) LOOP
            joined := CASE line_kind WHEN 'towpath_run' THEN towpath.seat_run(arrivals.members[i], target, room > 0, arrivals.note)
                      ELSE towpath.seat_effect(arrivals.members[i], target, room > 0, arrivals.note) END;
            IF joined IS NULL THEN
                deferred := deferred || arrivals.members[i:];
                EXIT;
            END IF;
            room := room - joined::integer;
        END LOOP;
    END LOOP;
    jobs := towpath.advance_lines(lines, '{}');
END $$;

-- Who paused or resumed a queue, and why. River forgets a queue that no worker has had open for a day, pause and all.
CREATE TABLE towpath.queue_action (
    queue    text NOT NULL,
    pk       bigint GENERATED ALWAYS AS IDENTITY,
    paused   boolean NOT NULL,
    actor    text NOT NULL,
    reason   text NOT NULL,
    taken_at timestamptz NOT NULL DEFAULT towpath.clock(),
    PRIMARY KEY (queue, pk)
);

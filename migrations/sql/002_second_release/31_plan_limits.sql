-- A plan needs a turn for each attempt of a step, and waits in the same lines as runs and effects do. It asks while
-- it is running. If the turn is slow to come, its worker lets it go: it is then pending, and has no job until its turn.
--
-- A plan's row is locked before its line's. Whoever holds a line skips the plans that are locked.
-- None of this changes a plan's epoch, which is the revision of its checkpoint.
ALTER TABLE towpath.plan
    ADD COLUMN line_pk bigint,      -- the line that it last joined
    ADD COLUMN turn    text,        -- waiting or taken, while it is in that line
    ADD COLUMN turn_at timestamptz; -- since when it waits, or from when it may use its turn; null once the attempt has begun
CREATE INDEX plan_line ON towpath.plan (line_pk, turn, priority, turn_at) WHERE turn IS NOT NULL;

-- Puts a worker's running plan in its line, unless it is there already. Wait is the nanoseconds
-- until the plan may use its turn, or null if it has none. Jobs are those that advancing the line added.
CREATE FUNCTION towpath.ask_plan_turn(member bigint, worker text, line_id text, OUT wait bigint, OUT jobs json) LANGUAGE plpgsql AS $$
DECLARE
    p record;
BEGIN
    SELECT name, line_pk, turn, status = 'running' AND owner = worker AS held INTO p FROM towpath.plan WHERE pk = member FOR NO KEY UPDATE;
    IF p.held IS NOT TRUE THEN
        RETURN;
    END IF;
    IF p.turn IS NULL THEN
        -- The update changes nothing. It locks a line that exists, so that nobody removes it as empty meanwhile.
        INSERT INTO towpath.line AS l (id, kind, name) VALUES (line_id, 'towpath_plan', p.name)
        ON CONFLICT (id) DO UPDATE SET recent = l.recent RETURNING pk INTO p.line_pk;
        UPDATE towpath.plan SET line_pk = p.line_pk, turn = 'waiting', turn_at = towpath.clock() WHERE pk = member;
    END IF;
    IF p.turn IS DISTINCT FROM 'taken' THEN
        jobs := towpath.advance_lines(ARRAY[p.line_pk], '{}');
    END IF;
    SELECT extract(epoch FROM turn_at - towpath.clock()) * 1e9 INTO wait FROM towpath.plan WHERE pk = member AND turn = 'taken';
END $$;

-- Brings a plan's turn into line with the checkpoint that has just been saved, and returns the jobs that this added.
CREATE FUNCTION towpath.update_plan_turn(member bigint, in_attempt boolean, not_before timestamptz) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    p record;
    due timestamptz;
BEGIN
    SELECT name, status, queue, line_pk, turn, turn_at, due_at, job_id INTO p FROM towpath.plan WHERE pk = member;
    IF in_attempt AND p.turn_at IS NOT NULL THEN -- it has begun to use its turn
        UPDATE towpath.plan SET turn = 'taken', turn_at = NULL WHERE pk = member;
        RETURN towpath.advance_lines(ARRAY[p.line_pk], '{true}');
    ELSIF in_attempt THEN
        RETURN NULL;
    ELSIF p.turn_at IS NULL OR p.status NOT IN ('pending', 'running') OR not_before > towpath.clock() THEN -- it has used it, or cannot now
        UPDATE towpath.plan SET turn = NULL, turn_at = NULL WHERE pk = member;
        RETURN towpath.advance_lines(ARRAY[p.line_pk], '{}');
    ELSIF p.status = 'pending' AND (p.turn = 'waiting' OR p.turn_at > p.due_at) THEN -- its job would come before its turn
        due := CASE WHEN p.turn = 'taken' THEN p.turn_at END;
        UPDATE towpath.plan
        SET due_at = due, note = CASE
                WHEN EXISTS (SELECT FROM towpath.breaker WHERE line_id = (SELECT id FROM towpath.line WHERE pk = p.line_pk)) THEN towpath.breaker_note(name)
                ELSE 'waiting for its turn under the limit of ' || to_json(name)::text END,
            job_id = CASE WHEN due IS NOT NULL THEN towpath.add_job('towpath_plan', pk, queue, priority, due) END
        WHERE pk = member;
        PERFORM towpath.drop_job(p.job_id);
    END IF;
    IF due IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN json_build_array(json_build_object('queue', p.queue, 'wait', (extract(epoch FROM due - towpath.clock()) * 1e9)::bigint));
END $$;

-- Gives turns, from the time due, to the plans that have waited longest. A pending one gets a job, and a running one's worker asks again.
CREATE FUNCTION towpath.give_plan_turns(target bigint, turns integer, due timestamptz, moment timestamptz)
RETURNS TABLE (job_queue text, wait bigint) LANGUAGE plpgsql AS $$
DECLARE
    next record;
    given integer := 0;
BEGIN
    FOR next IN
        SELECT pk, status FROM towpath.plan WHERE line_pk = target AND turn = 'waiting'
        ORDER BY priority, turn_at LIMIT turns FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        given := given + 1;
        UPDATE towpath.plan SET turn = 'taken', turn_at = due WHERE pk = next.pk;
        IF next.status = 'pending' THEN
            RETURN QUERY
            UPDATE towpath.plan
            SET note = CASE WHEN due > moment THEN note END, due_at = due, job_id = towpath.add_job('towpath_plan', pk, queue, priority, due)
            WHERE pk = next.pk RETURNING queue, (extract(epoch FROM due - moment) * 1e9)::bigint;
        END IF;
    END LOOP;
    -- Any that still waits is locked. Its job brings a worker back to the line.
    IF given < turns THEN
        PERFORM towpath.add_job('towpath_plan', pk, queue, priority, moment + interval '100 ms')
        FROM (SELECT pk, queue, priority FROM towpath.plan WHERE line_pk = target AND turn = 'waiting' LIMIT 1) skipped;
    END IF;
END $$;

-- Takes back a turn that was given for a later time, under a rate that has changed since. It returns the line.
CREATE FUNCTION towpath.recall_plan_turn(target bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    timed record;
BEGIN
    PERFORM FROM towpath.line WHERE pk = target FOR NO KEY UPDATE;
    FOR timed IN
        SELECT pk, job_id FROM towpath.plan
        WHERE line_pk = target AND turn = 'taken' AND turn_at > towpath.clock() FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        -- It was first in the line, and stays so.
        UPDATE towpath.plan SET turn = 'waiting', turn_at = '-infinity', due_at = NULL, job_id = NULL WHERE pk = timed.pk;
        PERFORM towpath.drop_job(timed.job_id);
    END LOOP;
    RETURN target;
END $$;

-- These three are those of 001_initial/70_limits.sql, with branches for plans and for the breakers of 33_breakers.sql.

CREATE OR REPLACE FUNCTION towpath.line_has(target bigint, line_kind text, wanted text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF line_kind = 'towpath_run' THEN
        RETURN EXISTS (SELECT FROM towpath.run WHERE line_pk = target AND turn = wanted AND finished_at IS NULL);
    ELSIF line_kind = 'towpath_plan' THEN
        RETURN EXISTS (SELECT FROM towpath.plan WHERE line_pk = target AND turn = wanted);
    END IF;
    RETURN EXISTS (SELECT FROM towpath.effect WHERE line_pk = target AND turn = wanted);
END $$;

CREATE OR REPLACE FUNCTION towpath.line_room(target bigint, begun integer, OUT line_kind text, OUT room integer, OUT opens_at timestamptz)
LANGUAGE plpgsql AS $$
DECLARE
    rule record;
    breaker record;
    taken integer;
    unused integer := 0;
    expired integer := 0;
BEGIN
    SELECT l.id, l.kind, l.recent, w.at_once, w.rate, w.period INTO rule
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
    ELSIF line_kind = 'towpath_plan' THEN
        SELECT count(*), count(turn_at) INTO taken, unused FROM towpath.plan WHERE line_pk = target AND turn = 'taken';
    ELSE
        SELECT count(*), count(*) FILTER (WHERE status <> 'running') INTO taken, unused
        FROM towpath.effect WHERE line_pk = target AND turn = 'taken';
    END IF;
    room := greatest(least(rule.at_once - taken, rule.rate - rule.recent - unused, 2147483647), 0);
    IF rule.recent >= rule.rate AND unused = 0 AND (taken >= rule.at_once) IS NOT TRUE THEN
        SELECT started_at + rule.period INTO opens_at FROM towpath.line_start
        WHERE line_pk = target ORDER BY started_at OFFSET rule.recent - rule.rate LIMIT 1;
    END IF;

    SELECT state, allowed, retry_at INTO breaker FROM towpath.breaker WHERE line_id = rule.id;
    IF NOT FOUND THEN
        RETURN;
    ELSIF breaker.state = 'closed' THEN -- it may have held millions, which must not all get their jobs in one commit
        room := greatest(least(room, 256 - unused), 0);
    ELSIF taken >= breaker.allowed THEN
        room := 0;
        opens_at := NULL;
    ELSIF breaker.retry_at > towpath.clock() THEN
        opens_at := CASE WHEN room > 0 OR opens_at IS NOT NULL THEN greatest(opens_at, breaker.retry_at) END;
        room := 0;
    ELSE
        room := least(room, breaker.allowed - taken);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION towpath.advance_line(target bigint, begun integer) RETURNS TABLE (job_queue text, wait bigint)
LANGUAGE plpgsql AS $$
DECLARE
    free record := towpath.line_room(target, begun);
    turns integer := CASE WHEN free.opens_at IS NULL THEN free.room ELSE 1 END;
    moment timestamptz := towpath.clock();
    due timestamptz := greatest(free.opens_at, moment);
    given integer;
    after_priority smallint;
    after_pk bigint;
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
    ELSIF turns > 0 AND free.line_kind = 'towpath_plan' THEN
        RETURN QUERY SELECT * FROM towpath.give_plan_turns(target, turns, due, moment);
    ELSIF turns > 0 THEN
        SELECT * INTO after_priority, after_pk FROM towpath.next_probe(target);
        RETURN QUERY
        WITH next AS (
            SELECT pk FROM towpath.effect
            WHERE line_pk = target AND turn = 'waiting' AND (priority, pk) > (coalesce(after_priority, 0::smallint), coalesce(after_pk, 0))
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
    DELETE FROM towpath.breaker
    WHERE line_id = (SELECT id FROM towpath.line WHERE pk = target) AND state = 'closed' AND NOT towpath.line_has(target, kind, 'waiting');
    DELETE FROM towpath.line WHERE pk = target AND recent = 0
        AND NOT towpath.line_has(pk, kind, 'taken') AND NOT towpath.line_has(pk, kind, 'waiting');
END $$;

-- A circuit breaker is a limit that a failing provider puts on one line: see line_room. It has a row only from when it
-- opens until the work that it held has been let go. The row changes only under the lock of its line.
--
--   open        One call at a time, and none before retry_at. A failure puts that off, twice as far each time.
--   recovering  A call has been answered. Each further answer allows one more at once.
--   closed      New work passes it by. Its line is still being emptied.
--   forced      An operator has opened it, and no call is made until one closes it.
CREATE TABLE towpath.breaker (
    line_id        text PRIMARY KEY,
    kind           text NOT NULL,
    tenant         text NOT NULL,
    name           text NOT NULL,
    key            text NOT NULL, -- cut short if it is long
    state          text NOT NULL,
    allowed        integer NOT NULL, -- calls at once
    failed_probes  integer NOT NULL DEFAULT 0,
    probe_priority smallint NOT NULL DEFAULT 0, -- how far through its line the probes have got: see next_probe
    probe_pk       bigint NOT NULL DEFAULT 0,
    probe_until    bigint NOT NULL DEFAULT 0,
    opened_at      timestamptz NOT NULL,
    retry_at       timestamptz NOT NULL, -- a call that began before this says nothing new of the provider
    actor          text NOT NULL DEFAULT '',
    reason         text NOT NULL
);
CREATE INDEX breaker_name ON towpath.breaker (tenant, name, kind);

-- Who opened or closed a breaker, and why.
CREATE TABLE towpath.breaker_action (
    pk       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant   text NOT NULL,
    name     text NOT NULL,
    key      text NOT NULL,
    action   text NOT NULL,
    actor    text NOT NULL,
    reason   text NOT NULL,
    taken_at timestamptz NOT NULL DEFAULT towpath.clock()
);

ALTER TABLE towpath.work_limit ADD COLUMN keyed boolean NOT NULL DEFAULT false;

-- Locks a line, and makes it if need be. Advancing it afterwards removes it again if it is empty.
CREATE FUNCTION towpath.lock_line(its_id text, its_kind text, its_name text) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO towpath.line AS l (id, kind, name) VALUES (its_id, its_kind, its_name) ON CONFLICT (id) DO UPDATE SET recent = l.recent RETURNING pk
$$;

-- Takes back the turns in a locked line that have not been used, and gives out what its breaker now allows.
CREATE FUNCTION towpath.reset_turns(target bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    unused record;
BEGIN
    FOR unused IN
        SELECT pk, job_id FROM towpath.effect
        WHERE line_pk = target AND turn = 'taken' AND status || '' <> 'running' FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        UPDATE towpath.effect
        SET epoch = epoch + 1, turn = 'waiting', status = 'held', due_at = NULL, job_id = NULL, note = towpath.breaker_note(name)
        WHERE pk = unused.pk;
        PERFORM towpath.drop_job(unused.job_id);
    END LOOP;
    RETURN towpath.advance_lines(ARRAY[towpath.recall_plan_turn(target)], '{}');
END $$;

CREATE FUNCTION towpath.breaker_note(name text) RETURNS text LANGUAGE sql STABLE
AS $$ SELECT 'waiting for the circuit breaker of ' || to_json(name)::text || ' to close' $$;

-- Returns the place in a locked line after which its next effect is taken. Under an open breaker the members take turns as its probe,
-- so that none spends all its attempts on the outage. A round leaves out those that came after it began, or it might never end.
-- Every other probe is a recent effect that has not been tried, since the rest may be failing for reasons of their own.
CREATE FUNCTION towpath.next_probe(target bigint, OUT after_priority smallint, OUT after_pk bigint) LANGUAGE plpgsql AS $$
DECLARE
    b towpath.breaker;
BEGIN
    SELECT * INTO b FROM towpath.breaker WHERE line_id = (SELECT id FROM towpath.line WHERE pk = target) AND state = 'open';
    IF b.failed_probes % 2 = 1 THEN
        SELECT priority, pk - 1 INTO after_priority, after_pk FROM (
            SELECT priority, pk, attempt FROM towpath.effect WHERE line_pk = target AND turn = 'waiting' ORDER BY priority DESC, pk DESC LIMIT 100) recent
        WHERE attempt = 0 ORDER BY pk DESC LIMIT 1;
    END IF;
    IF b.state IS NULL OR after_pk IS NOT NULL THEN
        RETURN;
    ELSIF (SELECT pk <= b.probe_until FROM towpath.effect WHERE line_pk = target AND turn = 'waiting' AND (priority, pk) > (b.probe_priority, b.probe_pk)
           ORDER BY priority, pk LIMIT 1) THEN
        after_priority := b.probe_priority;
        after_pk := b.probe_pk;
    ELSE
        UPDATE towpath.breaker SET probe_priority = 0, probe_pk = 0, probe_until = (SELECT coalesce(max(pk), 0) FROM towpath.effect) WHERE line_id = b.line_id;
    END IF;
END $$;

-- Notes a call that was unknown or not applied. Trips says that its worker has seen several in a row. It returns the jobs that this added.
CREATE FUNCTION towpath.breaker_failure(its_id text, its_kind text, its_tenant text, its_name text, its_key text, began timestamptz,
                                        trips boolean, retry_after interval, why text, member_priority smallint, member bigint)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    target bigint := towpath.lock_line(its_id, its_kind, its_name);
    now timestamptz := towpath.clock();
    b towpath.breaker;
    probes integer;
BEGIN
    SELECT * INTO b FROM towpath.breaker WHERE line_id = its_id;
    IF b.state = 'open' AND began < b.retry_at AND retry_after > '0' AND now + retry_after > b.retry_at + interval '1 s' THEN
        UPDATE towpath.breaker SET retry_at = now + retry_after WHERE line_id = its_id;
    ELSIF b.state = 'forced' OR began < b.retry_at OR NOT (trips OR b.state IS NOT DISTINCT FROM 'open') THEN
        RETURN towpath.advance_lines(ARRAY[target], '{}');
    ELSE
        probes := CASE WHEN b.state = 'open' THEN b.failed_probes + 1 ELSE 0 END;
        IF b.state = 'open' AND b.failed_probes % 2 = 1 AND (SELECT attempt = 1 FROM towpath.effect WHERE pk = member) THEN
            member_priority := b.probe_priority; -- it went out of turn
            member := b.probe_pk;
        END IF;
        INSERT INTO towpath.breaker AS old (line_id, kind, tenant, name, key, state, allowed, opened_at, retry_at, reason)
        VALUES (its_id, its_kind, its_tenant, its_name, left(its_key, 200), 'open', 1, now,
                now + greatest(retry_after, least(interval '1 s' * 2 ^ least(probes, 6), '1 min') * (0.9 + random() / 10)), why)
        ON CONFLICT (line_id) DO UPDATE
        SET state = 'open', allowed = 1, failed_probes = probes, probe_priority = member_priority, probe_pk = member, actor = '',
            opened_at = CASE WHEN old.state = 'closed' THEN now ELSE old.opened_at END, retry_at = excluded.retry_at, reason = why;
    END IF;
    RETURN towpath.reset_turns(target);
END $$;

-- Notes a call that the provider has answered, with a success or a refusal.
CREATE FUNCTION towpath.breaker_answer(its_id text, its_kind text, its_name text, began timestamptz) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    target bigint := towpath.lock_line(its_id, its_kind, its_name);
BEGIN
    UPDATE towpath.breaker
    SET allowed = allowed + 1,
        state = CASE WHEN allowed < 255 AND towpath.line_has(target, kind, 'waiting') THEN 'recovering' ELSE 'closed' END
    WHERE line_id = its_id AND state IN ('open', 'recovering') AND began >= retry_at;
    RETURN towpath.advance_lines(ARRAY[target], '{}');
END $$;

-- Opens a breaker until it is closed, or closes it, for an operator.
CREATE FUNCTION towpath.set_breaker(its_id text, its_kind text, its_tenant text, its_name text, its_key text, opens boolean, who text, why text)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    target bigint := towpath.lock_line(its_id, its_kind, its_name);
    now timestamptz := towpath.clock();
BEGIN
    INSERT INTO towpath.breaker AS old (line_id, kind, tenant, name, key, state, allowed, opened_at, retry_at, actor, reason)
    VALUES (its_id, its_kind, its_tenant, its_name, left(its_key, 200), CASE WHEN opens THEN 'forced' ELSE 'closed' END, 0, now, now, who, why)
    ON CONFLICT (line_id) DO UPDATE SET state = excluded.state, allowed = 0, retry_at = now, actor = who, reason = why
    WHERE old.state <> excluded.state;
    RETURN towpath.reset_turns(target);
END $$;

-- An id can stand for a thing, and have one run after another. A finished run that gives its id
-- up is retired: it gets the id "ID~PK", under which it can be read until retention deletes it.
ALTER TABLE towpath.run ADD COLUMN first_id text, ADD COLUMN erased_at timestamptz;
ALTER TABLE towpath.plan ADD COLUMN erased_at timestamptz;
CREATE INDEX run_retired ON towpath.run (tenant, first_id) WHERE first_id IS NOT NULL;

-- A message that was sent with OrStart is for an id, and not for one run. Starts describes the run that it would begin, and
-- addressee is the tenant and the id, so that a duplicate is known whichever run got the first.
ALTER TABLE towpath.signal ADD COLUMN starts json, ADD COLUMN addressee text;
CREATE INDEX signal_for_successor ON towpath.signal (run_pk, pk) WHERE starts IS NOT NULL AND consumed_at IS NULL;
CREATE UNIQUE INDEX signal_dedupe_by_id ON towpath.signal (addressee, kind, name, key, dedupe) WHERE addressee IS NOT NULL AND dedupe IS NOT NULL;

-- Adds a run from its description, unless the id is taken. The input and the headers are in it as text.
CREATE FUNCTION towpath.add_run(its_tenant text, its_id text, spec json, now timestamptz) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    start_at timestamptz := spec ->> 'start_at';
    due timestamptz := greatest(start_at, now);
    span interval := nullif((spec ->> 'timeout')::bigint, 0) * interval '1 microsecond';
    r record;
BEGIN
    INSERT INTO towpath.run (tenant, id, workflow, queue, priority, input, digest, headers, labels, job_id,
                             created_at, scheduled_at, due_at, timeout, deadline)
    VALUES (its_tenant, its_id, spec ->> 'workflow', spec ->> 'queue', (spec ->> 'priority')::smallint, (spec ->> 'input')::json,
            decode(spec ->> 'digest', 'hex'), (spec ->> 'headers')::json, (spec ->> 'labels')::jsonb, towpath.next_job_id(),
            now, coalesce(start_at, now), due, span, due + span)
    ON CONFLICT (tenant, id) DO NOTHING RETURNING pk, queue, priority, job_id INTO r;
    IF FOUND THEN
        -- SQL says what its caller chose if no worker had recorded the name yet.
        IF spec ->> 'chosen' IS NOT NULL THEN
            INSERT INTO towpath.unrouted VALUES ('towpath_run', spec ->> 'workflow', r.pk, spec -> 'chosen' ->> 'queue',
                                                 (spec -> 'chosen' ->> 'priority')::smallint, (spec -> 'chosen' ->> 'timeout')::bigint * interval '1 microsecond');
        END IF;
        PERFORM towpath.add_job('towpath_run', r.pk, r.queue, r.priority, due, r.job_id);
    END IF;
    RETURN r.pk;
END $$;

-- Locks a finished run against its senders, and reports whether it still has its id. If anybody is in the way it gives up,
-- and keeps no lock, since that sender may want the advisory one next: see hold_run.
CREATE FUNCTION towpath.lock_to_retire(target bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF pg_try_advisory_xact_lock('towpath.run'::regclass::integer, target::bit(32)::integer) THEN
        PERFORM FROM towpath.run WHERE pk = target AND finished_at IS NOT NULL AND first_id IS NULL FOR UPDATE NOWAIT;
    END IF;
    RETURN FOUND;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;

-- Retires a run that the caller has locked, and adds its successor, which gets the messages that were left for one.
CREATE FUNCTION towpath.replace_run(target bigint, spec json) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    old record;
    stem text;
    suffix text := '~' || target;
    successor bigint;
BEGIN
    SELECT tenant, id INTO old FROM towpath.run WHERE pk = target;
    stem := old.id;
    LOOP
        WHILE octet_length(convert_to(stem || suffix, 'UTF8')) > 255 LOOP
            stem := left(stem, -1);
        END LOOP;
        EXIT WHEN NOT EXISTS (SELECT FROM towpath.run WHERE tenant = old.tenant AND id = stem || suffix);
        suffix := '~' || suffix;
    END LOOP;
    -- It cannot be retried, since its keys come from its id.
    UPDATE towpath.run SET id = stem || suffix, first_id = old.id, reopen = NULL WHERE pk = target;
    INSERT INTO towpath.used_run_id AS u (hash, uses) VALUES (towpath.run_id_hash(old.tenant, old.id), 1)
    ON CONFLICT (hash) DO UPDATE SET uses = u.uses + 1;
    successor := towpath.add_run(old.tenant, old.id, spec, towpath.clock());
    UPDATE towpath.signal SET run_pk = successor WHERE run_pk = target AND starts IS NOT NULL AND consumed_at IS NULL;
    RETURN successor;
END $$;

-- Starts a run under an id, unless one is live there. That is Reuse.
CREATE FUNCTION towpath.reuse_run_id(its_tenant text, its_id text, spec json, OUT run_pk bigint, OUT its_workflow text, OUT created boolean)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    ended boolean;
BEGIN
    FOR tries IN 1 .. 1000 LOOP
        SELECT pk, workflow, finished_at IS NOT NULL INTO run_pk, its_workflow, ended FROM towpath.run
        WHERE tenant = its_tenant COLLATE "default" AND id = its_id COLLATE "default";
        created := ended IS NOT FALSE;
        IF NOT created THEN
            RETURN;
        END IF;
        its_workflow := spec ->> 'workflow';
        run_pk := CASE WHEN ended IS NULL THEN towpath.add_run(its_tenant, its_id, spec, towpath.clock())
                       WHEN towpath.lock_to_retire(run_pk) THEN towpath.replace_run(run_pk, spec) END;
        IF run_pk IS NOT NULL THEN
            RETURN;
        END IF;
        PERFORM pg_sleep(least(tries - 1, 20) * 0.001);
    END LOOP;
    RAISE lock_not_available USING MESSAGE = format('run %s stays locked by another transaction', towpath.quoted(its_id));
END $$;

-- Sends a message to whichever run has an id, and starts one if none is live. That is OrStart. It refuses nothing by an error:
-- if a live run is of another workflow it names that, and stores nothing. For a duplicate it returns the first, and no queue.
--
-- A run may end while the sender's transaction is open. Its message then commits under the finished run, and its wake
-- has a worker call hand_over. The same happens if the run has ended already, and the sender cannot replace it at once.
CREATE FUNCTION towpath.post(its_tenant text, its_id text, its_kind text, its_name text, its_key text, once text, doc text, from_sql boolean, spec json,
                             OUT signal_pk bigint, OUT its_queue text, OUT other_workflow text)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    to_whom text COLLATE "default" := its_tenant || chr(9) || its_id;
    now timestamptz;
    r record;
    held boolean;
BEGIN
    FOR tries IN 1 .. 1000 LOOP
        now := towpath.clock();
        signal_pk := towpath.sent_to_id(to_whom, its_kind, its_name, its_key, once COLLATE "default");
        IF signal_pk IS NOT NULL THEN
            RETURN;
        END IF;
        SELECT pk, workflow, finished_at IS NOT NULL AS ended INTO r FROM towpath.run WHERE tenant = its_tenant COLLATE "default" AND id = its_id COLLATE "default";
        IF NOT FOUND THEN
            r.pk := towpath.add_run(its_tenant, its_id, spec, now);
            held := r.pk IS NOT NULL;
        ELSIF NOT r.ended AND r.workflow <> spec ->> 'workflow' THEN
            other_workflow := r.workflow;
            RETURN;
        ELSIF (CASE WHEN r.ended AND has_table_privilege('towpath.run'::regclass, 'UPDATE') THEN towpath.lock_to_retire(r.pk) END) THEN
            r.pk := towpath.replace_run(r.pk, spec);
            held := true;
        ELSE
            IF r.ended THEN -- so that a stream of senders cannot keep its successor from starting
                PERFORM pg_advisory_xact_lock_shared('towpath.run'::regclass::integer, r.pk::bit(32)::integer);
            END IF;
            held := EXISTS (SELECT FROM towpath.held_run WHERE pk = r.pk AND id = its_id COLLATE "default");
        END IF;
        IF held THEN
            INSERT INTO towpath.signal (run_pk, kind, name, key, dedupe, payload, sent_at, untyped, starts, addressee, shape_hash)
            VALUES (r.pk, its_kind, its_name, its_key, once, doc::json, now, from_sql, spec, to_whom,
                    (SELECT shape_hash FROM towpath.definition WHERE from_sql AND kind = 'signal' AND name = (spec ->> 'workflow') || chr(9) || its_name COLLATE "default"))
            ON CONFLICT DO NOTHING RETURNING pk INTO signal_pk;
            IF FOUND THEN
                its_queue := towpath.wake_run(r.pk, its_kind || ':' || its_name || chr(9) || its_key);
            ELSE
                signal_pk := towpath.sent_to_run(r.pk, its_kind, its_name, its_key, once COLLATE "default");
            END IF;
            RETURN;
        END IF;
        PERFORM pg_sleep(least(tries - 1, 20) * 0.001);
    END LOOP;
    RAISE lock_not_available USING MESSAGE = format('run %s stays locked by another transaction', towpath.quoted(its_id));
END $$;

-- Has a worker call hand_over, if a run that has just finished has left messages for a successor. Unlike its caller, it sees all that has committed.
CREATE FUNCTION towpath.wake_for_successor(target bigint) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT towpath.wake_run(target, 'successor') FROM towpath.signal WHERE run_pk = target AND starts IS NOT NULL AND consumed_at IS NULL LIMIT 1);
END $$;

-- Starts the successor of a finished run, if that is due, and returns its queue. It fails while a sender's transaction is open.
--
-- A run that somebody cancelled or terminated has none, unless a message was sent after that. Nor has one that read none of
-- the messages that it began with, since its successor would do the same, for ever.
CREATE FUNCTION towpath.hand_over(target bigint) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r record;
    spec json;
    stopped_at timestamptz;
    heir bigint;
    queue text;
BEGIN
    PERFORM pg_advisory_xact_lock('towpath.run'::regclass::integer, target::bit(32)::integer);
    SELECT tenant, status, created_at, finished_at, first_id INTO r FROM towpath.run WHERE pk = target FOR UPDATE NOWAIT;
    IF r.finished_at IS NULL THEN
        RETURN NULL;
    END IF;
    DELETE FROM towpath.wake WHERE run_pk = target;
    SELECT starts INTO spec FROM towpath.signal WHERE run_pk = target AND starts IS NOT NULL AND consumed_at IS NULL ORDER BY pk LIMIT 1;
    IF spec IS NOT NULL AND r.first_id IS NOT NULL THEN
        -- It was retired by a transaction whose snapshot missed these messages.
        heir := coalesce(towpath.add_run(r.tenant, r.first_id, spec, towpath.clock()), (SELECT pk FROM towpath.run WHERE tenant = r.tenant AND id = r.first_id));
        WITH moved AS (UPDATE towpath.signal SET run_pk = heir WHERE run_pk = target AND starts IS NOT NULL AND consumed_at IS NULL RETURNING kind, name, key)
        SELECT max(towpath.wake_run(heir, topic)) INTO queue FROM (SELECT DISTINCT kind || ':' || name || chr(9) || key AS topic FROM moved) topics;
        RETURN queue;
    END IF;
    SELECT min(taken_at) INTO stopped_at FROM towpath.action
    WHERE run_pk = target AND action IN ('cancel', 'terminate') AND r.status IN ('cancelled', 'terminated');
    IF spec IS NULL OR NOT EXISTS (
        SELECT FROM towpath.signal WHERE run_pk = target AND starts IS NOT NULL AND CASE
            WHEN stopped_at IS NULL THEN consumed_at IS NOT NULL OR sent_at > r.created_at
            ELSE consumed_at IS NULL AND sent_at > stopped_at END) THEN
        RETURN NULL;
    END IF;
    PERFORM towpath.replace_run(target, spec);
    RETURN spec ->> 'queue';
END $$;

-- For retention, once it has a run's lock. Unlike its caller, it sees all that has committed.
CREATE FUNCTION towpath.awaits_successor(target bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (SELECT FROM towpath.signal WHERE run_pk = target AND starts IS NOT NULL AND consumed_at IS NULL)
       AND EXISTS (SELECT FROM towpath.wake WHERE run_pk = target);
END $$;

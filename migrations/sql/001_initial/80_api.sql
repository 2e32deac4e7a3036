-- The SQL interface: the twins of StartTx, EnqueueTx, SendTx and EmitTx. They only insert.
--
-- A payload is anycompatible, so that text, json, jsonb, a bare literal and an untyped parameter all fit.
-- Their plans are cached, perhaps while the tables are empty, so the planner is left only the indexes.
-- An argument can bring its column's collation along, with which no index would serve.
-- What holds a taken id is read in a later statement, since the insert cannot see a row that it waited for.

CREATE FUNCTION towpath.start_workflow(
    workflow text, id text, input anycompatible, tenant text DEFAULT 'default', queue text DEFAULT NULL, priority integer DEFAULT NULL,
    start_at timestamptz DEFAULT NULL, headers jsonb DEFAULT NULL, run_timeout interval DEFAULT NULL) RETURNS text LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    new_name text COLLATE "default" := towpath.checked_name('the workflow''s name', workflow);
    new_id text COLLATE "default" := towpath.checked_name('the run id', CASE WHEN octet_length(id) > 0 THEN id ELSE towpath.new_id() END);
    new_tenant text COLLATE "default" := towpath.checked_name('the tenant', tenant);
    d towpath.definition := towpath.route('towpath_run', new_name, queue, priority, start_at, headers);
    doc text := towpath.checked_json('the input of run ' || towpath.quoted(new_id), input::text, d.max_payload);
    sum bytea := towpath.json_digest(doc);
    span interval := nullif(coalesce(run_timeout, d.run_timeout), '0');
    now timestamptz := towpath.clock();
    due timestamptz := greatest(start_at, now);
    r record;
BEGIN
    IF span < '0' OR span > '290 years' THEN
        PERFORM towpath.refuse('TP400', 'run_timeout is %s: use a positive time of up to 290 years, or 0 for none', span::text);
    END IF;
    INSERT INTO towpath.run (tenant, id, workflow, queue, priority, input, digest, headers, job_id,
                             created_at, scheduled_at, due_at, timeout, deadline)
    VALUES (new_tenant, new_id, new_name, d.queue, d.priority, doc::json, sum, d.headers, towpath.next_job_id(),
            now, coalesce(start_at, now), due, span, due + span)
    ON CONFLICT (tenant, id) DO NOTHING RETURNING pk, job_id INTO r;
    IF FOUND THEN
        IF d.name IS NULL THEN
            INSERT INTO towpath.unrouted VALUES ('towpath_run', new_name, r.pk, queue, priority, run_timeout);
        END IF;
        PERFORM towpath.add_job('towpath_run', r.pk, d.queue, d.priority, due, r.job_id), towpath.announce(d.queue);
        RETURN new_id;
    END IF;

    SELECT workflow, digest INTO r FROM towpath.run WHERE tenant = new_tenant AND id = new_id;
    IF NOT FOUND THEN
        PERFORM towpath.refuse('TP409', 'run %s was removed while it was being asked for again: ask once more', towpath.quoted(new_id));
    ELSIF r.workflow <> new_name THEN
        PERFORM towpath.refuse('TP409', 'run %s already exists with the workflow %s, not %s: use another id',
                               towpath.quoted(new_id), towpath.quoted(r.workflow), towpath.quoted(new_name));
    ELSIF r.digest <> sum THEN
        PERFORM towpath.refuse('TP409', 'run %s already exists with another input: use another id', towpath.quoted(new_id));
    END IF;
    RETURN new_id;
END $$;

CREATE FUNCTION towpath.enqueue_effect(
    effect text, id text, input anycompatible, tenant text DEFAULT 'default', queue text DEFAULT NULL, priority integer DEFAULT NULL,
    start_at timestamptz DEFAULT NULL, headers jsonb DEFAULT NULL) RETURNS text LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    new_name text COLLATE "default" := towpath.checked_name('the effect''s name', effect);
    new_id text COLLATE "default" := towpath.checked_name('the effect id', CASE WHEN octet_length(id) > 0 THEN id ELSE towpath.new_id() END);
    new_tenant text COLLATE "default" := towpath.checked_name('the tenant', tenant);
    d towpath.definition := towpath.route('towpath_effect', new_name, queue, priority, start_at, headers);
    doc text := towpath.checked_json('the input of effect ' || towpath.quoted(new_id), input::text, d.max_payload);
    sum bytea := towpath.json_digest(doc);
    now timestamptz := towpath.clock();
    due timestamptz := greatest(start_at, now);
    e record;
BEGIN
    INSERT INTO towpath.effect (tenant, id, name, queue, priority, input, digest, headers, job_id, created_at, due_at)
    VALUES (new_tenant, new_id, new_name, d.queue, d.priority, doc::json, sum, d.headers, towpath.next_job_id(), now, due)
    ON CONFLICT (tenant, id) DO NOTHING RETURNING pk, job_id INTO e;
    IF FOUND THEN
        IF d.name IS NULL THEN
            INSERT INTO towpath.unrouted VALUES ('towpath_effect', new_name, e.pk, queue, priority);
        END IF;
        PERFORM towpath.add_job('towpath_effect', e.pk, d.queue, d.priority, due, e.job_id), towpath.announce(d.queue);
        RETURN new_id;
    END IF;

    SELECT name, digest INTO e FROM towpath.effect WHERE tenant = new_tenant AND id = new_id;
    IF NOT FOUND THEN
        PERFORM towpath.refuse('TP409', 'effect %s was removed while it was being asked for again: ask once more', towpath.quoted(new_id));
    ELSIF e.name <> new_name THEN
        PERFORM towpath.refuse('TP409', 'effect %s already exists with the name %s, not %s: use another id',
                               towpath.quoted(new_id), towpath.quoted(e.name), towpath.quoted(new_name));
    ELSIF e.digest <> sum THEN
        PERFORM towpath.refuse('TP409', 'effect %s already exists with another input: use another id', towpath.quoted(new_id));
    END IF;
    RETURN new_id;
END $$;

-- Returns false for a duplicate, even after the run has finished.
CREATE FUNCTION towpath.send_signal(
    run_id text, signal text, value anycompatible, tenant text DEFAULT 'default',
    key text DEFAULT NULL, duplicate_key text DEFAULT NULL) RETURNS boolean LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    to_id text COLLATE "default" := towpath.checked_name('the run id', run_id);
    to_tenant text COLLATE "default" := towpath.checked_name('the tenant', tenant);
    to_name text COLLATE "default" := towpath.checked_name('the name of a signal', signal);
    to_key text COLLATE "default" := CASE WHEN key IS NULL THEN '' ELSE towpath.checked_name('the key of a signal', key) END;
    once text COLLATE "default" := CASE WHEN duplicate_key IS NOT NULL THEN towpath.checked_name('the duplicate_key', duplicate_key) END;
    label text := towpath.quoted(to_name || CASE WHEN to_key <> '' THEN '[' || to_key || ']' ELSE '' END);
    doc text;
    r record;
BEGIN
    SELECT pk, status, finished_at, (SELECT max_payload FROM towpath.definition WHERE kind = 'towpath_run' AND name = workflow)
    INTO r FROM towpath.run WHERE tenant = to_tenant AND id = to_id;
    IF NOT FOUND THEN
        PERFORM towpath.refuse('TP404', 'run %s not found in tenant %s: check the id and the tenant, '
                               'and that the transaction which started it has committed', towpath.quoted(to_id), towpath.quoted(to_tenant));
    END IF;
    doc := towpath.checked_json('the value of signal ' || label, value::text, r.max_payload);
    IF r.finished_at IS NOT NULL THEN
        IF NOT EXISTS (SELECT FROM towpath.signal WHERE run_pk = r.pk AND kind = 'signal' AND name = to_name AND key = to_key AND dedupe = once) THEN
            PERFORM towpath.refuse('TP409', 'run %s is %s, so signal %s was not sent: start a new run for it', towpath.quoted(to_id), r.status, label);
        END IF;
        RETURN false;
    END IF;
    INSERT INTO towpath.signal (run_pk, kind, name, key, dedupe, payload, sent_at)
    VALUES (r.pk, 'signal', to_name, to_key, once, doc::json, towpath.clock())
    ON CONFLICT (run_pk, kind, name, key, dedupe) WHERE dedupe IS NOT NULL DO NOTHING;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM towpath.announce(towpath.wake_run(r.pk, 'signal:' || to_name || chr(9) || to_key));
    RETURN true;
END $$;

-- Returns false if the same value had been emitted already.
CREATE FUNCTION towpath.emit_event(event text, key text, value anycompatible, tenant text DEFAULT 'default') RETURNS boolean LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    new_name text COLLATE "default" := towpath.checked_name('the name of an event', event);
    new_key text COLLATE "default" := towpath.checked_name('the key of an event', key);
    new_tenant text COLLATE "default" := towpath.checked_name('the tenant', tenant);
    label text := towpath.quoted(new_name || '[' || new_key || ']');
    doc text := towpath.checked_json('the value of event ' || label, value::text,
                                     (SELECT max(max_payload) FROM towpath.definition WHERE kind = 'towpath_run'));
    sum bytea := towpath.json_digest(doc);
    now timestamptz := towpath.clock();
    e record;
BEGIN
    INSERT INTO towpath.event (tenant, name, key, payload, digest, queue, priority, job_id, due_at, emitted_at)
    VALUES (new_tenant, new_name, new_key, doc::json, sum, 'maintenance', 1, towpath.next_job_id(), now, now)
    ON CONFLICT (tenant, name, key) DO NOTHING RETURNING pk, queue, priority, job_id INTO e;
    IF FOUND THEN
        PERFORM towpath.add_job('towpath_event', e.pk, e.queue, e.priority, now, e.job_id), towpath.announce(e.queue);
        RETURN true;
    END IF;
    IF EXISTS (SELECT FROM towpath.event WHERE tenant = new_tenant AND name = new_name AND key = new_key AND digest <> sum) THEN
        PERFORM towpath.refuse('TP409', 'event %s was already emitted with another value, and the first one stands: use another key', label);
    END IF;
    RETURN false;
END $$;

-- The work of start_workflow and enqueue_effect. 82_privileges.sql has the functions that applications call.
-- Only new work is held to its shape, so that a repeat of an old request still finds what it made.

-- Checks a new run, and returns it as add_run takes it. D is its route.
CREATE FUNCTION towpath.describe_run(workflow text, id text, input text, d towpath.definition, queue text, priority integer,
                                     start_at timestamptz, run_timeout interval, labels jsonb) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    doc text := towpath.checked_json('the input of run ' || towpath.quoted(id), input, d.max_payload);
    span interval := coalesce(run_timeout, d.run_timeout);
BEGIN
    IF span < '0' OR span > '290 years' THEN
        PERFORM towpath.refuse('TP400', 'run_timeout is %s: use a positive time of up to 290 years, or 0 for none', span::text);
    END IF;
    RETURN json_build_object(
        'workflow', workflow, 'queue', d.queue, 'priority', d.priority, 'input', doc, 'digest', encode(towpath.json_digest(doc), 'hex'),
        'headers', d.headers::text, 'labels', towpath.checked_labels(labels), 'start_at', start_at, 'timeout', (extract(epoch FROM span) * 1e6)::bigint,
        'chosen', CASE WHEN d.name IS NULL THEN
            json_build_object('queue', queue, 'priority', priority, 'timeout', (extract(epoch FROM run_timeout) * 1e6)::bigint) END);
END $$;

CREATE FUNCTION towpath.start_workflow_as_caller(
    workflow text, id text, input text, tenant text, queue text, priority integer,
    start_at timestamptz, headers jsonb, run_timeout interval, labels jsonb, reuse boolean) RETURNS text LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    new_name text COLLATE "default" := towpath.checked_name('the workflow''s name', workflow);
    new_id text COLLATE "default" := towpath.checked_name('the run id', CASE WHEN octet_length(id) > 0 THEN id ELSE towpath.new_id() END);
    new_tenant text COLLATE "default" := towpath.checked_name('the tenant', tenant);
    d towpath.definition := towpath.route('towpath_run', new_name, queue, priority, start_at, headers);
    spec json := towpath.describe_run(new_name, new_id, input, d, queue, priority, start_at, run_timeout, labels);
    is_new boolean;
    its_name text;
    sum bytea;
BEGIN
    IF reuse THEN
        SELECT created, its_workflow INTO is_new, its_name FROM towpath.reuse_run_id(new_tenant, new_id, spec);
    ELSE
        is_new := towpath.add_run(new_tenant, new_id, spec, towpath.clock()) IS NOT NULL;
    END IF;
    IF is_new THEN
        PERFORM towpath.check_shape('the input of run ' || towpath.quoted(new_id), spec ->> 'input', d.input_shape), towpath.announce(d.queue);
        RETURN new_id;
    ELSIF its_name IS NULL THEN
        SELECT workflow, digest INTO its_name, sum FROM towpath.run WHERE tenant = new_tenant AND id = new_id;
    END IF;

    IF its_name IS NULL THEN
        PERFORM towpath.refuse('TP409', 'run %s was removed while it was being asked for again: ask once more', towpath.quoted(new_id));
    ELSIF its_name <> new_name THEN
        PERFORM towpath.refuse('TP409', 'run %s already exists with the workflow %s, not %s: use another id',
                               towpath.quoted(new_id), towpath.quoted(its_name), towpath.quoted(new_name));
    ELSIF sum <> decode(spec ->> 'digest', 'hex') THEN
        PERFORM towpath.refuse('TP409', 'run %s already exists with another input: use another id', towpath.quoted(new_id));
    END IF;
    RETURN new_id;
END $$;

CREATE FUNCTION towpath.enqueue_effect_as_caller(
    effect text, id text, input text, tenant text, queue text, priority integer, start_at timestamptz, headers jsonb, labels jsonb) RETURNS text LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    new_name text COLLATE "default" := towpath.checked_name('the effect''s name', effect);
    new_id text COLLATE "default" := towpath.checked_name('the effect id', CASE WHEN octet_length(id) > 0 THEN id ELSE towpath.new_id() END);
    new_tenant text COLLATE "default" := towpath.checked_name('the tenant', tenant);
    d towpath.definition := towpath.route('towpath_effect', new_name, queue, priority, start_at, headers);
    doc text := towpath.checked_json('the input of effect ' || towpath.quoted(new_id), input, d.max_payload);
    its_labels jsonb := towpath.checked_labels(labels);
    sum bytea := towpath.json_digest(doc);
    now timestamptz := towpath.clock();
    due timestamptz := greatest(start_at, now);
    e record;
BEGIN
    INSERT INTO towpath.effect (tenant, id, name, queue, priority, input, digest, headers, labels, job_id, created_at, due_at)
    VALUES (new_tenant, new_id, new_name, d.queue, d.priority, doc::json, sum, d.headers, its_labels, towpath.next_job_id(), now, due)
    ON CONFLICT (tenant, id) DO NOTHING RETURNING pk, job_id INTO e;
    IF FOUND THEN
        PERFORM towpath.check_shape('the input of effect ' || towpath.quoted(new_id), doc, d.input_shape);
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

-- Only new work is held to its shape, so that a repeat of an old request still finds what it made.

CREATE OR REPLACE FUNCTION towpath.start_workflow(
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
        PERFORM towpath.check_shape('the input of run ' || towpath.quoted(new_id), doc, d.input_shape);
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

CREATE OR REPLACE FUNCTION towpath.enqueue_effect(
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

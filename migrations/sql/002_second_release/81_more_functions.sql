-- The work of cancel_run, send_or_start, answer_callback and read_stream. 82_privileges.sql has the functions that applications call.

-- Returns false if the run has been cancelled already.
CREATE FUNCTION towpath.cancel_run_as_caller(run_id text, tenant text, actor text, reason text) RETURNS boolean LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    to_id text COLLATE "default" := towpath.checked_name('the run id', run_id);
    to_tenant text COLLATE "default" := towpath.checked_name('the tenant', tenant);
    by_whom text := left(coalesce(actor, ''), 255);
    why text := left(coalesce(reason, ''), 4096);
    r record;
BEGIN
    SELECT pk, status, finished_at INTO r FROM towpath.run WHERE tenant = to_tenant AND id = to_id;
    IF NOT FOUND THEN
        PERFORM towpath.refuse('TP404', 'run %s not found in tenant %s: check the id and the tenant', towpath.quoted(to_id), towpath.quoted(to_tenant));
    ELSIF r.status = 'cancelled' THEN
        RETURN false;
    ELSIF r.finished_at IS NOT NULL THEN
        PERFORM towpath.refuse('TP409', 'run %s is already %s, so it cannot be cancelled', towpath.quoted(to_id), r.status);
    END IF;
    INSERT INTO towpath.action (run_pk, action, actor, reason) VALUES (r.pk, 'cancel', by_whom, why);
    PERFORM towpath.announce(towpath.wake_run(r.pk, 'cancel'));
    RETURN true;
END $$;

-- Returns false for a duplicate.
CREATE FUNCTION towpath.send_or_start_as_caller(
    run_id text, signal text, value text, workflow text, input text, tenant text, key text, duplicate_key text,
    queue text, priority integer, headers jsonb, run_timeout interval, labels jsonb) RETURNS boolean LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    to_id text COLLATE "default" := towpath.checked_name('the run id', run_id);
    to_tenant text COLLATE "default" := towpath.checked_name('the tenant', tenant);
    to_name text COLLATE "default" := towpath.checked_name('the name of a signal', signal);
    to_key text := CASE WHEN key IS NULL THEN '' ELSE towpath.checked_name('the key of a signal', key) END;
    once text := CASE WHEN duplicate_key IS NOT NULL THEN towpath.checked_name('the duplicate_key', duplicate_key) END;
    new_name text COLLATE "default" := towpath.checked_name('the workflow''s name', workflow);
    d towpath.definition := towpath.route('towpath_run', new_name, queue, priority, NULL, headers);
    what text := 'the value of signal ' || towpath.quoted(to_name);
    doc text := towpath.checked_json(what, value, d.max_payload);
    spec json := towpath.describe_run(new_name, to_id, input, d, queue, priority, NULL, run_timeout, labels);
    posted record;
BEGIN
    posted := towpath.post(to_tenant, to_id, 'signal', to_name, to_key, once, doc, true, spec);
    IF posted.other_workflow IS NOT NULL THEN
        PERFORM towpath.refuse('TP409', 'run %s already exists with the workflow %s, not %s: use another id',
                               towpath.quoted(to_id), towpath.quoted(posted.other_workflow), towpath.quoted(new_name));
    ELSIF posted.its_queue IS NULL THEN
        RETURN false;
    END IF;
    PERFORM towpath.check_shape('the input of run ' || towpath.quoted(to_id), spec ->> 'input', d.input_shape),
            towpath.check_shape(what, doc, (SELECT input_shape FROM towpath.definition WHERE kind = 'signal' AND name = new_name || chr(9) || to_name)),
            towpath.announce(posted.its_queue);
    RETURN true;
END $$;

-- Returns false if the ticket had this very answer already. No message holds the token.
CREATE FUNCTION towpath.answer_callback_as_caller(token text, value text) RETURNS boolean LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    ticket towpath.callback;
    what text;
    doc text := value;
    stored record;
BEGIN
    SELECT * INTO ticket FROM towpath.callback WHERE token_hash = sha256(convert_to(left(token, 256), 'UTF8'));
    IF NOT FOUND THEN
        PERFORM towpath.refuse('TP404', '%s', 'no callback has this token');
    END IF;
    what := 'the answer to callback ' || towpath.quoted(ticket.name);
    doc := towpath.checked_json(what, doc, (
        SELECT max_payload FROM towpath.definition WHERE kind = 'towpath_run' AND name = (SELECT workflow FROM towpath.run WHERE pk = ticket.run_pk)));
    -- Go would read it as a zero that nobody gave, such as a refusal.
    IF json_typeof(doc::json) = 'null' AND jsonb_typeof(ticket.shape -> 'type') = 'string'
       AND (ticket.shape ->> 'type' <> 'object' OR ticket.shape ? 'properties') THEN
        PERFORM towpath.refuse('TP400', '%s does not fit: it is null', what);
    END IF;
    PERFORM towpath.check_shape(what, doc, ticket.shape);
    stored := towpath.store_answer(ticket, doc, towpath.json_digest(doc));
    IF stored.outcome = 'answered' THEN
        PERFORM towpath.announce(stored.queue);
    ELSIF stored.outcome <> 'repeated' THEN
        PERFORM towpath.refuse('TP409', '%s does not count, since %s', what, CASE stored.outcome
            WHEN 'different' THEN 'another came first' WHEN 'late' THEN 'the run has stopped waiting for it' ELSE 'its run has ended' END);
    END IF;
    RETURN stored.outcome = 'answered';
END $$;

CREATE TYPE towpath.stream_chunk AS ("offset" bigint, value json, step text, attempt integer, void boolean);

CREATE FUNCTION towpath.read_stream_as_caller(run_id text, stream text, after bigint, tenant text, max_chunks integer)
RETURNS SETOF towpath.stream_chunk LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    of_id text COLLATE "default" := towpath.checked_name('the run id', run_id);
    of_tenant text COLLATE "default" := towpath.checked_name('the tenant', tenant);
    of_name text COLLATE "default" := towpath.checked_name('the name of a stream', stream);
    r record;
BEGIN
    IF (after >= 0 AND max_chunks BETWEEN 1 AND 10000) IS NOT TRUE THEN
        PERFORM towpath.refuse('TP400', '%s', 'after must be 0 or the last offset that was read, and max_chunks 1 to 10000');
    END IF;
    SELECT pk, erased_at, coalesce((SELECT length FROM towpath.stream WHERE run_pk = pk AND name = of_name), 0) AS length INTO r
    FROM towpath.run WHERE tenant = of_tenant AND id = of_id;
    IF NOT FOUND THEN
        PERFORM towpath.refuse('TP404', 'run %s not found in tenant %s: check the id and the tenant', towpath.quoted(of_id), towpath.quoted(of_tenant));
    ELSIF r.erased_at IS NOT NULL THEN
        PERFORM towpath.refuse('TP409', 'run %s was erased, and its streams with it', towpath.quoted(of_id));
    ELSIF after > r.length THEN
        PERFORM towpath.refuse('TP409', 'stream %s has no offset %s: read it again from 0', towpath.quoted(of_name), after::text);
    END IF;
    RETURN QUERY
    SELECT number, value, CASE WHEN attempt > 0 THEN step ELSE '' END, attempt, value IS NULL FROM towpath.chunk
    WHERE run_pk = r.pk AND name = of_name AND number > after ORDER BY number LIMIT max_chunks;
END $$;

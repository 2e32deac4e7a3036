-- Lets a role call the SQL interface with no right on any table. Each of its functions has three parts:
--
--   NAME            what applications call. Anybody may, since it only chooses between the other two.
--   NAME_as_owner   does the work with its owner's rights. Only roles that were granted it may call it.
--   NAME_as_caller  is the work itself, which needs SELECT and INSERT on the tables.
--
-- One SECURITY DEFINER function would not do. It could not tell who called it, and so could not admit a role
-- for its rights on the tables. It would also run the cast from a payload's type to text, which may be the
-- caller's own code, with the owner's rights.

-- Where functions go to nobody by default, whoever could call a released one gets the work that takes its place, or is like it.
DO $$
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT heir, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS holder
        FROM (VALUES ('start_workflow', 'start_workflow'), ('enqueue_effect', 'enqueue_effect'), ('start_workflow', 'send_or_start'),
                     ('send_signal', 'cancel_run'), ('send_signal', 'answer_callback'), ('send_signal', 'read_stream')) AS pair(released, heir),
             pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
        WHERE oid = ('towpath.' || released)::regproc AND grantee <> proowner
    LOOP
        EXECUTE 'GRANT EXECUTE ON FUNCTION towpath.' || given.heir || '_as_caller TO ' || given.holder;
    END LOOP;
END $$;

DROP FUNCTION towpath.start_workflow, towpath.enqueue_effect;

CREATE FUNCTION towpath.start_workflow_as_owner(
    workflow text, id text, input text, tenant text, queue text, priority integer, start_at timestamptz, headers jsonb,
    run_timeout interval, labels jsonb, reuse boolean)
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN towpath.start_workflow_as_caller(workflow, id, input, tenant, queue, priority, start_at, headers, run_timeout, labels, reuse);
END $$;

CREATE FUNCTION towpath.start_workflow(
    workflow text, id text, input anycompatible, tenant text DEFAULT 'default', queue text DEFAULT NULL, priority integer DEFAULT NULL,
    start_at timestamptz DEFAULT NULL, headers jsonb DEFAULT NULL, run_timeout interval DEFAULT NULL, labels jsonb DEFAULT NULL,
    reuse boolean DEFAULT false)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM towpath.await_durable();
    IF has_function_privilege('towpath.start_workflow_as_owner'::regproc, 'EXECUTE') THEN
        RETURN towpath.start_workflow_as_owner(workflow, id, input::text, tenant, queue, priority, start_at, headers, run_timeout, labels, reuse);
    END IF;
    RETURN towpath.start_workflow_as_caller(workflow, id, input::text, tenant, queue, priority, start_at, headers, run_timeout, labels, reuse);
END $$;

CREATE FUNCTION towpath.enqueue_effect_as_owner(
    effect text, id text, input text, tenant text, queue text, priority integer, start_at timestamptz, headers jsonb, labels jsonb)
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN towpath.enqueue_effect_as_caller(effect, id, input, tenant, queue, priority, start_at, headers, labels);
END $$;

CREATE FUNCTION towpath.enqueue_effect(
    effect text, id text, input anycompatible, tenant text DEFAULT 'default', queue text DEFAULT NULL, priority integer DEFAULT NULL,
    start_at timestamptz DEFAULT NULL, headers jsonb DEFAULT NULL, labels jsonb DEFAULT NULL)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM towpath.await_durable();
    IF has_function_privilege('towpath.enqueue_effect_as_owner'::regproc, 'EXECUTE') THEN
        RETURN towpath.enqueue_effect_as_owner(effect, id, input::text, tenant, queue, priority, start_at, headers, labels);
    END IF;
    RETURN towpath.enqueue_effect_as_caller(effect, id, input::text, tenant, queue, priority, start_at, headers, labels);
END $$;

CREATE FUNCTION towpath.send_or_start_as_owner(
    run_id text, signal text, value text, workflow text, input text, tenant text, key text, duplicate_key text, queue text,
    priority integer, headers jsonb, run_timeout interval, labels jsonb)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN towpath.send_or_start_as_caller(run_id, signal, value, workflow, input, tenant, key, duplicate_key, queue, priority, headers, run_timeout, labels);
END $$;

CREATE FUNCTION towpath.send_or_start(
    run_id text, signal text, value anycompatible, workflow text, input text, tenant text DEFAULT 'default', key text DEFAULT NULL,
    duplicate_key text DEFAULT NULL, queue text DEFAULT NULL, priority integer DEFAULT NULL, headers jsonb DEFAULT NULL,
    run_timeout interval DEFAULT NULL, labels jsonb DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM towpath.await_durable();
    IF has_function_privilege('towpath.send_or_start_as_owner'::regproc, 'EXECUTE') THEN
        RETURN towpath.send_or_start_as_owner(run_id, signal, value::text, workflow, input, tenant, key, duplicate_key, queue, priority, headers, run_timeout, labels);
    END IF;
    RETURN towpath.send_or_start_as_caller(run_id, signal, value::text, workflow, input, tenant, key, duplicate_key, queue, priority, headers, run_timeout, labels);
END $$;

-- Two arguments that are anycompatible would have to share a type.
DO $$
DECLARE
    given text;
BEGIN
    FOREACH given IN ARRAY '{json,jsonb}'::text[] LOOP
        EXECUTE format($create$
            CREATE FUNCTION towpath.send_or_start(
                run_id text, signal text, value anycompatible, workflow text, input %s, tenant text DEFAULT 'default', key text DEFAULT NULL,
                duplicate_key text DEFAULT NULL, queue text DEFAULT NULL, priority integer DEFAULT NULL, headers jsonb DEFAULT NULL,
                run_timeout interval DEFAULT NULL, labels jsonb DEFAULT NULL)
            RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS
            'BEGIN RETURN towpath.send_or_start(run_id, signal, value, workflow, input::text, tenant, key, duplicate_key, queue, priority, headers, run_timeout, labels); END'
        $create$, given);
    END LOOP;
    FOR given IN SELECT oid::regprocedure FROM pg_proc WHERE proname = 'send_or_start' AND pronamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'towpath.run'::regclass) LOOP
        EXECUTE 'GRANT EXECUTE ON FUNCTION ' || given || ' TO PUBLIC';
    END LOOP;
END $$;

CREATE FUNCTION towpath.cancel_run_as_owner(
    run_id text, tenant text, actor text, reason text)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN towpath.cancel_run_as_caller(run_id, tenant, actor, reason);
END $$;

CREATE FUNCTION towpath.cancel_run(
    run_id text, tenant text DEFAULT 'default', actor text DEFAULT NULL, reason text DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM towpath.await_durable();
    IF has_function_privilege('towpath.cancel_run_as_owner'::regproc, 'EXECUTE') THEN
        RETURN towpath.cancel_run_as_owner(run_id, tenant, actor, reason);
    END IF;
    RETURN towpath.cancel_run_as_caller(run_id, tenant, actor, reason);
END $$;

CREATE FUNCTION towpath.answer_callback_as_owner(
    token text, value text)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN towpath.answer_callback_as_caller(token, value);
END $$;

CREATE FUNCTION towpath.answer_callback(
    token text, value anycompatible)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM towpath.await_durable();
    IF has_function_privilege('towpath.answer_callback_as_owner'::regproc, 'EXECUTE') THEN
        RETURN towpath.answer_callback_as_owner(token, value::text);
    END IF;
    RETURN towpath.answer_callback_as_caller(token, value::text);
END $$;

CREATE FUNCTION towpath.read_stream_as_owner(
    run_id text, stream text, after bigint, tenant text, max_chunks integer)
RETURNS SETOF towpath.stream_chunk LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT * FROM towpath.read_stream_as_caller(run_id, stream, after, tenant, max_chunks);
END $$;

CREATE FUNCTION towpath.read_stream(
    run_id text, stream text, after bigint DEFAULT 0, tenant text DEFAULT 'default', max_chunks integer DEFAULT 1000)
RETURNS SETOF towpath.stream_chunk LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF has_function_privilege('towpath.read_stream_as_owner'::regproc, 'EXECUTE') THEN
        RETURN QUERY SELECT * FROM towpath.read_stream_as_owner(run_id, stream, after, tenant, max_chunks);
    ELSE
        RETURN QUERY SELECT * FROM towpath.read_stream_as_caller(run_id, stream, after, tenant, max_chunks);
    END IF;
END $$;

ALTER FUNCTION towpath.send_signal RENAME TO send_signal_as_caller;

CREATE FUNCTION towpath.send_signal_as_owner(
    run_id text, signal text, value text, tenant text, key text, duplicate_key text)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN towpath.send_signal_as_caller(run_id, signal, value, tenant, key, duplicate_key);
END $$;

CREATE FUNCTION towpath.send_signal(
    run_id text, signal text, value anycompatible, tenant text DEFAULT 'default', key text DEFAULT NULL, duplicate_key text DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM towpath.await_durable();
    IF has_function_privilege('towpath.send_signal_as_owner'::regproc, 'EXECUTE') THEN
        RETURN towpath.send_signal_as_owner(run_id, signal, value::text, tenant, key, duplicate_key);
    END IF;
    RETURN towpath.send_signal_as_caller(run_id, signal, value::text, tenant, key, duplicate_key);
END $$;

ALTER FUNCTION towpath.emit_event RENAME TO emit_event_as_caller;

CREATE FUNCTION towpath.emit_event_as_owner(
    event text, key text, value text, tenant text)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN towpath.emit_event_as_caller(event, key, value, tenant);
END $$;

CREATE FUNCTION towpath.emit_event(
    event text, key text, value anycompatible, tenant text DEFAULT 'default')
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM towpath.await_durable();
    IF has_function_privilege('towpath.emit_event_as_owner'::regproc, 'EXECUTE') THEN
        RETURN towpath.emit_event_as_owner(event, key, value::text, tenant);
    END IF;
    RETURN towpath.emit_event_as_caller(event, key, value::text, tenant);
END $$;

GRANT EXECUTE ON FUNCTION towpath.start_workflow, towpath.enqueue_effect, towpath.send_signal, towpath.emit_event,
    towpath.cancel_run, towpath.answer_callback, towpath.read_stream TO PUBLIC;

-- A new function goes to PUBLIC, and to whoever default privileges name. Nobody must gain these that way.
DO $$
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT oid::regprocedure AS name, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS holder
        FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
        WHERE grantee <> proowner AND oid = ANY (ARRAY[
            'towpath.start_workflow_as_owner', 'towpath.enqueue_effect_as_owner',
            'towpath.send_signal_as_owner', 'towpath.emit_event_as_owner',
            'towpath.send_or_start_as_owner', 'towpath.cancel_run_as_owner', 'towpath.answer_callback_as_owner',
            'towpath.read_stream_as_owner']::regproc[])
    LOOP
        EXECUTE format('REVOKE ALL ON FUNCTION %s FROM %s', given.name, given.holder);
    END LOOP;
END $$;

-- Where new functions go to nobody, roles that could use Towpath's helpers must not lose them. A helper runs as its caller.
DO $$
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT helper.oid::regprocedure AS name, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS holder
        FROM pg_proc helper, pg_proc clock, aclexplode(coalesce(clock.proacl, acldefault('f', clock.proowner)))
        WHERE clock.oid = 'towpath.clock'::regproc AND helper.pronamespace = clock.pronamespace
          AND grantee <> helper.proowner AND helper.proacl IS NOT NULL AND NOT helper.prosecdef AND helper.proname NOT LIKE '%_as_caller'
    LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', given.name, given.holder);
    END LOOP;
END $$;

-- Reading an effect now takes these tables too. Roles that could read one keep that power, even with no default privileges.
DO $$
DECLARE
    reader text;
BEGIN
    FOR reader IN
        SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END FROM pg_class, aclexplode(relacl)
        WHERE oid = 'towpath.effect'::regclass AND privilege_type = 'SELECT' AND grantee <> relowner
    LOOP
        EXECUTE 'GRANT SELECT ON towpath.breaker, towpath.server, towpath.server_start, towpath.break, towpath.lost_attempt, towpath.used_run_id, '
                'towpath.follower, towpath.fork, towpath.piece, towpath.stream, towpath.chunk TO ' || reader;
    END LOOP;
END $$;

-- Roles that could send to a run can label, look up and answer too.
DO $$
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS holder FROM pg_class, aclexplode(relacl)
        WHERE oid = 'towpath.signal'::regclass AND privilege_type IN ('SELECT', 'INSERT') AND grantee <> relowner
    LOOP
        EXECUTE 'GRANT ' || given.privilege_type || ' ON towpath.label, towpath.callback, towpath.callback_answer TO ' || given.holder;
    END LOOP;
END $$;

-- A role that could be a worker before can be one now, so it gets the tables and views that this transaction has made.
-- The row type shows which those are, since altering a table leaves it alone.
DO $$
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT made.typrelid::regclass AS name, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS holder
        FROM pg_class lease, aclexplode(lease.relacl), pg_type made JOIN pg_class c ON c.oid = made.typrelid
        WHERE lease.oid = 'towpath.worker_lease'::regclass AND privilege_type = 'INSERT' AND grantee <> lease.relowner
          AND made.typnamespace = lease.relnamespace AND made.xmin = pg_current_xact_id()::xid AND c.relkind IN ('r', 'v')
    LOOP
        EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s', given.name, given.holder);
    END LOOP;
END $$;

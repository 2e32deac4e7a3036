-- Lets a role call the SQL interface with no right on any table. Each of its four functions has three parts:
--
--   NAME            what applications call. Anybody may, since it only chooses between the other two.
--   NAME_as_owner   does the work with its owner's rights. Only roles that were granted it may call it.
--   NAME_as_caller  is the work itself, which needs SELECT and INSERT on the tables.
--
-- One SECURITY DEFINER function would not do. It could not tell who called it, and so could not admit a role
-- for its rights on the tables. It would also run the cast from a payload's type to text, which may be the
-- caller's own code, with the owner's rights.

ALTER FUNCTION towpath.start_workflow RENAME TO start_workflow_as_caller;

CREATE FUNCTION towpath.start_workflow_as_owner(
    workflow text, id text, input text, tenant text, queue text, priority integer, start_at timestamptz, headers jsonb, run_timeout interval)
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN towpath.start_workflow_as_caller(workflow, id, input, tenant, queue, priority, start_at, headers, run_timeout);
END $$;

CREATE FUNCTION towpath.start_workflow(
    workflow text, id text, input anycompatible, tenant text DEFAULT 'default', queue text DEFAULT NULL, priority integer DEFAULT NULL,
    start_at timestamptz DEFAULT NULL, headers jsonb DEFAULT NULL, run_timeout interval DEFAULT NULL)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM towpath.await_durable();
    IF has_function_privilege('towpath.start_workflow_as_owner'::regproc, 'EXECUTE') THEN
        RETURN towpath.start_workflow_as_owner(workflow, id, input::text, tenant, queue, priority, start_at, headers, run_timeout);
    END IF;
    RETURN towpath.start_workflow_as_caller(workflow, id, input::text, tenant, queue, priority, start_at, headers, run_timeout);
END $$;

ALTER FUNCTION towpath.enqueue_effect RENAME TO enqueue_effect_as_caller;

CREATE FUNCTION towpath.enqueue_effect_as_owner(
    effect text, id text, input text, tenant text, queue text, priority integer, start_at timestamptz, headers jsonb)
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN towpath.enqueue_effect_as_caller(effect, id, input, tenant, queue, priority, start_at, headers);
END $$;

CREATE FUNCTION towpath.enqueue_effect(
    effect text, id text, input anycompatible, tenant text DEFAULT 'default', queue text DEFAULT NULL, priority integer DEFAULT NULL,
    start_at timestamptz DEFAULT NULL, headers jsonb DEFAULT NULL)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM towpath.await_durable();
    IF has_function_privilege('towpath.enqueue_effect_as_owner'::regproc, 'EXECUTE') THEN
        RETURN towpath.enqueue_effect_as_owner(effect, id, input::text, tenant, queue, priority, start_at, headers);
    END IF;
    RETURN towpath.enqueue_effect_as_caller(effect, id, input::text, tenant, queue, priority, start_at, headers);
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

GRANT EXECUTE ON FUNCTION towpath.start_workflow, towpath.enqueue_effect, towpath.send_signal, towpath.emit_event TO PUBLIC;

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
            'towpath.send_signal_as_owner', 'towpath.emit_event_as_owner']::regproc[])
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
        EXECUTE 'GRANT SELECT ON towpath.breaker, towpath.server, towpath.server_start, towpath.break, towpath.lost_attempt, towpath.used_run_id TO ' || reader;
    END LOOP;
END $$;

-- Holds the run until the caller commits: see 80_hold_run.sql. Returns false for a duplicate, even after the run has finished.
CREATE OR REPLACE FUNCTION towpath.send_signal(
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
    topic text := 'signal:' || to_name || chr(9) || to_key;
    doc text;
    r record;
BEGIN
    SELECT h.pk, CASE WHEN h.finished_at IS NOT NULL THEN h.status WHEN topic = ANY (h.sealed) THEN 'ending' END AS refused_as,
           (SELECT max_payload FROM towpath.definition WHERE kind = 'towpath_run' AND name = workflow),
           d.input_shape, d.shape_hash
    INTO r FROM towpath.hold_run(to_tenant, to_id) h CROSS JOIN LATERAL (SELECT workflow FROM towpath.run WHERE pk = h.pk LIMIT 1) w
    LEFT JOIN towpath.definition d ON d.kind = 'signal' AND d.name = workflow || chr(9) || to_name;
    IF NOT FOUND THEN
        PERFORM towpath.refuse('TP404', 'run %s not found in tenant %s: check the id and the tenant, '
                               'and that the transaction which started it has committed', towpath.quoted(to_id), towpath.quoted(to_tenant));
    END IF;
    doc := towpath.checked_json('the value of signal ' || label, value::text, r.max_payload);
    IF r.refused_as IS NOT NULL THEN
        IF towpath.sent_to_run(r.pk, 'signal', to_name, to_key, once) IS NULL THEN
            PERFORM towpath.refuse('TP409', 'run %s is %s, so signal %s was not sent: start a new run for it', towpath.quoted(to_id), r.refused_as, label);
        END IF;
        RETURN false;
    END IF;
    INSERT INTO towpath.signal (run_pk, kind, name, key, dedupe, payload, sent_at, untyped, shape_hash)
    VALUES (r.pk, 'signal', to_name, to_key, once, doc::json, towpath.clock(), true, r.shape_hash)
    ON CONFLICT (run_pk, kind, name, key, dedupe) WHERE dedupe IS NOT NULL DO NOTHING;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM towpath.check_shape('the value of signal ' || label, doc, r.input_shape);
    PERFORM towpath.announce(towpath.wake_run(r.pk, topic));
    RETURN true;
END $$;

-- Whoever sends a run a message holds its row FOR KEY SHARE. A run that has found its mailbox empty
-- seals it only under FOR UPDATE, so either the run sees the message or the sender sees the seal.
--
-- That lock needs the right to UPDATE, which senders lack. A view takes it with its owner's rights, and yet
-- can tell who is asking. A SECURITY DEFINER function could not tell.

CREATE FUNCTION towpath.check_sender() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT pg_catalog.has_table_privilege('towpath.signal'::pg_catalog.regclass, 'INSERT') THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to send to a run', HINT = 'See "Privileges" in docs/sql.md.';
    END IF;
    RETURN true;
END $$;

-- Read it only through hold_run. A join would lock every run before it chose among them.
CREATE VIEW towpath.held_run AS
SELECT tenant, id, pk, status, finished_at, sealed FROM towpath.run WHERE towpath.check_sender() FOR KEY SHARE SKIP LOCKED;

-- Returns no row if there is no such run. Its plan is cached, perhaps while the table is empty, so it is left only the index.
CREATE FUNCTION towpath.hold_run(tenant text, id text) RETURNS TABLE (pk bigint, status text, finished_at timestamptz, sealed text[])
LANGUAGE plpgsql ROWS 1 SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    target bigint;
BEGIN
    RETURN QUERY
    SELECT r.pk, r.status, r.finished_at, r.sealed FROM towpath.held_run r
    WHERE r.tenant = hold_run.tenant COLLATE "default" AND r.id = hold_run.id COLLATE "default";
    IF FOUND THEN
        RETURN;
    END IF;
    -- Somebody may have the run FOR UPDATE. Only a seal is worth waiting for, and that takes this lock too.
    SELECT r.pk INTO target FROM towpath.run r WHERE r.tenant = hold_run.tenant COLLATE "default" AND r.id = hold_run.id COLLATE "default";
    PERFORM pg_advisory_xact_lock_shared('towpath.run'::regclass::integer, target::bit(32)::integer);
    RETURN QUERY SELECT r.pk, r.status, r.finished_at, r.sealed FROM towpath.held_run r WHERE r.pk = target;
    IF NOT FOUND THEN
        RETURN QUERY SELECT r.pk, r.status, r.finished_at, r.sealed FROM towpath.run r WHERE r.pk = target;
    END IF;
END $$;

GRANT EXECUTE ON FUNCTION towpath.check_sender, towpath.hold_run TO PUBLIC;

-- The roles that can send already keep that power, even if they have no default privileges on new tables.
DO $$
DECLARE
    sender text;
BEGIN
    FOR sender IN
        SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
        WHERE oid = 'towpath.signal'::regclass AND privilege_type = 'INSERT'
    LOOP
        EXECUTE 'GRANT SELECT ON towpath.held_run TO ' || sender;
    END LOOP;
END $$;

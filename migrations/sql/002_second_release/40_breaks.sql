-- A failover to a standby that was behind, or a restore, forgets commits. That is a break.
--
-- Whenever the database turns up on another server, or on one that has started again, calls wait and an inquiry
-- opens. Each worker writes back the attempts that it remembers and the database lacks. Then the inquiry is
-- judged, and calls go on. docs/failover.md has the rules, and 41_losses.sql what follows from a verdict.

-- One row: the server that this database was last seen on.
CREATE TABLE towpath.server (
    only_row     boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    installation uuid NOT NULL, -- survives a restore, and tells unrelated databases apart
    system_id    bigint, -- these two are null where a hosted service does not show them
    timeline     text,
    table_oid    oid NOT NULL, -- changes when a dump is restored in place
    synchronous  boolean NOT NULL,
    alive_at     timestamptz NOT NULL, -- the last sign of life that no lease shows any more
    last_break   bigint -- the latest that lost anything
);

-- One row: this start of the server has been looked at. A crash or a promotion empties the table.
CREATE UNLOGGED TABLE towpath.server_start (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    started_at timestamptz NOT NULL,
    table_oid  oid NOT NULL,
    token      bigint NOT NULL, -- random, and new with each inquiry
    calls_go   boolean NOT NULL
);

-- An inquiry. It stays, as a break, if it finds that commits were lost.
CREATE TABLE towpath.break (
    pk           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    token        bigint NOT NULL,
    cause        text NOT NULL, -- restart, crash, promotion, restore, upgrade or declared
    alive_at     timestamptz NOT NULL, -- the last sign of life that this copy of the database had
    lost_from    timestamptz NOT NULL,
    lost_until   timestamptz NOT NULL,
    kept_until   timestamptz NOT NULL, -- a row that is newer was made on the new server
    lost         boolean NOT NULL, -- the server shows that commits may be lost, or a worker misses one
    unproven     boolean NOT NULL, -- only a worker that lived through it can show that none is
    proven       boolean NOT NULL DEFAULT false, -- a worker misses one
    unwitnessed  boolean NOT NULL, -- no worker's memory can cover the lost time
    live         text[] NOT NULL, -- the workers that had a lease
    awaited      text[] NOT NULL, -- those, and any that joined in the lost time
    reported     text[] NOT NULL DEFAULT '{}',
    wait_until   timestamptz NOT NULL,
    due_back     jsonb NOT NULL DEFAULT '{}', -- by when each of the live ones should have connected again, if it is still there
    verdict      text, -- intact, recalled or doubt; null while the inquiry is open
    dismissed_at timestamptz, -- an operator has said that nothing was lost
    passed_at    timestamptz NOT NULL DEFAULT '-infinity' -- when providers were last asked about what it left unknown
);

CREATE FUNCTION towpath.system_id() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (pg_control_system()).system_identifier;
EXCEPTION WHEN insufficient_privilege OR undefined_function OR feature_not_supported THEN
    RETURN NULL;
END $$;

CREATE FUNCTION towpath.timeline() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN left(pg_walfile_name(pg_current_wal_lsn()), 8);
EXCEPTION WHEN insufficient_privilege OR undefined_function OR feature_not_supported OR object_not_in_prerequisite_state THEN
    RETURN NULL;
END $$;

-- When the last commit that a promoted server replayed was made.
CREATE FUNCTION towpath.replayed_until() RETURNS timestamptz LANGUAGE plpgsql AS $$
BEGIN
    RETURN pg_last_xact_replay_timestamp();
EXCEPTION WHEN insufficient_privilege OR undefined_function OR feature_not_supported THEN
    RETURN NULL;
END $$;

CREATE FUNCTION towpath.commits_wait_for_standby() RETURNS boolean LANGUAGE sql STABLE
AS $$ SELECT current_setting('synchronous_standby_names') <> '' AND current_setting('synchronous_commit') NOT IN ('off', 'local') $$;

-- The installation is not random, so that a backup from before this migration gets the same one when it is migrated again.
-- A copy under another name or in another cluster does not: it may be a database of its own, such as one made from a template.
INSERT INTO towpath.server (installation, system_id, timeline, table_oid, synchronous, alive_at)
SELECT left(encode(sha256(convert_to(origin, 'UTF8')), 'hex'), 32)::uuid,
       towpath.system_id(), towpath.timeline(), 'towpath.effect'::regclass, towpath.commits_wait_for_standby(), clock_timestamp()
FROM towpath.towpath_migration, pg_class c,
     concat_ws(':', towpath.system_id(), extract(epoch FROM applied_at), c.relnamespace::regnamespace, current_database()) AS origin
WHERE version = 1 AND c.oid = 'towpath.effect'::regclass;
INSERT INTO towpath.server_start (started_at, table_oid, token, calls_go)
VALUES (pg_postmaster_start_time(), 'towpath.effect'::regclass, 1, true);

ALTER TABLE towpath.worker_lease ADD COLUMN renewed_at timestamptz NOT NULL DEFAULT now();

-- The token under which calls may be made, or 0 while they must wait. A standby cannot read an unlogged table.
CREATE FUNCTION towpath.call_token() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RETURN 0;
    END IF;
    RETURN coalesce((
        SELECT token FROM towpath.server_start
        WHERE only_row AND calls_go AND started_at = pg_postmaster_start_time() AND table_oid = 'towpath.effect'::regclass), 0);
END $$;

-- The token of this start of the server, or 0 until that has been looked at.
CREATE FUNCTION towpath.server_token() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((
        SELECT token FROM towpath.server_start
        WHERE only_row AND started_at = pg_postmaster_start_time() AND table_oid = 'towpath.effect'::regclass), 0);
END $$;

-- Stops calls, and opens an inquiry. One that is open already becomes part of it. The caller has locked the server's row.
CREATE FUNCTION towpath.open_inquiry(why text, is_lost boolean, is_unproven boolean, kept timestamptz, since timestamptz DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    new_token bigint := 2 + (random() * 4e18)::bigint;
    now timestamptz := clock_timestamp();
    earlier towpath.break;
    leases record;
    alive timestamptz;
BEGIN
    SELECT coalesce(array_agg(id), '{}') AS ids, max(renewed_at) AS renewed_at, max(expires_at) AS expires_at,
           -- One try to connect may hang for a third of a lease.
           coalesce(jsonb_object_agg(id, now + (expires_at - renewed_at) * 2 / 3) FILTER (WHERE why <> 'restart'), '{}') AS due_back
    INTO leases FROM towpath.worker_lease;
    SELECT greatest(alive_at, leases.renewed_at) INTO alive FROM towpath.server;
    DELETE FROM towpath.break WHERE verdict = 'intact';
    DELETE FROM towpath.break WHERE verdict IS NULL RETURNING * INTO earlier;
    -- An upgrade's inquiry knows neither the workers nor the lost time: see 90_upgrade_inquiry.sql.
    IF earlier.cause = 'upgrade' AND NOT earlier.lost THEN
        earlier.live := leases.ids;
        earlier.lost_from := coalesce(since, earlier.lost_from);
    END IF;
    INSERT INTO towpath.break (token, cause, alive_at, lost_from, lost_until, kept_until, lost, unproven, proven, unwitnessed, live, awaited, wait_until, due_back)
    VALUES (new_token, CASE WHEN earlier.lost AND NOT is_lost THEN earlier.cause ELSE why END, alive, least(alive, since, earlier.lost_from), now,
            CASE WHEN earlier.pk IS NULL THEN kept ELSE now END, is_lost OR earlier.lost IS TRUE, is_unproven OR earlier.unproven IS TRUE,
            earlier.proven IS TRUE, since IS NOT NULL OR earlier.unwitnessed IS TRUE, coalesce(earlier.live, leases.ids),
            leases.ids || earlier.awaited, greatest(leases.expires_at, now + interval '30 s'), coalesce(earlier.due_back, '{}') || leases.due_back);
    UPDATE towpath.server
    SET system_id = towpath.system_id(), timeline = towpath.timeline(), table_oid = 'towpath.effect'::regclass,
        synchronous = towpath.commits_wait_for_standby(), alive_at = now;
    DELETE FROM towpath.server_start;
    INSERT INTO towpath.server_start (started_at, table_oid, token, calls_go)
    VALUES (pg_postmaster_start_time(), 'towpath.effect'::regclass, new_token, false);
    RETURN new_token;
END $$;

-- Opens an inquiry if this start of the server has not been looked at. It returns the present token, or 0 while a dump is being restored.
CREATE FUNCTION towpath.notice_server() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    seen towpath.server_start;
    was towpath.server;
    locked boolean;
    stale boolean;
BEGIN
    -- A second time under the lock, since another worker may have been first.
    FOREACH locked IN ARRAY '{false,true}'::boolean[] LOOP
        IF locked THEN
            -- A restore makes triggers only once all the rows are in.
            SELECT * INTO was FROM towpath.server
            WHERE EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'towpath.worker_lease'::regclass AND tgname = 'lease_notices_server') FOR UPDATE;
            IF NOT FOUND THEN
                RETURN 0;
            END IF;
        END IF;
        SELECT * INTO seen FROM towpath.server_start WHERE only_row;
        IF seen.started_at = pg_postmaster_start_time() AND seen.table_oid = 'towpath.effect'::regclass THEN
            UPDATE towpath.server SET synchronous = NOT synchronous WHERE only_row AND synchronous <> towpath.commits_wait_for_standby();
            RETURN seen.token;
        END IF;
    END LOOP;

    IF was.table_oid <> 'towpath.effect'::regclass OR was.system_id <> towpath.system_id() THEN
        RETURN towpath.open_inquiry('restore', true, false, clock_timestamp());
    ELSIF was.timeline <> towpath.timeline() THEN
        -- A synchronous standby has every commit. But so it seems after a recovery to a point in time, unless a worker knows better.
        RETURN towpath.open_inquiry('promotion', NOT was.synchronous, true, coalesce(towpath.replayed_until(), clock_timestamp()));
    END IF;
    -- A snapshot that is simply started looks like a crash, except that it is old.
    stale := greatest(was.alive_at, (SELECT max(renewed_at) FROM towpath.worker_lease)) < pg_postmaster_start_time() - interval '5 min';
    IF seen.token IS NULL THEN
        RETURN towpath.open_inquiry('crash', false, stale, pg_postmaster_start_time());
    END IF;
    RETURN towpath.open_inquiry('restart', false, stale AND was.system_id IS NULL, clock_timestamp());
END $$;

-- The leases are the evidence of who was at work, and when. So the server is looked at before any of them changes.
CREATE FUNCTION towpath.before_lease_changes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM towpath.notice_server();
    RETURN NULL;
END $$;

CREATE FUNCTION towpath.after_lease_ends() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE towpath.server SET alive_at = greatest(clock_timestamp(), OLD.renewed_at) WHERE only_row;
    RETURN NULL;
END $$;

CREATE TRIGGER lease_notices_server BEFORE INSERT OR UPDATE OR DELETE ON towpath.worker_lease
FOR EACH STATEMENT EXECUTE FUNCTION towpath.before_lease_changes();
CREATE TRIGGER lease_leaves_sign_of_life AFTER DELETE ON towpath.worker_lease
FOR EACH ROW EXECUTE FUNCTION towpath.after_lease_ends();

-- Judges the inquiry with a token, unless it must still wait for a worker, and returns its verdict. A worker
-- that reports late can make a verdict worse, but never better.
CREATE FUNCTION towpath.judge_inquiry(its_token bigint) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    b towpath.break;
    silent text[];
    witnessed boolean;
BEGIN
    PERFORM FROM towpath.server FOR UPDATE;
    SELECT * INTO b FROM towpath.break WHERE token = its_token FOR UPDATE;
    IF NOT FOUND OR b.verdict = 'doubt' THEN
        RETURN coalesce(b.verdict, 'intact');
    END IF;
    silent := ARRAY(SELECT unnest(b.awaited) EXCEPT SELECT unnest(b.reported));
    -- After a long outage every lease has run out, so their workers get a moment to come back. It is longer if silence would mean doubt.
    IF b.verdict IS NULL AND silent <> '{}' AND clock_timestamp() < b.wait_until
       AND (clock_timestamp() < b.lost_until + CASE WHEN b.lost OR b.unproven THEN interval '10 s' ELSE interval '3 s' END
            OR EXISTS (SELECT FROM jsonb_each_text(b.due_back) WHERE key = ANY (silent) AND value::timestamptz > clock_timestamp())
            OR EXISTS (SELECT FROM towpath.worker_lease WHERE id = ANY (silent) AND expires_at > clock_timestamp())) THEN
        RETURN NULL;
    END IF;
    witnessed := b.live && b.reported;
    b.verdict := CASE WHEN NOT b.lost AND (witnessed OR NOT b.unproven) THEN 'intact'
                      WHEN witnessed AND silent = '{}' AND NOT b.unwitnessed THEN 'recalled'
                      ELSE 'doubt' END;
    UPDATE towpath.break SET verdict = b.verdict WHERE pk = b.pk;
    UPDATE towpath.server SET last_break = greatest(last_break, b.pk) WHERE b.verdict <> 'intact';
    UPDATE towpath.server_start SET calls_go = true WHERE token = its_token;
    RETURN b.verdict;
END $$;

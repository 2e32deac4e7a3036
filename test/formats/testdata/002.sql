-- Takes schema "towpath" from Towpath 0 and River 0 to Towpath 2 and River 8.
-- Each migration needs a transaction of its own. Stop at the first error.

-- River migration 1 (create river migration)
BEGIN ISOLATION LEVEL READ COMMITTED;

DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'towpath') THEN
        CREATE SCHEMA "towpath";
    END IF;
END $$;

CREATE TABLE "towpath".river_migration(
  id bigserial PRIMARY KEY,
  created_at timestamptz NOT NULL DEFAULT NOW(),
  version bigint NOT NULL,
  CONSTRAINT version CHECK (version >= 1)
);

CREATE UNIQUE INDEX ON "towpath".river_migration USING btree(version);

INSERT INTO towpath.river_migration (version) VALUES (1);

COMMIT;

-- River migration 2 (initial schema)
BEGIN ISOLATION LEVEL READ COMMITTED;

CREATE TYPE "towpath".river_job_state AS ENUM(
  'available',
  'cancelled',
  'completed',
  'discarded',
  'retryable',
  'running',
  'scheduled'
);

CREATE TABLE "towpath".river_job(
  -- 8 bytes
  id bigserial PRIMARY KEY,

  -- 8 bytes (4 bytes + 2 bytes + 2 bytes)
  --
  -- `state` is kept near the top of the table for operator convenience -- when
  -- looking at jobs with `SELECT *` it'll appear first after ID. The other two
  -- fields aren't as important but are kept adjacent to `state` for alignment
  -- to get an 8-byte block.
  state "towpath".river_job_state NOT NULL DEFAULT 'available',
  attempt smallint NOT NULL DEFAULT 0,
  max_attempts smallint NOT NULL,

  -- 8 bytes each (no alignment needed)
  attempted_at timestamptz,
  created_at timestamptz NOT NULL DEFAULT NOW(),
  finalized_at timestamptz,
  scheduled_at timestamptz NOT NULL DEFAULT NOW(),

  -- 2 bytes (some wasted padding probably)
  priority smallint NOT NULL DEFAULT 1,

  -- types stored out-of-band
  args jsonb,
  attempted_by text[],
  errors jsonb[],
  kind text NOT NULL,
  metadata jsonb NOT NULL DEFAULT '{}',
  queue text NOT NULL DEFAULT 'default',
  tags varchar(255)[],

  CONSTRAINT finalized_or_finalized_at_null CHECK ((state IN ('cancelled', 'completed', 'discarded') AND finalized_at IS NOT NULL) OR finalized_at IS NULL),
  CONSTRAINT max_attempts_is_positive CHECK (max_attempts > 0),
  CONSTRAINT priority_in_range CHECK (priority >= 1 AND priority <= 4),
  CONSTRAINT queue_length CHECK (char_length(queue) > 0 AND char_length(queue) < 128),
  CONSTRAINT kind_length CHECK (char_length(kind) > 0 AND char_length(kind) < 128)
);

-- We may want to consider adding another property here after `kind` if it seems
-- like it'd be useful for something.
CREATE INDEX river_job_kind ON "towpath".river_job USING btree(kind);

CREATE INDEX river_job_state_and_finalized_at_index ON "towpath".river_job USING btree(state, finalized_at) WHERE finalized_at IS NOT NULL;

CREATE INDEX river_job_prioritized_fetching_index ON "towpath".river_job USING btree(state, queue, priority, scheduled_at, id);

CREATE INDEX river_job_args_index ON "towpath".river_job USING GIN(args);

CREATE INDEX river_job_metadata_index ON "towpath".river_job USING GIN(metadata);

CREATE OR REPLACE FUNCTION "towpath".river_job_notify()
  RETURNS TRIGGER
  AS $$
DECLARE
  payload json;
BEGIN
  IF NEW.state = 'available' THEN
    -- Notify will coalesce duplicate notifications within a transaction, so
    -- keep these payloads generalized:
    payload = json_build_object('queue', NEW.queue);
    PERFORM
      pg_notify('river_insert', payload::text);
  END IF;
  RETURN NULL;
END;
$$
LANGUAGE plpgsql;

CREATE TRIGGER river_notify
  AFTER INSERT ON "towpath".river_job
  FOR EACH ROW
  EXECUTE PROCEDURE "towpath".river_job_notify();

CREATE UNLOGGED TABLE "towpath".river_leader(
    -- 8 bytes each (no alignment needed)
    elected_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,

    -- types stored out-of-band
    leader_id text NOT NULL,
    name text PRIMARY KEY,

    CONSTRAINT name_length CHECK (char_length(name) > 0 AND char_length(name) < 128),
    CONSTRAINT leader_id_length CHECK (char_length(leader_id) > 0 AND char_length(leader_id) < 128)
);

INSERT INTO towpath.river_migration (version) VALUES (2);

COMMIT;

-- River migration 3 (river job tags non null)
BEGIN ISOLATION LEVEL READ COMMITTED;

ALTER TABLE "towpath".river_job ALTER COLUMN tags SET DEFAULT '{}';
UPDATE "towpath".river_job SET tags = '{}' WHERE tags IS NULL;
ALTER TABLE "towpath".river_job ALTER COLUMN tags SET NOT NULL;

INSERT INTO towpath.river_migration (version) VALUES (3);

COMMIT;

-- River migration 4 (pending and more)
BEGIN ISOLATION LEVEL READ COMMITTED;

-- The args column never had a NOT NULL constraint or default value at the
-- database level, though we tried to ensure one at the application level.
ALTER TABLE "towpath".river_job ALTER COLUMN args SET DEFAULT '{}';
UPDATE "towpath".river_job SET args = '{}' WHERE args IS NULL;
ALTER TABLE "towpath".river_job ALTER COLUMN args SET NOT NULL;
ALTER TABLE "towpath".river_job ALTER COLUMN args DROP DEFAULT;

-- The metadata column never had a NOT NULL constraint or default value at the
-- database level, though we tried to ensure one at the application level.
ALTER TABLE "towpath".river_job ALTER COLUMN metadata SET DEFAULT '{}';
UPDATE "towpath".river_job SET metadata = '{}' WHERE metadata IS NULL;
ALTER TABLE "towpath".river_job ALTER COLUMN metadata SET NOT NULL;

-- The 'pending' job state will be used for upcoming functionality:
ALTER TYPE "towpath".river_job_state ADD VALUE IF NOT EXISTS 'pending' AFTER 'discarded';

ALTER TABLE "towpath".river_job DROP CONSTRAINT finalized_or_finalized_at_null;
ALTER TABLE "towpath".river_job ADD CONSTRAINT finalized_or_finalized_at_null CHECK (
    (finalized_at IS NULL AND state NOT IN ('cancelled', 'completed', 'discarded')) OR
    (finalized_at IS NOT NULL AND state IN ('cancelled', 'completed', 'discarded'))
);

DROP TRIGGER river_notify ON "towpath".river_job;
DROP FUNCTION "towpath".river_job_notify;

--
-- Create table `river_queue`.
--

CREATE TABLE "towpath".river_queue (
    name text PRIMARY KEY NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    metadata jsonb NOT NULL DEFAULT '{}' ::jsonb,
    paused_at timestamptz,
    updated_at timestamptz NOT NULL
);

--
-- Alter `river_leader` to add a default value of 'default` to `name`.
--

ALTER TABLE "towpath".river_leader
    ALTER COLUMN name SET DEFAULT 'default',
    DROP CONSTRAINT name_length,
    ADD CONSTRAINT name_length CHECK (name = 'default');

INSERT INTO towpath.river_migration (version) VALUES (4);

COMMIT;

-- River migration 5 (migration unique client)
BEGIN ISOLATION LEVEL READ COMMITTED;

--
-- Rebuild the migration table so it's based on `(line, version)`.
--

DO
$body$
BEGIN
    -- Tolerate users who may be using their own migration system rather than
    -- River's. If they are, they will have skipped version 001 containing
    -- `CREATE TABLE river_migration`, so this table won't exist.
    IF (SELECT to_regclass('"towpath".river_migration') IS NOT NULL) THEN
        ALTER TABLE "towpath".river_migration
            RENAME TO river_migration_old;

        CREATE TABLE "towpath".river_migration(
            line TEXT NOT NULL,
            version bigint NOT NULL,
            created_at timestamptz NOT NULL DEFAULT NOW(),
            CONSTRAINT line_length CHECK (char_length(line) > 0 AND char_length(line) < 128),
            CONSTRAINT version_gte_1 CHECK (version >= 1),
            PRIMARY KEY (line, version)
        );

        INSERT INTO "towpath".river_migration
            (created_at, line, version)
        SELECT created_at, 'main', version
        FROM "towpath".river_migration_old;

        DROP TABLE "towpath".river_migration_old;
    END IF;
END;
$body$
LANGUAGE 'plpgsql'; 

--
-- Add `river_job.unique_key` and bring up an index on it.
--

-- These statements use `IF NOT EXISTS` to allow users with a `river_job` table
-- of non-trivial size to build the index `CONCURRENTLY` out of band of this
-- migration, then follow by completing the migration.
ALTER TABLE "towpath".river_job
    ADD COLUMN IF NOT EXISTS unique_key bytea;

CREATE UNIQUE INDEX IF NOT EXISTS river_job_kind_unique_key_idx ON "towpath".river_job (kind, unique_key) WHERE unique_key IS NOT NULL;

--
-- Create `river_client` and derivative.
--
-- This feature hasn't quite yet been implemented, but we're taking advantage of
-- the migration to add the schema early so that we can add it later without an
-- additional migration.
--

CREATE UNLOGGED TABLE "towpath".river_client (
    id text PRIMARY KEY NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    metadata jsonb NOT NULL DEFAULT '{}',
    paused_at timestamptz,
    updated_at timestamptz NOT NULL,
    CONSTRAINT name_length CHECK (char_length(id) > 0 AND char_length(id) < 128)
);

-- Differs from `river_queue` in that it tracks the queue state for a particular
-- active client.
CREATE UNLOGGED TABLE "towpath".river_client_queue (
    river_client_id text NOT NULL REFERENCES "towpath".river_client (id) ON DELETE CASCADE,
    name text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    max_workers bigint NOT NULL DEFAULT 0,
    metadata jsonb NOT NULL DEFAULT '{}',
    num_jobs_completed bigint NOT NULL DEFAULT 0,
    num_jobs_running bigint NOT NULL DEFAULT 0,
    updated_at timestamptz NOT NULL,
    PRIMARY KEY (river_client_id, name),
    CONSTRAINT name_length CHECK (char_length(name) > 0 AND char_length(name) < 128),
    CONSTRAINT num_jobs_completed_zero_or_positive CHECK (num_jobs_completed >= 0),
    CONSTRAINT num_jobs_running_zero_or_positive CHECK (num_jobs_running >= 0)
);

INSERT INTO towpath.river_migration (line, version) VALUES ('main', 5);

COMMIT;

-- River migration 6 (bulk unique)
BEGIN ISOLATION LEVEL READ COMMITTED;

CREATE OR REPLACE FUNCTION "towpath".river_job_state_in_bitmask(bitmask BIT(8), state "towpath".river_job_state)
RETURNS boolean
LANGUAGE SQL
IMMUTABLE
AS $$
    SELECT CASE state
        WHEN 'available' THEN get_bit(bitmask, 7)
        WHEN 'cancelled' THEN get_bit(bitmask, 6)
        WHEN 'completed' THEN get_bit(bitmask, 5)
        WHEN 'discarded' THEN get_bit(bitmask, 4)
        WHEN 'pending'   THEN get_bit(bitmask, 3)
        WHEN 'retryable' THEN get_bit(bitmask, 2)
        WHEN 'running'   THEN get_bit(bitmask, 1)
        WHEN 'scheduled' THEN get_bit(bitmask, 0)
        ELSE 0
    END = 1;
$$;

--
-- Add `river_job.unique_states` and bring up an index on it.
--
-- This column may exist already if users manually created the column and index
-- as instructed in the changelog so the index could be created `CONCURRENTLY`.
--
ALTER TABLE "towpath".river_job ADD COLUMN IF NOT EXISTS unique_states BIT(8);

-- This statement uses `IF NOT EXISTS` to allow users with a `river_job` table
-- of non-trivial size to build the index `CONCURRENTLY` out of band of this
-- migration, then follow by completing the migration.
CREATE UNIQUE INDEX IF NOT EXISTS river_job_unique_idx ON "towpath".river_job (unique_key)
    WHERE unique_key IS NOT NULL
      AND unique_states IS NOT NULL
      AND "towpath".river_job_state_in_bitmask(unique_states, state);

-- Remove the old unique index. Users who are actively using the unique jobs
-- feature and who wish to avoid deploy downtime may want od drop this in a
-- subsequent migration once all jobs using the old unique system have been
-- completed (i.e. no more rows with non-null unique_key and null
-- unique_states).
DROP INDEX "towpath".river_job_kind_unique_key_idx;

INSERT INTO towpath.river_migration (line, version) VALUES ('main', 6);

COMMIT;

-- River migration 7 (notification outbox sqlite jsonb and sql cleanup)
BEGIN ISOLATION LEVEL READ COMMITTED;

--
-- Notification outbox.
--

CREATE TABLE "towpath".river_notification (
    id bigserial PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (length(topic) > 0 AND length(topic) < 128)
);

CREATE INDEX river_notification_created_at_idx ON "towpath".river_notification (created_at);
CREATE INDEX river_notification_topic_id_idx ON "towpath".river_notification (topic, id);

--
-- SQLite JSONB conversion.
--
-- No-op. Postgres already stores River JSON columns as jsonb.

--
-- SQL cleanup.
--

--
-- Drop unused tables `river_client` and `river_client_queue`.
--

DROP TABLE "towpath".river_client_queue;
DROP TABLE "towpath".river_client;

--
-- Adds `DEFAULT 25` to `river_job.max_attempts`.
--

ALTER TABLE "towpath".river_job
    ALTER COLUMN max_attempts SET DEFAULT 25;

--
-- Changes `river_queue.updated_at` to have a default of `CURRENT_TIMESTAMP`.
--

ALTER TABLE "towpath".river_queue
    ALTER COLUMN updated_at SET DEFAULT CURRENT_TIMESTAMP;

INSERT INTO towpath.river_migration (line, version) VALUES ('main', 7);

COMMIT;

-- River migration 8 (job id autoincrement)
BEGIN ISOLATION LEVEL READ COMMITTED;

-- No-op. Postgres sequences already prevent automatically generated job IDs
-- from being reused.
SELECT 1;

INSERT INTO towpath.river_migration (line, version) VALUES ('main', 8);

COMMIT;

-- Towpath migration 1 (initial)
BEGIN ISOLATION LEVEL READ COMMITTED;

CREATE TABLE towpath.towpath_migration (
    version    integer PRIMARY KEY CHECK (version >= 1),
    name       text NOT NULL,
    compatible boolean NOT NULL, -- builds that predate this version keep working
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- The tables are private. The views are the stable way to read them.
--
-- There is no foreign key anywhere: one would make an application's insert lock a row that
-- workers lock and delete. Payloads are json, since jsonb rejects \u0000 and rewrites numbers.
-- A row that needs a job has job_id and due_at set, which is what the sweep looks for.

-- How far the clock is ahead of the server's. Only the test kit replaces this function.
CREATE FUNCTION towpath.clock_skip() RETURNS interval LANGUAGE sql STABLE
AS $$ SELECT interval '0' $$;

CREATE FUNCTION towpath.clock() RETURNS timestamptz LANGUAGE sql
AS $$ SELECT clock_timestamp() + towpath.clock_skip() $$;

CREATE TABLE towpath.lease (
    id         text PRIMARY KEY, -- the worker's River client id
    handles    text[] NOT NULL,  -- kind:name of each definition that it handles
    started_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);

-- The advisory lock that a lease holds. A missing lock means death only if the server has not
-- dropped it since: crash recovery empties this table, and a restart changes server_start.
CREATE UNLOGGED TABLE towpath.lease_lock (
    id           text PRIMARY KEY,
    lock         bigint NOT NULL,
    server_start timestamptz NOT NULL
);

-- What workers have handled, for callers that know a name but not its Go definition.
CREATE TABLE towpath.definition (
    kind        text NOT NULL,
    name        text NOT NULL,
    queue       text NOT NULL,
    compensates boolean NOT NULL,
    priority    smallint NOT NULL DEFAULT 1,
    headers     json,
    run_timeout interval,
    max_payload integer,
    PRIMARY KEY (kind, name)
);

CREATE TABLE towpath.run (
    pk           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant       text NOT NULL,
    id           text NOT NULL,
    workflow     text NOT NULL,
    status       text NOT NULL DEFAULT 'pending',
    queue        text NOT NULL,
    priority     smallint NOT NULL,
    input        json NOT NULL,
    digest       bytea NOT NULL, -- of the first generation's input
    headers      json,
    output       json,
    error        json,
    note         text,
    generation   integer NOT NULL DEFAULT 1,
    journal_from bigint NOT NULL DEFAULT 0, -- this generation's entries have a higher seq
    parent_pk    bigint,
    schedule_id  text, -- of the schedule whose tick it is; see 60_schedules.sql
    detached     boolean NOT NULL DEFAULT false,
    cancelled    boolean NOT NULL DEFAULT false,
    epoch        bigint NOT NULL DEFAULT 0,
    owner        text,
    woken        text[] NOT NULL DEFAULT '{}', -- topics that arrived while it was owned
    woken_seen   bigint NOT NULL DEFAULT 0,    -- how many before those its owner has dealt with
    job_id       bigint,
    due_at       timestamptz,
    crashes      smallint NOT NULL DEFAULT 0, -- in a row, with the journal standing at crash_seq
    crash_seq    bigint NOT NULL DEFAULT 0,
    reopen       bigint[], -- journal rows that a retry reopens; null once it has compensated
    line_pk      bigint,                 -- see 70_limits.sql
    turn         text DEFAULT 'unasked', -- then waiting or taken; null once it has begun under no limit
    timeout      interval,
    deadline     timestamptz,
    created_at   timestamptz NOT NULL,
    scheduled_at timestamptz NOT NULL,
    started_at   timestamptz,
    continued_at timestamptz, -- when this generation began, if it is not the first
    finished_at  timestamptz,
    UNIQUE (tenant, id)
);
CREATE INDEX run_status ON towpath.run (status, pk) WHERE status <> 'completed';
CREATE INDEX run_due ON towpath.run (due_at, pk) WHERE due_at IS NOT NULL;
CREATE INDEX run_parent ON towpath.run (parent_pk) WHERE parent_pk IS NOT NULL;
CREATE INDEX run_unasked ON towpath.run (workflow, tenant, due_at, pk) WHERE turn = 'unasked' AND due_at IS NOT NULL;
CREATE INDEX run_line ON towpath.run (line_pk, turn, greatest(scheduled_at, created_at), pk)
    WHERE line_pk IS NOT NULL AND finished_at IS NULL;

-- Rows are only ever added. An entry is (branch, name, occurrence), and its last row counts.
CREATE TABLE towpath.journal (
    run_pk      bigint NOT NULL,
    seq         bigint NOT NULL,
    generation  integer NOT NULL,
    branch      text NOT NULL,
    name        text NOT NULL,
    occurrence  integer NOT NULL,
    position    integer NOT NULL, -- the entry's place in its branch's code
    kind        text NOT NULL,
    status      text NOT NULL,
    attempt     integer NOT NULL,
    choice      integer NOT NULL, -- a select's winner, a map's size, a patch's side
    ref         bigint,           -- the effect, child, plan or signal
    digest      bytea,
    output      json,
    error       json,
    worker      text,
    due_at      timestamptz,
    started_at  timestamptz NOT NULL,
    recorded_at timestamptz NOT NULL,
    PRIMARY KEY (run_pk, seq)
);

-- News for a run that no worker has picked up yet.
CREATE TABLE towpath.wake (
    pk       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_pk   bigint NOT NULL,
    topic    text NOT NULL,
    queue    text NOT NULL,
    priority smallint NOT NULL,
    job_id   bigint NOT NULL,
    due_at   timestamptz NOT NULL
);
CREATE INDEX wake_run ON towpath.wake (run_pk);
CREATE INDEX wake_due ON towpath.wake (due_at, pk);

CREATE TABLE towpath.signal (
    pk          bigserial PRIMARY KEY,
    run_pk      bigint NOT NULL,
    kind        text NOT NULL, -- signal or update
    name        text NOT NULL,
    key         text NOT NULL,
    dedupe      text,
    payload     json NOT NULL,
    reply       json,
    reply_error json,
    sent_at     timestamptz NOT NULL,
    consumed_at timestamptz
);
CREATE INDEX signal_run ON towpath.signal (run_pk);
CREATE INDEX signal_mailbox ON towpath.signal (run_pk, kind, name, key, pk) WHERE consumed_at IS NULL;
CREATE UNIQUE INDEX signal_dedupe ON towpath.signal (run_pk, kind, name, key, dedupe) WHERE dedupe IS NOT NULL;

CREATE TABLE towpath.event (
    pk         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant     text NOT NULL,
    name       text NOT NULL,
    key        text NOT NULL,
    payload    json NOT NULL,
    digest     bytea NOT NULL,
    queue      text NOT NULL,
    priority   smallint NOT NULL,
    job_id     bigint,
    due_at     timestamptz,
    emitted_at timestamptz NOT NULL,
    UNIQUE (tenant, name, key)
);
CREATE INDEX event_due ON towpath.event (due_at, pk) WHERE due_at IS NOT NULL;

CREATE TABLE towpath.event_waiter (
    run_pk bigint NOT NULL,
    seq    bigint NOT NULL, -- of the journal row that began the wait
    tenant text NOT NULL,
    name   text NOT NULL,
    key    text NOT NULL,
    woken  boolean NOT NULL DEFAULT false, -- the row stays until the wait ends, and keeps the event from retention
    PRIMARY KEY (run_pk, seq, name, key)
);
CREATE INDEX event_waiter_event ON towpath.event_waiter (tenant, name, key, woken);

CREATE TABLE towpath.run_state (
    run_pk bigint NOT NULL,
    name   text NOT NULL,
    value  json NOT NULL,
    PRIMARY KEY (run_pk, name)
);

-- Who cancelled, terminated or retried a run or an effect, and why.
CREATE TABLE towpath.action (
    pk        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_pk    bigint,
    effect_pk bigint,
    plan_pk   bigint,
    action    text NOT NULL,
    actor     text NOT NULL,
    reason    text NOT NULL,
    taken_at  timestamptz NOT NULL DEFAULT towpath.clock()
);
CREATE INDEX action_run ON towpath.action (run_pk) WHERE run_pk IS NOT NULL;
CREATE INDEX action_effect ON towpath.action (effect_pk) WHERE effect_pk IS NOT NULL;
CREATE INDEX action_plan ON towpath.action (plan_pk) WHERE plan_pk IS NOT NULL;

CREATE TABLE towpath.effect (
    pk              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant          text NOT NULL,
    id              text NOT NULL,
    name            text NOT NULL,
    status          text NOT NULL DEFAULT 'pending',
    queue           text NOT NULL,
    priority        smallint NOT NULL,
    input           json, -- null once retention has left only a marker
    digest          bytea NOT NULL,
    headers         json,
    run_pk          bigint,
    called          boolean NOT NULL DEFAULT false, -- its run waits for it
    compensates     bigint,                         -- the effect that this one undoes
    output          json,
    error           json,
    note            text,
    reference       text, -- the provider's own id for the call
    action_id       text,
    approved_digest bytea,
    policy          json, -- the handler's retry rules, as of the last attempt
    attempt         integer NOT NULL DEFAULT 0,
    revived_after   integer NOT NULL DEFAULT 0, -- attempts that no longer count against the limit
    doubt_from      integer NOT NULL DEFAULT 0, -- the first attempt that may have gone through
    early_word      text,                       -- evidence that awaits the running attempt's end
    given_up        boolean NOT NULL DEFAULT false,
    acted_on        boolean NOT NULL DEFAULT false, -- its run has recorded its failure
    unreadable      boolean NOT NULL DEFAULT false, -- a reader could not decode the output
    flagged         boolean NOT NULL DEFAULT false, -- evidence contradicts the status
    acknowledged    boolean NOT NULL DEFAULT false, -- a person has dealt with all of that so far
    line_pk         bigint, -- the line that it last joined; see 70_limits.sql
    turn            text,   -- waiting or taken, while it is in that line
    epoch           bigint NOT NULL DEFAULT 0,
    owner           text,
    token           bigint NOT NULL DEFAULT 0, -- tells the last attempt's starter from its rivals
    job_id          bigint,
    due_at          timestamptz,
    created_at      timestamptz NOT NULL,
    first_sent_at   timestamptz,
    deadline        timestamptz, -- of the last attempt
    reported_at     timestamptz, -- when the last attempt's handler returned
    stray_until     timestamptz, -- the latest deadline of an earlier attempt that had not reported back
    unknown_since   timestamptz,
    checked_at      timestamptz, -- when a pass last took it up
    check_owner     text,        -- the worker that is asking the provider, until check_until
    check_until     timestamptz,
    finished_at     timestamptz,
    UNIQUE (tenant, id),
    CONSTRAINT only_a_marker_lacks_input CHECK (input IS NOT NULL OR status IN ('succeeded', 'cancelled', 'compensated'))
);
CREATE INDEX effect_status ON towpath.effect (status, pk) WHERE status <> 'succeeded';
CREATE INDEX effect_due ON towpath.effect (due_at, pk) WHERE due_at IS NOT NULL;
CREATE INDEX effect_run ON towpath.effect (run_pk) WHERE run_pk IS NOT NULL;
CREATE INDEX effect_unchecked ON towpath.effect (name, greatest(checked_at, unknown_since)) WHERE status = 'unknown';
CREATE INDEX effect_flagged ON towpath.effect (pk) WHERE flagged AND NOT acknowledged;
CREATE INDEX effect_line ON towpath.effect (line_pk, turn, priority, pk) WHERE turn IS NOT NULL;
CREATE UNIQUE INDEX effect_compensates ON towpath.effect (compensates) WHERE compensates IS NOT NULL;

CREATE TABLE towpath.attempt (
    effect_pk  bigint NOT NULL,
    number     integer NOT NULL,
    worker     text NOT NULL,
    started_at timestamptz NOT NULL,
    deadline   timestamptz NOT NULL,
    ended_at   timestamptz, -- null until its handler reports back
    outcome    text,
    error      json,
    PRIMARY KEY (effect_pk, number)
);

-- What a provider, or a worker that came back too late, said of an effect.
CREATE TABLE towpath.evidence (
    pk          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant      text NOT NULL,
    provider    text NOT NULL,
    delivery_id text NOT NULL,
    effect_pk   bigint NOT NULL,
    attempt     integer,
    event_type  text NOT NULL,
    outcome     text NOT NULL,
    proof       text NOT NULL, -- where the delivery can be found
    resource_id text NOT NULL,
    verifier    text NOT NULL,
    result      json,
    occurred_at timestamptz,
    received_at timestamptz NOT NULL DEFAULT towpath.clock(),
    UNIQUE (tenant, provider, delivery_id)
);
CREATE INDEX evidence_effect ON towpath.evidence (effect_pk);

CREATE TABLE towpath.resolution (
    pk          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant      text NOT NULL,
    effect_pk   bigint, -- or else:
    plan_pk     bigint,
    step        integer,
    subject_id  text NOT NULL, -- the effect's or the plan's, which this row outlives
    attempt     integer NOT NULL,
    outcome     text NOT NULL,
    actor       text NOT NULL,
    source      text NOT NULL,
    evidence    text NOT NULL,
    reference   text NOT NULL, -- the provider's own id for the call, or empty
    note        text NOT NULL,
    from_status text NOT NULL,
    to_status   text NOT NULL,
    flagged     boolean NOT NULL,
    resolved_at timestamptz NOT NULL DEFAULT towpath.clock()
);
CREATE INDEX resolution_effect ON towpath.resolution (effect_pk) WHERE effect_pk IS NOT NULL;
CREATE INDEX resolution_plan ON towpath.resolution (plan_pk) WHERE plan_pk IS NOT NULL;
CREATE INDEX resolution_flags_plan ON towpath.resolution (plan_pk) WHERE plan_pk IS NOT NULL AND flagged;

CREATE FUNCTION towpath.refuse_edit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'audit records cannot be changed or removed' USING ERRCODE = 'insufficient_privilege';
END $$;

CREATE TRIGGER resolution_is_final BEFORE UPDATE OR TRUNCATE ON towpath.resolution
FOR EACH STATEMENT EXECUTE FUNCTION towpath.refuse_edit();

-- Only the clean-up sets this, for one transaction, and only if audit records were given a retention.
CREATE TRIGGER resolution_is_kept BEFORE DELETE ON towpath.resolution
FOR EACH STATEMENT WHEN (current_setting('towpath_retention.audit', true) IS DISTINCT FROM 'on')
EXECUTE FUNCTION towpath.refuse_edit();

-- One checker's share of a reconciliation pass. Each has its own job, which finds a worker that has that checker.
CREATE TABLE towpath.pass (
    pk            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant        text,   -- null for all
    effect_pk     bigint, -- null for all
    name          text NOT NULL,
    compensations boolean NOT NULL,
    found         integer NOT NULL, -- unknown effects, when the pass was asked for
    succeeded     integer NOT NULL DEFAULT 0,
    not_applied   integer NOT NULL DEFAULT 0,
    undecided     integer NOT NULL DEFAULT 0,
    unserved      boolean NOT NULL DEFAULT false, -- it ended for want of a worker with the checker
    queue         text NOT NULL,
    priority      smallint NOT NULL,
    job_id        bigint,
    due_at        timestamptz, -- null once it is over
    created_at    timestamptz NOT NULL
);
-- Not partial: it would mostly be empty, and so look cheaper to walk than the primary key is to probe.
CREATE INDEX pass_due ON towpath.pass (due_at, pk);
CREATE INDEX pass_over ON towpath.pass (created_at) WHERE due_at IS NULL;

CREATE TABLE towpath.plan (
    pk          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant      text NOT NULL,
    id          text NOT NULL,
    name        text NOT NULL,
    status      text NOT NULL DEFAULT 'pending',
    queue       text NOT NULL,
    priority    smallint NOT NULL,
    items       json NOT NULL,
    steps       integer NOT NULL,
    digest      bytea NOT NULL,
    headers     json,
    run_pk      bigint,
    state       json,                      -- the runner's last checkpoint
    epoch       bigint NOT NULL DEFAULT 0, -- which is its revision
    note        text,
    owner       text,
    job_id      bigint,
    due_at      timestamptz,
    created_at  timestamptz NOT NULL,
    finished_at timestamptz,
    UNIQUE (tenant, id)
);
CREATE INDEX plan_status ON towpath.plan (status, pk) WHERE status <> 'completed';
CREATE INDEX plan_due ON towpath.plan (due_at, pk) WHERE due_at IS NOT NULL;
CREATE INDEX plan_run ON towpath.plan (run_pk) WHERE run_pk IS NOT NULL;

CREATE TABLE towpath.plan_result (
    plan_pk bigint NOT NULL,
    number  integer NOT NULL,
    result  json NOT NULL,
    PRIMARY KEY (plan_pk, number)
);

-- The same, for callers that run plans under a lease of their own.
CREATE TABLE towpath.checkpoint (
    tenant   text NOT NULL,
    key      text NOT NULL,
    revision bigint NOT NULL,
    state    json NOT NULL,
    PRIMARY KEY (tenant, key)
);

CREATE TABLE towpath.checkpoint_result (
    tenant text NOT NULL,
    key    text NOT NULL,
    number integer NOT NULL,
    result json NOT NULL,
    PRIMARY KEY (tenant, key, number)
);

-- These serve only searches of jobs by kind, args or metadata, which still work without them, and
-- would be written three times for every job.
DROP INDEX IF EXISTS towpath.river_job_kind, towpath.river_job_args_index, towpath.river_job_metadata_index;

-- River's leader looks for jobs that are nearly due every 5 s, and would otherwise walk past every sleeping run's.
CREATE INDEX river_job_later ON towpath.river_job (scheduled_at) WHERE state IN ('retryable', 'scheduled');

CREATE FUNCTION towpath.next_job_id() RETURNS bigint LANGUAGE sql
AS $$ SELECT nextval('towpath.river_job_id_seq') $$;

-- Gives rows their River jobs. River's leader promotes scheduled jobs only every 5 s, so one that
-- is due soon goes in as available: a fetch honours its time. A later one must not, since every
-- fetch would walk past it. Towpath counts attempts on its own rows, so a job has just one.
CREATE FUNCTION towpath.add_jobs(job_kind text, ids bigint[], pks bigint[], queues text[], priorities smallint[],
                                 dues timestamptz[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO towpath.river_job (id, kind, args, queue, priority, max_attempts, scheduled_at, state)
    SELECT id, job_kind, jsonb_build_object('id', pk), queue, priority, 1, due - towpath.clock_skip(),
           CASE WHEN due > towpath.clock() + interval '10 s' THEN 'scheduled'::towpath.river_job_state ELSE 'available' END
    FROM unnest(ids, pks, queues, priorities, dues) AS job(id, pk, queue, priority, due);
    RETURN FOUND;
END $$;

-- The same for one row. Most of the cost is per call, so the busiest statements use add_jobs.
CREATE FUNCTION towpath.add_job(kind text, pk bigint, queue text, priority smallint, due timestamptz,
                                job_id bigint DEFAULT NULL) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    job_id := coalesce(job_id, towpath.next_job_id());
    RETURN CASE WHEN towpath.add_jobs(kind, ARRAY[job_id], ARRAY[pk], ARRAY[queue], ARRAY[priority], ARRAY[due]) THEN job_id END;
END $$;

-- Removes a job that is no longer needed, unless a worker has it already.
CREATE FUNCTION towpath.drop_job(job_id bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM towpath.river_job WHERE id = (
        SELECT id FROM towpath.river_job
        WHERE id = job_id AND finalized_at IS NULL AND state <> 'running' FOR UPDATE SKIP LOCKED);
END $$;

-- Tells a run that there is news on a topic, and returns its queue. It only inserts.
CREATE FUNCTION towpath.wake_run(target bigint, about text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    run_queue text;
    run_priority smallint;
    due timestamptz := towpath.clock();
BEGIN
    SELECT queue, priority INTO run_queue, run_priority FROM towpath.run WHERE pk = target;
    IF FOUND THEN
        INSERT INTO towpath.wake (run_pk, topic, queue, priority, due_at, job_id)
        VALUES (target, about, run_queue, run_priority, due,
                towpath.add_job('towpath_run', target, run_queue, run_priority, due));
    END IF;
    RETURN run_queue;
END $$;

CREATE TABLE towpath.schedule (
    pk              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant          text NOT NULL,
    id              text NOT NULL,
    workflow        text NOT NULL DEFAULT '',
    input           json,
    digest          bytea,
    run_queue       text, -- null if the workflow was given by name: each tick then looks it up
    run_priority    smallint NOT NULL DEFAULT 1,
    run_headers     json,
    run_timeout     interval NOT NULL DEFAULT '0',
    cron            text NOT NULL DEFAULT '',
    every           interval NOT NULL DEFAULT '0',
    zone            text NOT NULL DEFAULT '',
    starts_at       timestamptz,
    ends_at         timestamptz,
    jitter          interval NOT NULL DEFAULT '0',
    overlap         text NOT NULL DEFAULT '',
    catch_up        text NOT NULL DEFAULT '',
    catch_up_window interval NOT NULL DEFAULT '0',
    paused          boolean NOT NULL DEFAULT false,
    next_tick       timestamptz, -- every earlier tick has been dealt with; null after the last
    last_run_pk     bigint,      -- retention may have deleted that run
    last_run_id     text NOT NULL DEFAULT '',
    queue           text NOT NULL DEFAULT 'maintenance',
    priority        smallint NOT NULL DEFAULT 1,
    job_id          bigint,
    due_at          timestamptz, -- next_tick plus its jitter
    UNIQUE (tenant, id)
);
CREATE INDEX schedule_due ON towpath.schedule (due_at, pk) WHERE due_at IS NOT NULL;

-- What a tick may overlap. A run names its schedule by id, so it still counts if that is deleted and set again.
CREATE INDEX run_scheduled ON towpath.run (tenant, schedule_id, pk) WHERE schedule_id IS NOT NULL AND finished_at IS NULL;

-- Ticks that will start a run once it is their turn.
CREATE TABLE towpath.schedule_waiting (
    schedule_pk bigint NOT NULL,
    tick        timestamptz NOT NULL,
    backlog     boolean NOT NULL, -- of a backfill or a catch-up, so no later tick takes its place
    held        boolean NOT NULL DEFAULT false, -- by a pause
    PRIMARY KEY (schedule_pk, tick)
);
CREATE INDEX schedule_waiting_free ON towpath.schedule_waiting (schedule_pk, tick) WHERE NOT held;

-- These two outlive their schedule for a while, so they name it by its id.
CREATE TABLE towpath.schedule_skip (
    pk          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant      text NOT NULL,
    schedule_id text NOT NULL,
    first_tick  timestamptz NOT NULL,
    last_tick   timestamptz NOT NULL,
    ticks       integer NOT NULL,
    reason      text NOT NULL,
    recorded_at timestamptz NOT NULL DEFAULT towpath.clock()
);
CREATE INDEX schedule_skip_schedule ON towpath.schedule_skip (tenant, schedule_id, pk);

CREATE TABLE towpath.schedule_action (
    pk          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant      text NOT NULL,
    schedule_id text NOT NULL,
    action      text NOT NULL,
    detail      text NOT NULL,
    actor       text NOT NULL,
    reason      text NOT NULL,
    recorded_at timestamptz NOT NULL DEFAULT towpath.clock()
);
CREATE INDEX schedule_action_schedule ON towpath.schedule_action (tenant, schedule_id, pk);
CREATE INDEX schedule_action_deleted ON towpath.schedule_action (recorded_at) WHERE action = 'delete';

-- Has a schedule look at its waiting ticks when one of its runs ends, however that happens. It takes
-- no lock, and adds the job even if it sees no tick waiting, since one may be about to commit.
CREATE FUNCTION towpath.wake_schedule() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM towpath.add_job('towpath_schedule', s.pk, s.queue, s.priority, towpath.clock()),
            (SELECT pg_notify(TG_TABLE_SCHEMA || '.river_insert', json_build_object('queue', s.queue)::text)
             FROM towpath.schedule_waiting WHERE schedule_pk = s.pk LIMIT 1)
    FROM towpath.schedule s WHERE s.tenant = NEW.tenant AND s.id = NEW.schedule_id AND s.overlap <> 'allow';
    RETURN NULL;
END $$;

-- Any other run pays for one test for null.
CREATE TRIGGER run_wakes_schedule AFTER UPDATE OF finished_at ON towpath.run
FOR EACH ROW WHEN (NEW.schedule_id IS NOT NULL AND NEW.finished_at IS NOT NULL) EXECUTE FUNCTION towpath.wake_schedule();

-- The managed reconciliation schedule. Its one row is added by whoever first needs it.
CREATE TABLE towpath.reconcile_schedule (
    pk            bigint PRIMARY KEY DEFAULT 1 CHECK (pk = 1),
    every         interval NOT NULL DEFAULT '0', -- 0 is off
    chosen_at     timestamptz, -- by an operator, whose choice starting workers leave alone
    actor         text NOT NULL DEFAULT '',
    reason        text NOT NULL DEFAULT '',
    next_at       timestamptz,
    holder        text NOT NULL DEFAULT '', -- the worker that began the pass under way
    held_since    timestamptz,
    shares        bigint[], -- that pass's rows in towpath.pass
    unserved      integer NOT NULL DEFAULT 0,
    last_pass     json,
    queue         text NOT NULL DEFAULT 'maintenance',
    priority      smallint NOT NULL DEFAULT 1,
    job_id        bigint,
    due_at        timestamptz
);

-- The descriptor that the last worker to start gave each adapter.
CREATE TABLE towpath.adapter (
    id           text PRIMARY KEY,
    digest       text NOT NULL,
    descriptor   json NOT NULL,
    withdrawn_by text, -- while it is set no certificate counts, so a renewal cannot undo it
    withdrawn_at timestamptz,
    reason       text
);

CREATE TABLE towpath.adapter_effect (
    name    text PRIMARY KEY,
    adapter text NOT NULL
);

-- The last certificate for each descriptor that an adapter has had, so that a deploy can be rolled back.
CREATE TABLE towpath.certificate (
    adapter     text NOT NULL,
    digest      text NOT NULL,
    certificate json NOT NULL,
    issued_at   timestamptz NOT NULL,
    expires_at  timestamptz NOT NULL,
    PRIMARY KEY (adapter, digest)
);

CREATE TABLE towpath.installation (
    tenant      text NOT NULL,
    id          text NOT NULL,
    adapter     text NOT NULL,
    version     text NOT NULL, -- of the descriptor that it was made for
    digest      text NOT NULL,
    terms       json NOT NULL,
    enabled     boolean NOT NULL DEFAULT false,
    switched_by text,
    switched_at timestamptz,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE towpath.adapter_health (
    adapter         text NOT NULL,
    tenant          text NOT NULL,
    signal          text NOT NULL, -- webhook or query
    successes       bigint NOT NULL,
    failures        bigint NOT NULL,
    code            text NOT NULL,
    last_success_at timestamptz,
    updated_at      timestamptz NOT NULL,
    PRIMARY KEY (adapter, tenant, signal)
);

-- The default ledger. Whoever changes a mandate's entries holds its row.
CREATE TABLE towpath.mandate (
    tenant     text NOT NULL,
    id         text NOT NULL,
    currency   text NOT NULL,
    ceiling    bigint NOT NULL,
    reserved   bigint NOT NULL DEFAULT 0,
    spent      bigint NOT NULL DEFAULT 0,
    revoked    boolean NOT NULL DEFAULT false,
    expires_at timestamptz,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE towpath.ledger_entry (
    tenant     text NOT NULL,
    effect_id  text NOT NULL,
    mandate    text NOT NULL,
    amount     bigint NOT NULL,
    digest     text NOT NULL,
    state      text NOT NULL, -- reserved, settled or refunded
    updated_at timestamptz NOT NULL DEFAULT towpath.clock(),
    PRIMARY KEY (tenant, effect_id)
);
CREATE INDEX ledger_entry_open ON towpath.ledger_entry (tenant, mandate) WHERE state = 'reserved';

-- Reservations whose effect has ended, and is known not to have happened.
CREATE VIEW towpath.lapsed_reservation AS
SELECT l.tenant, l.mandate, l.effect_id, l.amount FROM towpath.ledger_entry l
WHERE l.state = 'reserved' AND NOT EXISTS (
    SELECT FROM towpath.effect e WHERE e.tenant = l.tenant AND e.id = l.effect_id
    AND (e.status NOT IN ('dead_letter', 'cancelled') OR e.doubt_from <> 0 OR e.flagged) OFFSET 0);

-- A definition's limits, as the last worker to start declared them. Null is no limit.
CREATE TABLE towpath.work_limit (
    kind    text NOT NULL,
    name    text NOT NULL,
    at_once integer,
    rate    integer,
    period  interval,
    PRIMARY KEY (kind, name)
);

-- The runs or effects that share a limit: those of one tenant, definition and key. Its members
-- name it in line_pk. Slots are never counted here but from the members' rows, so none can leak.
-- Turns are given only under this row's lock.
CREATE TABLE towpath.line (
    pk     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id     text NOT NULL UNIQUE, -- a hash of all that its members share
    kind   text NOT NULL,
    name   text NOT NULL,
    recent integer NOT NULL DEFAULT 0 -- its rows in line_start
);

-- The attempts that began within the last period.
CREATE TABLE towpath.line_start (
    line_pk    bigint NOT NULL,
    started_at timestamptz NOT NULL
);
CREATE INDEX line_start_line ON towpath.line_start (line_pk, started_at);

-- Locks a line, or reports that somebody else holds it. A batch must not wait for one busy key.
CREATE FUNCTION towpath.try_line(target bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM towpath.line WHERE pk = target FOR NO KEY UPDATE SKIP LOCKED;
    RETURN FOUND OR NOT EXISTS (SELECT FROM towpath.line WHERE pk = target);
END $$;

CREATE FUNCTION towpath.line_has(target bigint, line_kind text, wanted text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF line_kind = 'towpath_run' THEN
        RETURN EXISTS (SELECT FROM towpath.run WHERE line_pk = target AND turn = wanted AND finished_at IS NULL);
    END IF;
    RETURN EXISTS (SELECT FROM towpath.effect WHERE line_pk = target AND turn = wanted);
END $$;

-- Locks a line, notes that some attempts have just begun, and says how many turns it can give now.
-- A turn that has not been used yet counts against the rate, so attempts that were delayed cannot
-- bunch up. If only time stands in the way, opens_at is when there will be one.
CREATE FUNCTION towpath.line_room(target bigint, begun integer, OUT line_kind text, OUT room integer, OUT opens_at timestamptz)
LANGUAGE plpgsql AS $$
DECLARE
    rule record;
    taken integer;
    unused integer := 0;
    expired integer := 0;
BEGIN
    SELECT l.kind, l.recent, w.at_once, w.rate, w.period INTO rule
    FROM towpath.line l LEFT JOIN towpath.work_limit w USING (kind, name) WHERE l.pk = target FOR NO KEY UPDATE OF l;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    line_kind := rule.kind;
    IF rule.recent > 0 THEN
        DELETE FROM towpath.line_start
        WHERE line_pk = target AND started_at <= (SELECT coalesce(towpath.clock() - rule.period, 'infinity'));
        GET DIAGNOSTICS expired = ROW_COUNT;
    END IF;
    IF rule.rate IS NULL THEN
        begun := 0;
    ELSIF begun > 0 THEN
        INSERT INTO towpath.line_start SELECT target, towpath.clock() FROM generate_series(1, begun);
    END IF;
    -- Written even if it is the same, so that a session above READ COMMITTED fails rather than count from an old snapshot.
    rule.recent := rule.recent - expired + begun;
    UPDATE towpath.line SET recent = rule.recent WHERE pk = target;

    IF line_kind = 'towpath_run' THEN
        SELECT count(*) INTO taken FROM towpath.run WHERE line_pk = target AND turn = 'taken' AND finished_at IS NULL;
    ELSE
        SELECT count(*), count(*) FILTER (WHERE status <> 'running') INTO taken, unused
        FROM towpath.effect WHERE line_pk = target AND turn = 'taken';
    END IF;
    room := greatest(least(rule.at_once - taken, rule.rate - rule.recent - unused, 2147483647), 0);
    IF rule.recent >= rule.rate AND unused = 0 AND (taken >= rule.at_once) IS NOT TRUE THEN
        SELECT started_at + rule.period INTO opens_at FROM towpath.line_start
        WHERE line_pk = target ORDER BY started_at OFFSET rule.recent - rule.rate LIMIT 1;
    END IF;
END $$;

-- Gives a line's free turns to those that have waited longest, each with a job, and removes a line
-- that is no longer needed. It returns each job's queue, and the nanoseconds until it is due.
CREATE FUNCTION towpath.advance_line(target bigint, begun integer) RETURNS TABLE (job_queue text, wait bigint)
LANGUAGE plpgsql AS $$
DECLARE
    free record := towpath.line_room(target, begun);
    turns integer := CASE WHEN free.opens_at IS NULL THEN free.room ELSE 1 END;
    moment timestamptz := towpath.clock();
    due timestamptz := greatest(free.opens_at, moment);
    given integer;
BEGIN
    IF turns > 0 AND free.line_kind = 'towpath_run' THEN
        -- This waits for a locked run, since skipping it would break the order. No application locks one.
        RETURN QUERY
        WITH next AS (
            SELECT pk, job_id FROM towpath.run
            WHERE line_pk = target AND turn = 'waiting' AND finished_at IS NULL AND status || '' = 'pending' AND NOT cancelled
            ORDER BY greatest(scheduled_at, created_at), pk LIMIT turns FOR NO KEY UPDATE),
        called AS (
            UPDATE towpath.run r
            SET turn = 'taken', note = NULL, due_at = due, job_id = towpath.add_job('towpath_run', r.pk, r.queue, r.priority, due)
            FROM next WHERE r.pk = ANY (ARRAY[next.pk]) RETURNING r.queue, towpath.drop_job(next.job_id))
        SELECT queue, 0::bigint FROM called;
    ELSIF turns > 0 THEN
        RETURN QUERY
        WITH next AS (
            SELECT pk FROM towpath.effect WHERE line_pk = target AND turn = 'waiting'
            ORDER BY priority, pk LIMIT turns FOR NO KEY UPDATE SKIP LOCKED)
        UPDATE towpath.effect e
        SET epoch = epoch + 1, turn = 'taken', status = CASE WHEN due > moment THEN 'held' ELSE 'pending' END,
            note = CASE WHEN due > moment THEN note END,
            due_at = due, job_id = towpath.add_job('towpath_effect', e.pk, e.queue, e.priority, due)
        FROM next WHERE e.pk = ANY (ARRAY[next.pk]) RETURNING e.queue, (extract(epoch FROM due - moment) * 1e9)::bigint;
        GET DIAGNOSTICS given = ROW_COUNT;
        -- Any that still waits is locked, perhaps by an application. Its job brings a worker back to the line.
        IF given < turns THEN
            PERFORM towpath.add_job('towpath_effect', pk, queue, priority, moment + interval '1 s')
            FROM (SELECT pk, queue, priority FROM towpath.effect WHERE line_pk = target AND turn = 'waiting' LIMIT 1) skipped;
        END IF;
    END IF;
    DELETE FROM towpath.line WHERE pk = target AND recent = 0
        AND NOT towpath.line_has(pk, kind, 'taken') AND NOT towpath.line_has(pk, kind, 'waiting');
END $$;

-- The same for any lines. Each element stands for one member that has changed, and says whether it began an attempt.
CREATE FUNCTION towpath.advance_lines(lines bigint[], begun boolean[]) RETURNS json LANGUAGE plpgsql STRICT AS $$
BEGIN
    RETURN (
        SELECT json_agg(job) FROM (
            SELECT DISTINCT job_queue AS queue, wait
            FROM (SELECT line, count(*) FILTER (WHERE began) AS n FROM unnest(lines, begun) AS member(line, began)
                  GROUP BY line ORDER BY line) changed, towpath.advance_line(line, n::integer)) job);
END $$;

-- Takes back a turn that was given for a later time, under a rate that has changed since. It returns the line.
CREATE FUNCTION towpath.recall_turn(target bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    timed record;
BEGIN
    PERFORM FROM towpath.line WHERE pk = target FOR NO KEY UPDATE;
    FOR timed IN
        SELECT pk, job_id FROM towpath.effect
        WHERE line_pk = target AND turn = 'taken' AND status || '' = 'held' FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        UPDATE towpath.effect SET epoch = epoch + 1, turn = 'waiting', due_at = NULL, job_id = NULL WHERE pk = timed.pk;
        PERFORM towpath.drop_job(timed.job_id);
    END LOOP;
    RETURN target;
END $$;

-- Puts a run in a line: with a turn it keeps its job, and without it only a timer for its deadline.
-- One that is being cancelled stays out, since it needs its job and would never be given a turn.
-- The result is whether it joined, or null if its row is locked.
CREATE FUNCTION towpath.seat_run(member bigint, target bigint, has_turn boolean, why text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    r record;
BEGIN
    SELECT turn = 'unasked' AND status = 'pending' AND NOT cancelled AS unasked, job_id INTO r
    FROM towpath.run WHERE pk = member FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN CASE WHEN NOT EXISTS (SELECT FROM towpath.run WHERE pk = member) THEN false END;
    ELSIF r.unasked IS NOT TRUE THEN
        RETURN false;
    ELSIF has_turn THEN
        UPDATE towpath.run SET line_pk = target, turn = 'taken' WHERE pk = member;
    ELSE
        UPDATE towpath.run
        SET line_pk = target, turn = 'waiting', note = why, due_at = deadline,
            job_id = CASE WHEN deadline IS NOT NULL THEN towpath.add_job('towpath_run', pk, queue, priority, deadline) END
        WHERE pk = member;
        PERFORM towpath.drop_job(r.job_id);
    END IF;
    RETURN true;
END $$;

-- The same for an effect that is due for an attempt.
CREATE FUNCTION towpath.seat_effect(member bigint, target bigint, has_turn boolean, why text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    e record;
BEGIN
    SELECT turn IS NULL AND status IN ('pending', 'held', 'retrying') AND due_at <= towpath.clock() AS unasked, job_id INTO e
    FROM towpath.effect WHERE pk = member FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN CASE WHEN NOT EXISTS (SELECT FROM towpath.effect WHERE pk = member) THEN false END;
    ELSIF e.unasked IS NOT TRUE THEN
        RETURN false;
    ELSIF has_turn THEN
        UPDATE towpath.effect SET epoch = epoch + 1, line_pk = target, turn = 'taken' WHERE pk = member;
    ELSE
        UPDATE towpath.effect
        SET epoch = epoch + 1, line_pk = target, turn = 'waiting', status = 'held', note = why, due_at = NULL, job_id = NULL
        WHERE pk = member;
        PERFORM towpath.drop_job(e.job_id);
    END IF;
    RETURN true;
END $$;

-- Puts rows in their lines, in the order given. It waits for no lock: a row that is locked, or whose
-- line is, is deferred, and so are those behind it in that line.
CREATE FUNCTION towpath.join_lines(line_kind text, pks bigint[], ids text[], names text[], notes text[],
                                   OUT deferred bigint[], OUT jobs json) LANGUAGE plpgsql AS $$
DECLARE
    arrivals record;
    target bigint;
    room integer;
    joined boolean;
    lines bigint[];
BEGIN
    FOR arrivals IN
        SELECT id, name, note, array_agg(pk ORDER BY n) AS members
        FROM unnest(pks, ids, names, notes) WITH ORDINALITY AS arrival(pk, id, name, note, n) GROUP BY id, name, note ORDER BY id
    LOOP
        INSERT INTO towpath.line (id, kind, name)
        SELECT arrivals.id, line_kind, arrivals.name WHERE NOT EXISTS (SELECT FROM towpath.line WHERE id = arrivals.id)
        ON CONFLICT (id) DO NOTHING;
        SELECT pk INTO target FROM towpath.line WHERE id = arrivals.id FOR NO KEY UPDATE SKIP LOCKED;
        IF NOT FOUND THEN
            deferred := deferred || arrivals.members;
            CONTINUE;
        END IF;
        lines := lines || target;
        room := CASE WHEN towpath.line_has(target, line_kind, 'waiting') THEN 0 ELSE (towpath.line_room(target, 0)).room END;
        FOR i IN 1 .. cardinality(arrivals.members) LOOP
            joined := CASE line_kind WHEN 'towpath_run' THEN towpath.seat_run(arrivals.members[i], target, room > 0, arrivals.note)
                      ELSE towpath.seat_effect(arrivals.members[i], target, room > 0, arrivals.note) END;
            IF joined IS NULL THEN
                deferred := deferred || arrivals.members[i:];
                EXIT;
            END IF;
            room := room - joined::integer;
        END LOOP;
    END LOOP;
    jobs := towpath.advance_lines(lines, '{}');
END $$;

-- Who paused or resumed a queue, and why. River forgets a queue that no worker has had open for a day, pause and all.
CREATE TABLE towpath.queue_action (
    queue    text NOT NULL,
    pk       bigint GENERATED ALWAYS AS IDENTITY,
    paused   boolean NOT NULL,
    actor    text NOT NULL,
    reason   text NOT NULL,
    taken_at timestamptz NOT NULL DEFAULT towpath.clock(),
    PRIMARY KEY (queue, pk)
);

-- How long finished work is kept. The row with an empty kind and name is for all that has none of its own.
CREATE TABLE towpath.retention (
    kind text NOT NULL,
    name text NOT NULL,
    keep interval NOT NULL,
    PRIMARY KEY (kind, name)
);

-- A deleted run or plan whose other rows are still being deleted. It goes first, since a run that
-- was retried with half of its journal gone would repeat what it had done.
CREATE TABLE towpath.remains (
    kind   text NOT NULL,
    row_pk bigint NOT NULL,
    PRIMARY KEY (kind, row_pk)
);

CREATE INDEX run_finished ON towpath.run (workflow, finished_at, pk) WHERE finished_at IS NOT NULL;
CREATE INDEX run_continued ON towpath.run (workflow, continued_at, pk) WHERE continued_at IS NOT NULL;
CREATE INDEX effect_finished ON towpath.effect (name, finished_at, pk)
    WHERE status IN ('succeeded', 'cancelled', 'compensated') AND input IS NOT NULL;
CREATE INDEX plan_finished ON towpath.plan (name, finished_at, pk) WHERE finished_at IS NOT NULL;
CREATE INDEX event_finished ON towpath.event (name, emitted_at, pk) WHERE due_at IS NULL;
CREATE INDEX resolution_resolved ON towpath.resolution (resolved_at, pk);

-- Whether a run may yet read, revive or compensate something that it started at the given time.
-- One that can be retried counts as live, so a retry cannot race a clean-up. So does one with a
-- failed compensation, which its note tells of: an operator may have to finish the job.
CREATE FUNCTION towpath.run_needs(target bigint, started timestamptz) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM towpath.run
        WHERE pk = target AND (finished_at IS NULL OR reopen IS NOT NULL OR note IS NOT NULL)
          AND (started < continued_at) IS NOT TRUE);
END $$;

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

-- What the functions of the SQL interface check and compute. Each mirrors package payload, and runs
-- under its caller's settings.

-- The codes are TP400 (invalid), TP404 (not found), TP409 (conflict) and TP413 (too large).
CREATE FUNCTION towpath.refuse(code text, message text, VARIADIC args text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = code, MESSAGE = format(message, VARIADIC args);
END $$;

CREATE FUNCTION towpath.quoted(name text) RETURNS text LANGUAGE sql STABLE AS $$ SELECT to_json(name)::text $$;

CREATE FUNCTION towpath.checked_name(what text, name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    bytes bytea := convert_to(name, 'UTF8');
BEGIN
    IF coalesce(length(bytes), 0) = 0 THEN
        PERFORM towpath.refuse('TP400', '%s is empty', what);
    ELSIF length(bytes) > 255 THEN
        PERFORM towpath.refuse('TP413', '%s is %s bytes, over the limit of 255: shorten or hash it', what, length(bytes)::text);
    ELSIF encode(bytes, 'hex') ~ '^(?:..)*(?:[01].|7f|c2[89].)' THEN
        PERFORM towpath.refuse('TP400', '%s holds a control character: remove it', what);
    END IF;
    RETURN name;
END $$;

-- An id that sorts by time, which keeps inserts to one end of the index.
CREATE FUNCTION towpath.new_id() RETURNS text LANGUAGE sql AS $$
    SELECT lpad(to_hex((extract(epoch FROM clock_timestamp()) * 1000)::bigint), 11, '0') || '-'
           || left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 20)
$$;

-- The patterns below are written with E'', which reads the same under any setting.
CREATE FUNCTION towpath.json_depth(doc text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    brackets text COLLATE "C" := regexp_replace(doc COLLATE "C", E'"(?:[^"\\\\]|\\\\.)*"|[^][{}"]+', '', 'g');
BEGIN
    -- Between two peaks the level only falls, and then only rises.
    RETURN (SELECT coalesce(max(level) + 1, 0) FROM (
        SELECT sum(2 * length(ltrim(slope, ']')) - length(slope)) OVER (ORDER BY n) AS level
        FROM string_to_table(translate(brackets, '{}', '[]'), '[]') WITH ORDINALITY AS s(slope, n)) peaks);
END $$;

-- Returns a payload as it is stored: valid, within the limits, and with no spacing between its tokens.
CREATE FUNCTION towpath.checked_json(what text, given text, max_bytes integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    doc text COLLATE "C" := given COLLATE "C";
    size bigint := octet_length(doc);
    too_deep boolean := false;
    detail text;
BEGIN
    max_bytes := coalesce(max_bytes, 4194304);
    IF doc IS NULL THEN
        PERFORM towpath.refuse('TP400', '%s is NULL: pass JSON, such as ''{}'' or ''null''', what);
    ELSIF size > 8 * greatest(max_bytes, 4194304)::bigint THEN -- more than indentation explains, so it is not even read
        PERFORM towpath.refuse('TP413', '%s is %s bytes, over the limit of %s: store it elsewhere and pass a reference',
                               what, size::text, max_bytes::text);
    ELSIF ascii(doc) = 65279 THEN -- a byte order mark
        doc := substr(doc, 2);
    END IF;
    -- Spacing does not count, and the exact size takes longer to find than a refusal should.
    IF size > max_bytes THEN
        size := octet_length(replace(replace(replace(replace(doc, ' ', ''), E'\n', ''), E'\r', ''), E'\t', ''));
    END IF;
    IF size <= max_bytes THEN
        BEGIN
            doc := doc::json;
        EXCEPTION
            WHEN statement_too_complex THEN
                too_deep := true;
            WHEN invalid_text_representation THEN
                GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
                PERFORM towpath.refuse('TP400', '%s is not JSON: %s', what, left(detail, 200));
        END;
        IF too_deep OR (size > 2000 AND octet_length(doc) - octet_length(replace(replace(doc, '[', ''), '{', '')) > 1000
                        AND towpath.json_depth(doc) > 1000) THEN
            PERFORM towpath.refuse('TP413', '%s is nested more than the limit of 1000 levels deep: flatten it', what);
        END IF;
        IF doc ~ E'[ \t\r\n]' THEN
            doc := regexp_replace(doc, E'("(?:[^"\\\\]|\\\\.)*")|[ \t\r\n]+', E'\\1', 'g');
        END IF;
        size := octet_length(doc);
    END IF;
    IF size > max_bytes THEN
        PERFORM towpath.refuse('TP413', '%s is at least %s bytes, over the limit of %s: store it elsewhere and pass a reference',
                               what, size::text, max_bytes::text);
    END IF;
    RETURN doc;
END $$;

-- The canonical form of payload.Canonical, for JSON that checked_json has returned. It works on the text,
-- since jsonb rewrites numbers, and Postgres's JSON functions refuse \u0000 and lone surrogates.
--
-- JSON holds no bare control character, so those can stand for other things meanwhile:
--   chr(1) and two hex digits   a control character, which so still sorts first
--   chr(2), chr(3)              a quote and a backslash inside a string
--   chr(4), chr(5)              where the text is cut

-- Leaves each character of a string with one spelling, and no quote but those around it.
CREATE FUNCTION towpath.json_unescaped(given text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    doc text COLLATE "C" := replace(replace(replace(given COLLATE "C", E'\\\\', chr(3)), E'\\"', chr(2)), E'\\/', '/');
    pair text[] COLLATE "C";
BEGIN
    FOREACH pair SLICE 1 IN ARRAY '{{b,08},{t,09},{n,0a},{f,0c},{r,0d}}'::text[] LOOP
        doc := replace(doc, E'\\' || pair[1], chr(1) || pair[2]);
    END LOOP;
    IF strpos(doc, E'\\') = 0 THEN
        RETURN doc;
    END IF;
    doc := replace(replace(replace(doc, E'\\u0022', chr(2)), E'\\u005c', chr(3)), E'\\u005C', chr(3));
    doc := replace(replace(doc, E'\\u000', chr(1) || '0'), E'\\u001', chr(1) || '1');
    IF strpos(doc, chr(1)) > 0 THEN
        FOREACH pair SLICE 1 IN ARRAY '{{A,a},{B,b},{C,c},{D,d},{E,e},{F,f}}'::text[] LOOP
            doc := replace(replace(doc, chr(1) || '0' || pair[1], chr(1) || '0' || pair[2]), chr(1) || '1' || pair[1], chr(1) || '1' || pair[2]);
        END LOOP;
    END IF;
    -- Pairs of surrogates lose their u, which unistr does not need. Those that keep it are alone.
    doc := regexp_replace(doc, E'\\\\u([dD][89abAB]..)\\\\u([dD][c-fC-F]..)', E'\\\\\\1\\\\\\2', 'g');
    RETURN unistr(regexp_replace(doc, E'\\\\u[dD][89a-fA-F]..', E'\\\\fffd', 'g'));
END $$;

CREATE FUNCTION towpath.json_escaped(given text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    doc text COLLATE "C" := given COLLATE "C";
    pair text[] COLLATE "C";
BEGIN
    FOREACH pair SLICE 1 IN ARRAY '{{b,08},{t,09},{n,0a},{f,0c},{r,0d}}'::text[] LOOP
        doc := replace(doc, chr(1) || pair[2], E'\\' || pair[1]);
    END LOOP;
    RETURN replace(replace(replace(doc, chr(1), E'\\u00'), chr(2), E'\\"'), chr(3), E'\\\\');
END $$;

-- Sorts the members of every object, and keeps the last of those that share a key.
--
-- The text is cut before each brace and key. Sorting moves a member by some number of pieces, and all
-- inside it with it, so a running sum gives each piece its place. Building each object from its
-- members would copy the text once for every level that it is deep.
CREATE FUNCTION towpath.json_sorted(given text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    doc text COLLATE "C" := regexp_replace(given COLLATE "C", ',?("[^"]*":)|("[^"]*"|[{}])', chr(4) || E'\\1' || chr(5) || E'\\2', 'g');
BEGIN
    doc := replace(replace(doc, chr(4) || chr(5) || '"', '"'), chr(5), '');
    RETURN (
        WITH pieces AS (
            SELECT n, piece, side, sum(-side) OVER (ORDER BY n) + (side = 1)::integer AS depth,
                   CASE WHEN side = 0 AND n > 1 THEN translate(split_part(piece, '"', 2), chr(2) || chr(3), E'"\\') END AS key
            FROM string_to_table(doc, chr(4)) WITH ORDINALITY AS p(piece, n),
                 LATERAL (SELECT CASE left(piece, 1) WHEN '{' THEN -1 WHEN '}' THEN 1 ELSE 0 END) AS s(side)),
        members AS (
            SELECT n, piece, side, key, coalesce(max(n) FILTER (WHERE side = -1) OVER level, n) AS object,
                   coalesce(lead(n) OVER level - n, 0)::integer AS size
            FROM pieces WINDOW level AS (PARTITION BY depth ORDER BY n)),
        sorted AS (
            SELECT n, object, CASE WHEN side = 0 AND lag(side) OVER by_key = 0 THEN ',' || piece ELSE piece END AS piece,
                   object + sum(size) OVER by_key - size - n AS shift, coalesce(key = lag(key) OVER by_key, false)::integer AS dropped
            FROM members WINDOW by_key AS (PARTITION BY object ORDER BY side, key COLLATE "C", n DESC)),
        changes AS (
            SELECT n, piece, (shift - lag(shift, 1, 0::bigint) OVER written)::integer AS shift, dropped - lag(dropped, 1, 0) OVER written AS dropped
            FROM sorted WINDOW written AS (PARTITION BY object ORDER BY n)),
        placed AS (
            SELECT piece, n + sum(shift) OVER whole AS place, sum(dropped) OVER whole AS dropped
            FROM changes WINDOW whole AS (ORDER BY n))
        SELECT string_agg(piece, '' ORDER BY place) FROM placed WHERE dropped = 0);
END $$;

CREATE FUNCTION towpath.json_canonical(given text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    doc text COLLATE "C" := given COLLATE "C";
    escapes boolean := strpos(doc, E'\\') > 0;
BEGIN
    IF escapes THEN
        doc := towpath.json_unescaped(doc);
    END IF;
    IF strpos(doc, ',"') > 0 AND strpos(doc, '":') > 0 THEN -- else no object has a second member
        doc := towpath.json_sorted(doc);
    END IF;
    RETURN CASE WHEN escapes THEN towpath.json_escaped(doc) ELSE doc END;
END $$;

CREATE FUNCTION towpath.json_digest(doc text) RETURNS bytea LANGUAGE sql
AS $$ SELECT sha256(convert_to(towpath.json_canonical(doc), 'UTF8')) $$;

-- Where work from the SQL interface goes, and how workers hear of it.

CREATE FUNCTION towpath.merged_headers(first json, later json) RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    IF first IS NULL OR later IS NULL THEN
        RETURN coalesce(first, later);
    END IF;
    RETURN towpath.json_canonical(left(first::text, -1) || ',' || substr(later::text, 2));
END $$;

-- Returns a name's definition with a caller's choices laid over it. Its name is null if no worker has recorded one.
CREATE FUNCTION towpath.route(job_kind text, wanted text, queue text, priority integer, start_at timestamptz, headers jsonb)
RETURNS towpath.definition LANGUAGE plpgsql AS $$
DECLARE
    d towpath.definition;
BEGIN
    SELECT * INTO d FROM towpath.definition WHERE kind = job_kind AND name = wanted COLLATE "default";
    IF length(queue) > 64 OR queue COLLATE "C" !~ '^[a-z0-9]+(?:[_-][a-z0-9]+)*$' THEN
        PERFORM towpath.refuse('TP400', 'queue %s is not usable: use up to 64 lower-case letters and digits, joined by _ or -',
                               towpath.quoted(left(queue, 80)));
    ELSIF priority NOT BETWEEN 1 AND 4 THEN
        PERFORM towpath.refuse('TP400', 'priority %s is out of range: use 1 (first) to 4 (last)', priority::text);
    ELSIF start_at < '0001-01-01 00:00Z' OR start_at >= '10000-01-01 00:00Z' THEN
        PERFORM towpath.refuse('TP400', 'start_at is %s: use a time in the years 1 to 9999', start_at::text);
    ELSIF jsonb_typeof(headers) <> 'object' OR jsonb_path_exists(headers, 'strict $.* ? (@.type() != "string")', silent => true) THEN
        PERFORM towpath.refuse('TP400', 'the headers are not an object of strings: write them as %s', '{"name": "value"}');
    END IF;
    d.queue := coalesce(queue, d.queue, CASE job_kind WHEN 'towpath_run' THEN 'workflows' ELSE 'effects' END);
    d.priority := coalesce(priority, d.priority, 1);
    IF headers <> '{}' THEN
        d.headers := towpath.merged_headers(d.headers, towpath.checked_json('the headers', headers::text, d.max_payload)::json);
    END IF;
    RETURN d;
END $$;

-- Has the workers on a queue fetch when the caller commits. A transaction that notifies takes a
-- cluster-wide lock to commit, so only one at a time does so for a queue. The others' jobs are
-- found by the fetch that it causes, or by the next poll. One that has notified cannot be
-- prepared, so none does on a server that allows two-phase commit.
CREATE FUNCTION towpath.announce(queue text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('max_prepared_transactions')::integer = 0
       AND pg_try_advisory_xact_lock('towpath.definition'::regclass::oid::integer, hashtext(queue COLLATE "C")) THEN
        PERFORM pg_notify(replace('towpath.river_insert' COLLATE "C", '"', ''), '{"queue":"' || queue || '"}');
    END IF;
END $$;

-- Work that was added before any worker had recorded its name, with what its caller chose.
CREATE TABLE towpath.unrouted (
    kind        text NOT NULL,
    name        text NOT NULL,
    pk          bigint NOT NULL,
    queue       text,
    priority    smallint,
    run_timeout interval,
    PRIMARY KEY (kind, name, pk)
);

-- Puts wakes on the queues of their runs.
CREATE FUNCTION towpath.move_wakes(pks bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    stray record;
BEGIN
    FOR stray IN
        SELECT s.* FROM unnest(pks) AS wanted, LATERAL ( -- given a list, Postgres 18 may skip through wake_due instead
            SELECT w.pk, w.job_id, r.queue FROM towpath.wake w, LATERAL (SELECT queue FROM towpath.run WHERE pk = w.run_pk LIMIT 1) r
            WHERE w.pk = wanted AND w.queue <> r.queue FOR UPDATE OF w SKIP LOCKED) s
    LOOP
        UPDATE towpath.wake SET queue = stray.queue, job_id = towpath.add_job('towpath_run', run_pk, stray.queue, priority, due_at)
        WHERE pk = stray.pk;
        PERFORM towpath.drop_job(stray.job_id);
    END LOOP;
END $$;

-- Gives such work the settings of its definition, now that there is one, unless it has begun. Otherwise it
-- could wait for ever on a default queue to which its workers do not listen. Returns a queue for each row dealt with.
CREATE FUNCTION towpath.reroute(at_most integer) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    u record;
    old_job bigint;
    due timestamptz;
BEGIN
    FOR u IN
        SELECT w.kind, w.name, w.pk, coalesce(w.queue, d.queue) AS queue, coalesce(w.priority, d.priority) AS priority,
               nullif(coalesce(w.run_timeout, d.run_timeout), '0') AS timeout, d.headers
        FROM towpath.definition d, LATERAL (
            SELECT * FROM towpath.unrouted WHERE kind = d.kind AND name = d.name ORDER BY pk LIMIT at_most FOR UPDATE SKIP LOCKED) w
        LIMIT at_most
    LOOP
        IF u.kind = 'towpath_run' THEN
            -- One that waits in a line has a job only for its deadline.
            SELECT job_id, CASE WHEN turn = 'waiting' THEN greatest(scheduled_at, created_at) + u.timeout ELSE due_at END INTO old_job, due
            FROM towpath.run WHERE pk = u.pk AND status = 'pending' AND started_at IS NULL FOR NO KEY UPDATE;
            IF FOUND THEN
                UPDATE towpath.run
                SET queue = u.queue, priority = u.priority, headers = towpath.merged_headers(u.headers, headers), timeout = u.timeout,
                    deadline = greatest(scheduled_at, created_at) + u.timeout, due_at = due,
                    job_id = CASE WHEN due IS NOT NULL THEN towpath.add_job(u.kind, pk, u.queue, u.priority, due) END
                WHERE pk = u.pk;
                PERFORM towpath.drop_job(old_job);
                PERFORM towpath.move_wakes(ARRAY(SELECT pk FROM towpath.wake WHERE run_pk = u.pk));
            END IF;
        ELSE
            SELECT job_id INTO old_job FROM towpath.effect
            WHERE pk = u.pk AND attempt = 0 AND (due_at IS NOT NULL OR turn = 'waiting') FOR NO KEY UPDATE;
            IF FOUND THEN
                UPDATE towpath.effect
                SET queue = u.queue, priority = u.priority, headers = towpath.merged_headers(u.headers, headers), epoch = epoch + 1,
                    job_id = CASE WHEN due_at IS NOT NULL THEN towpath.add_job(u.kind, pk, u.queue, u.priority, due_at) END
                WHERE pk = u.pk;
                PERFORM towpath.drop_job(old_job);
            END IF;
        END IF;
        DELETE FROM towpath.unrouted WHERE kind = u.kind AND name = u.name AND pk = u.pk;
        RETURN NEXT u.queue;
    END LOOP;
    -- A signal that committed after its run had moved left a wake on the old queue, which by now is among the oldest.
    PERFORM towpath.move_wakes(ARRAY(SELECT pk FROM towpath.wake ORDER BY due_at, pk LIMIT at_most));
END $$;

-- What operators' lists read; see package listing. Running work is left out, since there is never much of it.
-- The condition is spelled so that no working statement implies it, and none can be planned with these.
-- An id's prefix needs an index of its own: the unique one is in the database's collation, where a prefix is no range.
CREATE INDEX run_by_age ON towpath.run (status, tenant, workflow, created_at, pk) INCLUDE (id) WHERE status || '' <> 'running';
CREATE INDEX run_by_id ON towpath.run (status, tenant, workflow, id COLLATE "C") INCLUDE (created_at, pk) WHERE status || '' <> 'running';
CREATE INDEX effect_by_age ON towpath.effect (status, tenant, name, created_at, pk) INCLUDE (id) WHERE status || '' <> 'running';
CREATE INDEX effect_by_id ON towpath.effect (status, tenant, name, id COLLATE "C") INCLUDE (created_at, pk) WHERE status || '' <> 'running';
CREATE INDEX plan_by_age ON towpath.plan (status, tenant, name, created_at, pk) INCLUDE (id) WHERE status || '' <> 'running';
CREATE INDEX plan_by_id ON towpath.plan (status, tenant, name, id COLLATE "C") INCLUDE (created_at, pk) WHERE status || '' <> 'running';
CREATE INDEX event_by_age ON towpath.event (tenant, name, emitted_at, pk) INCLUDE (key) WHERE due_at IS NULL;

-- Runs that ended with a compensation that failed.
CREATE INDEX run_noted ON towpath.run (tenant, pk) WHERE note IS NOT NULL AND finished_at IS NOT NULL;

CREATE VIEW towpath.runs AS
SELECT r.tenant, r.id, r.workflow, r.status, r.input, r.output, r.error, r.note, r.queue, r.priority, r.headers,
       (SELECT p.id FROM towpath.run p WHERE p.pk = r.parent_pk) AS parent_id, r.generation, r.owner AS worker,
       r.created_at, r.scheduled_at, r.started_at, r.finished_at
FROM towpath.run r;

CREATE VIEW towpath.effects AS
SELECT e.tenant, e.id, e.name AS effect, e.status, e.input, e.output, e.error, e.note, e.queue, e.priority,
       e.headers, (SELECT r.id FROM towpath.run r WHERE r.pk = e.run_pk) AS run_id,
       (SELECT o.id FROM towpath.effect o WHERE o.pk = e.compensates) AS compensates,
       e.attempt AS attempts, e.reference, e.action_id, e.flagged, e.acknowledged,
       e.created_at, e.due_at AS next_attempt_at, e.unknown_since, e.finished_at
FROM towpath.effect e;

CREATE VIEW towpath.history AS
SELECT r.tenant, r.id AS run_id, h.* FROM towpath.run r CROSS JOIN LATERAL (
    SELECT j.generation, j.seq, j.branch, j.name, j.occurrence, j.kind, j.status, j.attempt, j.output, j.error,
           j.worker, NULL AS actor, NULL AS note, j.due_at, j.started_at, j.recorded_at,
           NULL AS effect_id, NULL AS plan_id, NULL::integer AS plan_step
    FROM towpath.journal j WHERE j.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, e.name, NULL, 'attempt', coalesce(a.outcome, 'running'), a.number, NULL, a.error,
           a.worker, NULL, NULL, a.deadline, a.started_at, coalesce(a.ended_at, a.started_at), e.id, NULL, NULL
    FROM towpath.effect e JOIN towpath.attempt a ON a.effect_pk = e.pk WHERE e.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, e.name, NULL, 'resolution', s.outcome, s.attempt, NULL, NULL,
           NULL, s.actor, s.note, NULL, s.resolved_at, s.resolved_at, e.id, NULL, NULL
    FROM towpath.effect e JOIN towpath.resolution s ON s.effect_pk = e.pk WHERE e.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, p.name, NULL, 'resolution', s.outcome, s.attempt, NULL, NULL,
           NULL, s.actor, s.note, NULL, s.resolved_at, s.resolved_at, NULL, p.id, s.step
    FROM towpath.plan p JOIN towpath.resolution s ON s.plan_pk = p.pk WHERE p.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, a.action, NULL, 'action', 'completed', NULL, NULL, NULL,
           NULL, a.actor, a.reason, NULL, a.taken_at, a.taken_at, NULL, NULL, NULL
    FROM towpath.action a WHERE a.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, s.name || CASE WHEN s.key <> '' THEN '[' || s.key || ']' ELSE '' END, NULL, s.kind,
           CASE WHEN r.finished_at IS NULL THEN 'queued' ELSE 'undelivered' END, NULL, s.payload, NULL,
           NULL, NULL, NULL, NULL, s.sent_at, s.sent_at, NULL, NULL, NULL
    FROM towpath.signal s WHERE s.run_pk = r.pk AND s.consumed_at IS NULL
) h;

INSERT INTO towpath.towpath_migration (version, name, compatible) VALUES (1, 'initial', false);

COMMIT;

-- Towpath migration 2 (second_release)
BEGIN ISOLATION LEVEL READ COMMITTED;

-- Takes every lock that this migration needs, before it changes anything. Taken one at a time as it went, they could
-- deadlock with an application's transaction, and one long reader would keep all writers queued behind the migration.
DO $$
DECLARE
    -- Writers come to river_job last, and so must this.
    tables CONSTANT text[] := '{run,journal,signal,run_state,effect,evidence,plan,pass,line_start,work_limit,retention,queue_action,action,definition,lease,river_job}';
    views CONSTANT text[] := '{runs,effects,history,lapsed_reservation}';
    given CONSTANT text := current_setting('lock_timeout');
    gives_up CONSTANT timestamptz := clock_timestamp() + coalesce(nullif(given::interval, '0'), '5 min');
    try integer := 0;
    budget interval;
    try_ends timestamptz;
    relation text;
BEGIN
    -- This mode stops no writer. So it may wait for all the time that is left, which is what makes autovacuum give way.
    FOREACH relation IN ARRAY tables LOOP
        PERFORM set_config('lock_timeout', greatest(1, extract(epoch FROM gives_up - clock_timestamp()) * 1000)::integer::text, true);
        EXECUTE 'LOCK towpath.' || relation || ' IN SHARE UPDATE EXCLUSIVE MODE';
    END LOOP;
    LOOP
        -- From 25 to 800 ms, and round again. That is less than the default deadlock_timeout, so it is the migration that backs off.
        budget := interval '25 ms' * 2 ^ (try % 6);
        try_ends := clock_timestamp() + budget;
        BEGIN
            -- Locking a view locks its tables too, so the views come second.
            FOREACH relation IN ARRAY tables || views LOOP
                PERFORM set_config('lock_timeout', greatest(1, extract(epoch FROM try_ends - clock_timestamp()) * 1000)::integer::text, true);
                EXECUTE 'LOCK towpath.' || relation;
            END LOOP;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN -- which releases this try's locks
            IF clock_timestamp() > gives_up THEN
                RAISE EXCEPTION 'lock timeout: other transactions keep using %. End the long ones, such as a dump, and migrate again', relation
                USING ERRCODE = 'lock_not_available';
            END IF;
        END;
        PERFORM pg_sleep_for(budget * 2); -- writers catch up
        try := try + 1;
    END LOOP;
    PERFORM set_config('lock_timeout', given, true);
END $$;

-- A worker checks the schema's version only as it starts. Those of the first release that are still running do not know
-- this release's rules, so the database refuses them any more work.
-- Until their leases run out, they can still report the calls that they have begun.

CREATE FUNCTION towpath.refuse_old_worker() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RAISE EXCEPTION 'the schema has been migrated to version 2, and this build of Towpath is too old to work on it: deploy a newer one'
    USING ERRCODE = 'object_not_in_prerequisite_state';
END $$;

-- They can neither renew a lease nor take work from a worker that has lost its own.
ALTER TABLE towpath.lease RENAME TO worker_lease;
CREATE VIEW towpath.lease AS
SELECT id, handles, started_at, expires_at FROM towpath.worker_lease WHERE towpath.refuse_old_worker() WITH CHECK OPTION;

-- Their clean-up, which a client can run too, would delete what forks, shared effects and successors need. It reads this before each batch.
ALTER TABLE towpath.retention RENAME TO retention_rule;
CREATE VIEW towpath.retention AS SELECT kind, name, keep FROM towpath.retention_rule WHERE towpath.refuse_old_worker() WITH CHECK OPTION;

-- This ends the claims that they hold.
UPDATE towpath.run SET epoch = epoch + 1 WHERE status = 'running';

-- They trust their last renewal for a while, so they must not get jobs or runs either.
-- Their ids end in a dash and eight characters. A later worker's ends in a dot and the version of its schema.
CREATE FUNCTION towpath.old_worker_takes_work() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM towpath.refuse_old_worker();
    RETURN NULL;
END $$;

CREATE TRIGGER job_refuses_old_worker AFTER UPDATE OF attempted_by ON towpath.river_job
FOR EACH ROW WHEN (NEW.attempted_by[cardinality(NEW.attempted_by)] LIKE '%-________' AND NEW.state = 'running' AND NEW.kind ^@ 'towpath_')
EXECUTE FUNCTION towpath.old_worker_takes_work();

CREATE TRIGGER run_refuses_old_worker AFTER UPDATE OF epoch ON towpath.run
FOR EACH ROW WHEN (NEW.owner LIKE '%-________') EXECUTE FUNCTION towpath.old_worker_takes_work();

-- Under a publication of all tables, Postgres deletes only from a table that has a replica identity.
-- These rows have no key, so the whole row stands for itself.
ALTER TABLE towpath.line_start REPLICA IDENTITY FULL;

-- When the thing that an entry waited for happened, if that was before the entry was recorded.
-- A Select compares these times, so that its winner does not depend on when a worker came to look.
ALTER TABLE towpath.journal ADD COLUMN ready_at timestamptz;

-- Origin marks a row that a fork has from its source: inherited if from before the cut, and reused if from after it.
-- A fingerprint stands for a large input, and lets replay check that without encoding it.
ALTER TABLE towpath.journal ADD COLUMN origin text, ADD COLUMN fingerprint bytea;

-- The topics of mailboxes that refuse messages, since their run has emptied them and is about to end.
ALTER TABLE towpath.run ADD COLUMN sealed text[];

-- Whether a run that waits for a slot can never get one, because a run that waits for it holds
-- one, and every other holder is in the same trap. A holder with a timer of its own may yet give up.
CREATE FUNCTION towpath.starved(child bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    waiting record;
    ancestors bigint[];
    holds_slot boolean;
BEGIN
    SELECT line_pk, parent_pk INTO waiting FROM towpath.run WHERE pk = child;
    WITH RECURSIVE above AS (
        SELECT pk, parent_pk, detached, line_pk, turn FROM towpath.run WHERE pk = waiting.parent_pk AND finished_at IS NULL
      UNION ALL
        SELECT r.* FROM above, LATERAL (
            SELECT pk, parent_pk, detached, line_pk, turn FROM towpath.run WHERE pk = above.parent_pk AND finished_at IS NULL LIMIT 1) r
        WHERE NOT above.detached)
    SELECT array_agg(pk), bool_or(line_pk = waiting.line_pk AND turn = 'taken') INTO ancestors, holds_slot FROM above;
    IF holds_slot IS NOT TRUE THEN
        RETURN false;
    END IF;
    RETURN NOT EXISTS (
        SELECT FROM towpath.run holder
        WHERE line_pk = waiting.line_pk AND turn = 'taken' AND finished_at IS NULL AND pk <> waiting.parent_pk
          AND (cancelled OR (status = 'waiting' AND due_at IS NOT NULL AND due_at IS DISTINCT FROM deadline)
               OR (pk <> ALL (ancestors) AND NOT EXISTS (
                   WITH RECURSIVE below AS (
                       SELECT holder.pk, holder.line_pk, holder.turn
                     UNION ALL
                       SELECT r.* FROM below, LATERAL (
                           SELECT pk, line_pk, turn FROM towpath.run
                           WHERE parent_pk = below.pk AND NOT detached AND finished_at IS NULL OFFSET 0) r)
                   SELECT FROM below WHERE line_pk = waiting.line_pk AND turn = 'waiting'))));
END $$;

-- Whether a blocked run's error says that its child is starved. The text is searched, since -> fails on some stored errors.
CREATE FUNCTION towpath.blocked_for_a_slot(error json) RETURNS boolean LANGUAGE sql IMMUTABLE
AS $$ SELECT coalesce(strpos(error::text, '"details":{"starved":true}') > 0, false) $$;

-- Puts a run in a line: with a turn it keeps its job, and without it only a timer for its deadline.
-- One that is being cancelled stays out, since it needs its job and would never be given a turn.
-- The result is whether it joined, or null if its row is locked.
CREATE OR REPLACE FUNCTION towpath.seat_run(member bigint, target bigint, has_turn boolean, why text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    r record;
BEGIN
    SELECT turn = 'unasked' AND status = 'pending' AND NOT cancelled AS unasked, job_id, parent_pk INTO r
    FROM towpath.run WHERE pk = member FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN CASE WHEN NOT EXISTS (SELECT FROM towpath.run WHERE pk = member) THEN false END;
    ELSIF r.unasked IS NOT TRUE THEN
        RETURN false;
    ELSIF has_turn THEN
        UPDATE towpath.run SET line_pk = target, turn = 'taken' WHERE pk = member;
    ELSE
        UPDATE towpath.run
        SET line_pk = target, turn = 'waiting', note = why, due_at = deadline,
            job_id = CASE WHEN deadline IS NOT NULL THEN towpath.add_job('towpath_run', pk, queue, priority, deadline) END
        WHERE pk = member;
        PERFORM towpath.drop_job(r.job_id);
        -- Only the parent's code knows whether it depends on this child.
        IF r.parent_pk IS NOT NULL AND towpath.starved(member) THEN
            PERFORM towpath.wake_run(r.parent_pk, 'child:' || member);
        END IF;
    END IF;
    RETURN true;
END $$;

-- The bytes in the largest result that a run had recorded when a worker last let go of it. Workers admit large work by bytes.
ALTER TABLE towpath.run ADD COLUMN largest_result integer NOT NULL DEFAULT 0;

-- About how many bytes a stored value takes once it is read. Only a compressed one has to be read to tell.
CREATE FUNCTION towpath.read_size(value json) RETURNS integer LANGUAGE sql STABLE
AS $$ SELECT CASE WHEN pg_column_compression(value) IS NULL THEN pg_column_size(value) ELSE octet_length(value::text) END $$;

-- A definition of the kind 'authorizer' says that only a worker with an authorizer may send the
-- effects of that name. This is the record of who has removed one, and why.
CREATE TABLE towpath.approval_lift (
    pk        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name      text NOT NULL,
    actor     text NOT NULL,
    reason    text NOT NULL,
    lifted_at timestamptz NOT NULL DEFAULT towpath.clock()
);

CREATE TRIGGER approval_lift_is_final BEFORE UPDATE OR DELETE OR TRUNCATE ON towpath.approval_lift
FOR EACH STATEMENT EXECUTE FUNCTION towpath.refuse_edit();

-- A plan needs a turn for each attempt of a step, and waits in the same lines as runs and effects do. It asks while
-- it is running. If the turn is slow to come, its worker lets it go: it is then pending, and has no job until its turn.
--
-- A plan's row is locked before its line's. Whoever holds a line skips the plans that are locked.
-- None of this changes a plan's epoch, which is the revision of its checkpoint.
ALTER TABLE towpath.plan
    ADD COLUMN line_pk bigint,      -- the line that it last joined
    ADD COLUMN turn    text,        -- waiting or taken, while it is in that line
    ADD COLUMN turn_at timestamptz; -- since when it waits, or from when it may use its turn; null once the attempt has begun
CREATE INDEX plan_line ON towpath.plan (line_pk, turn, priority, turn_at) WHERE turn IS NOT NULL;

-- Puts a worker's running plan in its line, unless it is there already. Wait is the nanoseconds
-- until the plan may use its turn, or null if it has none. Jobs are those that advancing the line added.
CREATE FUNCTION towpath.ask_plan_turn(member bigint, worker text, line_id text, OUT wait bigint, OUT jobs json) LANGUAGE plpgsql AS $$
DECLARE
    p record;
BEGIN
    SELECT name, line_pk, turn, status = 'running' AND owner = worker AS held INTO p FROM towpath.plan WHERE pk = member FOR NO KEY UPDATE;
    IF p.held IS NOT TRUE THEN
        RETURN;
    END IF;
    IF p.turn IS NULL THEN
        -- The update changes nothing. It locks a line that exists, so that nobody removes it as empty meanwhile.
        INSERT INTO towpath.line AS l (id, kind, name) VALUES (line_id, 'towpath_plan', p.name)
        ON CONFLICT (id) DO UPDATE SET recent = l.recent RETURNING pk INTO p.line_pk;
        UPDATE towpath.plan SET line_pk = p.line_pk, turn = 'waiting', turn_at = towpath.clock() WHERE pk = member;
    END IF;
    IF p.turn IS DISTINCT FROM 'taken' THEN
        jobs := towpath.advance_lines(ARRAY[p.line_pk], '{}');
    END IF;
    SELECT extract(epoch FROM turn_at - towpath.clock()) * 1e9 INTO wait FROM towpath.plan WHERE pk = member AND turn = 'taken';
END $$;

-- Brings a plan's turn into line with the checkpoint that has just been saved, and returns the jobs that this added.
CREATE FUNCTION towpath.update_plan_turn(member bigint, in_attempt boolean, not_before timestamptz) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    p record;
    due timestamptz;
BEGIN
    SELECT name, status, queue, line_pk, turn, turn_at, due_at, job_id INTO p FROM towpath.plan WHERE pk = member;
    IF in_attempt AND p.turn_at IS NOT NULL THEN -- it has begun to use its turn
        UPDATE towpath.plan SET turn = 'taken', turn_at = NULL WHERE pk = member;
        RETURN towpath.advance_lines(ARRAY[p.line_pk], '{true}');
    ELSIF in_attempt THEN
        RETURN NULL;
    ELSIF p.turn_at IS NULL OR p.status NOT IN ('pending', 'running') OR not_before > towpath.clock() THEN -- it has used it, or cannot now
        UPDATE towpath.plan SET turn = NULL, turn_at = NULL WHERE pk = member;
        RETURN towpath.advance_lines(ARRAY[p.line_pk], '{}');
    ELSIF p.status = 'pending' AND (p.turn = 'waiting' OR p.turn_at > p.due_at) THEN -- its job would come before its turn
        due := CASE WHEN p.turn = 'taken' THEN p.turn_at END;
        UPDATE towpath.plan
        SET due_at = due, note = CASE
                WHEN EXISTS (SELECT FROM towpath.breaker WHERE line_id = (SELECT id FROM towpath.line WHERE pk = p.line_pk)) THEN towpath.breaker_note(name)
                ELSE 'waiting for its turn under the limit of ' || to_json(name)::text END,
            job_id = CASE WHEN due IS NOT NULL THEN towpath.add_job('towpath_plan', pk, queue, priority, due) END
        WHERE pk = member;
        PERFORM towpath.drop_job(p.job_id);
    END IF;
    IF due IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN json_build_array(json_build_object('queue', p.queue, 'wait', (extract(epoch FROM due - towpath.clock()) * 1e9)::bigint));
END $$;

-- Gives turns, from the time due, to the plans that have waited longest. A pending one gets a job, and a running one's worker asks again.
CREATE FUNCTION towpath.give_plan_turns(target bigint, turns integer, due timestamptz, moment timestamptz)
RETURNS TABLE (job_queue text, wait bigint) LANGUAGE plpgsql AS $$
DECLARE
    next record;
    given integer := 0;
BEGIN
    FOR next IN
        SELECT pk, status FROM towpath.plan WHERE line_pk = target AND turn = 'waiting'
        ORDER BY priority, turn_at LIMIT turns FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        given := given + 1;
        UPDATE towpath.plan SET turn = 'taken', turn_at = due WHERE pk = next.pk;
        IF next.status = 'pending' THEN
            RETURN QUERY
            UPDATE towpath.plan
            SET note = CASE WHEN due > moment THEN note END, due_at = due, job_id = towpath.add_job('towpath_plan', pk, queue, priority, due)
            WHERE pk = next.pk RETURNING queue, (extract(epoch FROM due - moment) * 1e9)::bigint;
        END IF;
    END LOOP;
    -- Any that still waits is locked. Its job brings a worker back to the line.
    IF given < turns THEN
        PERFORM towpath.add_job('towpath_plan', pk, queue, priority, moment + interval '100 ms')
        FROM (SELECT pk, queue, priority FROM towpath.plan WHERE line_pk = target AND turn = 'waiting' LIMIT 1) skipped;
    END IF;
END $$;

-- Takes back a turn that was given for a later time, under a rate that has changed since. It returns the line.
CREATE FUNCTION towpath.recall_plan_turn(target bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    timed record;
BEGIN
    PERFORM FROM towpath.line WHERE pk = target FOR NO KEY UPDATE;
    FOR timed IN
        SELECT pk, job_id FROM towpath.plan
        WHERE line_pk = target AND turn = 'taken' AND turn_at > towpath.clock() FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        -- It was first in the line, and stays so.
        UPDATE towpath.plan SET turn = 'waiting', turn_at = '-infinity', due_at = NULL, job_id = NULL WHERE pk = timed.pk;
        PERFORM towpath.drop_job(timed.job_id);
    END LOOP;
    RETURN target;
END $$;

-- These three are those of 001_initial/70_limits.sql, with branches for plans and for the breakers of 33_breakers.sql.

CREATE OR REPLACE FUNCTION towpath.line_has(target bigint, line_kind text, wanted text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF line_kind = 'towpath_run' THEN
        RETURN EXISTS (SELECT FROM towpath.run WHERE line_pk = target AND turn = wanted AND finished_at IS NULL);
    ELSIF line_kind = 'towpath_plan' THEN
        RETURN EXISTS (SELECT FROM towpath.plan WHERE line_pk = target AND turn = wanted);
    END IF;
    RETURN EXISTS (SELECT FROM towpath.effect WHERE line_pk = target AND turn = wanted);
END $$;

CREATE OR REPLACE FUNCTION towpath.line_room(target bigint, begun integer, OUT line_kind text, OUT room integer, OUT opens_at timestamptz)
LANGUAGE plpgsql AS $$
DECLARE
    rule record;
    breaker record;
    taken integer;
    unused integer := 0;
    expired integer := 0;
BEGIN
    SELECT l.id, l.kind, l.recent, w.at_once, w.rate, w.period INTO rule
    FROM towpath.line l LEFT JOIN towpath.work_limit w USING (kind, name) WHERE l.pk = target FOR NO KEY UPDATE OF l;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    line_kind := rule.kind;
    IF rule.recent > 0 THEN
        DELETE FROM towpath.line_start
        WHERE line_pk = target AND started_at <= (SELECT coalesce(towpath.clock() - rule.period, 'infinity'));
        GET DIAGNOSTICS expired = ROW_COUNT;
    END IF;
    IF rule.rate IS NULL THEN
        begun := 0;
    ELSIF begun > 0 THEN
        INSERT INTO towpath.line_start SELECT target, towpath.clock() FROM generate_series(1, begun);
    END IF;
    -- Written even if it is the same, so that a session above READ COMMITTED fails rather than count from an old snapshot.
    rule.recent := rule.recent - expired + begun;
    UPDATE towpath.line SET recent = rule.recent WHERE pk = target;

    IF line_kind = 'towpath_run' THEN
        SELECT count(*) INTO taken FROM towpath.run WHERE line_pk = target AND turn = 'taken' AND finished_at IS NULL;
    ELSIF line_kind = 'towpath_plan' THEN
        SELECT count(*), count(turn_at) INTO taken, unused FROM towpath.plan WHERE line_pk = target AND turn = 'taken';
    ELSE
        SELECT count(*), count(*) FILTER (WHERE status <> 'running') INTO taken, unused
        FROM towpath.effect WHERE line_pk = target AND turn = 'taken';
    END IF;
    room := greatest(least(rule.at_once - taken, rule.rate - rule.recent - unused, 2147483647), 0);
    IF rule.recent >= rule.rate AND unused = 0 AND (taken >= rule.at_once) IS NOT TRUE THEN
        SELECT started_at + rule.period INTO opens_at FROM towpath.line_start
        WHERE line_pk = target ORDER BY started_at OFFSET rule.recent - rule.rate LIMIT 1;
    END IF;

    SELECT state, allowed, retry_at INTO breaker FROM towpath.breaker WHERE line_id = rule.id;
    IF NOT FOUND THEN
        RETURN;
    ELSIF breaker.state = 'closed' THEN -- it may have held millions, which must not all get their jobs in one commit
        room := greatest(least(room, 256 - unused), 0);
    ELSIF taken >= breaker.allowed THEN
        room := 0;
        opens_at := NULL;
    ELSIF breaker.retry_at > towpath.clock() THEN
        opens_at := CASE WHEN room > 0 OR opens_at IS NOT NULL THEN greatest(opens_at, breaker.retry_at) END;
        room := 0;
    ELSE
        room := least(room, breaker.allowed - taken);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION towpath.advance_line(target bigint, begun integer) RETURNS TABLE (job_queue text, wait bigint)
LANGUAGE plpgsql AS $$
DECLARE
    free record := towpath.line_room(target, begun);
    turns integer := CASE WHEN free.opens_at IS NULL THEN free.room ELSE 1 END;
    moment timestamptz := towpath.clock();
    due timestamptz := greatest(free.opens_at, moment);
    given integer;
    after_priority smallint;
    after_pk bigint;
BEGIN
    IF turns > 0 AND free.line_kind = 'towpath_run' THEN
        -- This waits for a locked run, since skipping it would break the order. No application locks one.
        RETURN QUERY
        WITH next AS (
            SELECT pk, job_id FROM towpath.run
            WHERE line_pk = target AND turn = 'waiting' AND finished_at IS NULL AND status || '' = 'pending' AND NOT cancelled
            ORDER BY greatest(scheduled_at, created_at), pk LIMIT turns FOR NO KEY UPDATE),
        called AS (
            UPDATE towpath.run r
            SET turn = 'taken', note = NULL, due_at = due, job_id = towpath.add_job('towpath_run', r.pk, r.queue, r.priority, due)
            FROM next WHERE r.pk = ANY (ARRAY[next.pk]) RETURNING r.queue, towpath.drop_job(next.job_id))
        SELECT queue, 0::bigint FROM called;
    ELSIF turns > 0 AND free.line_kind = 'towpath_plan' THEN
        RETURN QUERY SELECT * FROM towpath.give_plan_turns(target, turns, due, moment);
    ELSIF turns > 0 THEN
        SELECT * INTO after_priority, after_pk FROM towpath.next_probe(target);
        RETURN QUERY
        WITH next AS (
            SELECT pk FROM towpath.effect
            WHERE line_pk = target AND turn = 'waiting' AND (priority, pk) > (coalesce(after_priority, 0::smallint), coalesce(after_pk, 0))
            ORDER BY priority, pk LIMIT turns FOR NO KEY UPDATE SKIP LOCKED)
        UPDATE towpath.effect e
        SET epoch = epoch + 1, turn = 'taken', status = CASE WHEN due > moment THEN 'held' ELSE 'pending' END,
            note = CASE WHEN due > moment THEN note END,
            due_at = due, job_id = towpath.add_job('towpath_effect', e.pk, e.queue, e.priority, due)
        FROM next WHERE e.pk = ANY (ARRAY[next.pk]) RETURNING e.queue, (extract(epoch FROM due - moment) * 1e9)::bigint;
        GET DIAGNOSTICS given = ROW_COUNT;
        -- Any that still waits is locked, perhaps by an application. Its job brings a worker back to the line.
        IF given < turns THEN
            PERFORM towpath.add_job('towpath_effect', pk, queue, priority, moment + interval '1 s')
            FROM (SELECT pk, queue, priority FROM towpath.effect WHERE line_pk = target AND turn = 'waiting' LIMIT 1) skipped;
        END IF;
    END IF;
    DELETE FROM towpath.breaker
    WHERE line_id = (SELECT id FROM towpath.line WHERE pk = target) AND state = 'closed' AND NOT towpath.line_has(target, kind, 'waiting');
    DELETE FROM towpath.line WHERE pk = target AND recent = 0
        AND NOT towpath.line_has(pk, kind, 'taken') AND NOT towpath.line_has(pk, kind, 'waiting');
END $$;

-- A reconciliation pass asks about unknown plans as it does about unknown effects.
ALTER TABLE towpath.plan
    ADD COLUMN unknown_at  timestamptz, -- its last change, while it is unknown. An attempt that has reported back had done so by then
    ADD COLUMN checked_at  timestamptz, -- when a pass last took it up
    ADD COLUMN check_owner text,        -- the worker that is asking the provider, until check_until
    ADD COLUMN check_until timestamptz;
CREATE INDEX plan_unchecked ON towpath.plan (name, greatest(checked_at, unknown_at, created_at)) WHERE status = 'unknown';

ALTER TABLE towpath.pass ADD COLUMN plans boolean NOT NULL DEFAULT false; -- its name is a plan's
;

-- A circuit breaker is a limit that a failing provider puts on one line: see line_room. It has a row only from when it
-- opens until the work that it held has been let go. The row changes only under the lock of its line.
--
--   open        One call at a time, and none before retry_at. A failure puts that off, twice as far each time.
--   recovering  A call has been answered. Each further answer allows one more at once.
--   closed      New work passes it by. Its line is still being emptied.
--   forced      An operator has opened it, and no call is made until one closes it.
CREATE TABLE towpath.breaker (
    line_id        text PRIMARY KEY,
    kind           text NOT NULL,
    tenant         text NOT NULL,
    name           text NOT NULL,
    key            text NOT NULL, -- cut short if it is long
    state          text NOT NULL,
    allowed        integer NOT NULL, -- calls at once
    failed_probes  integer NOT NULL DEFAULT 0,
    probe_priority smallint NOT NULL DEFAULT 0, -- how far through its line the probes have got: see next_probe
    probe_pk       bigint NOT NULL DEFAULT 0,
    probe_until    bigint NOT NULL DEFAULT 0,
    opened_at      timestamptz NOT NULL,
    retry_at       timestamptz NOT NULL, -- a call that began before this says nothing new of the provider
    actor          text NOT NULL DEFAULT '',
    reason         text NOT NULL
);
CREATE INDEX breaker_name ON towpath.breaker (tenant, name, kind);

-- Who opened or closed a breaker, and why.
CREATE TABLE towpath.breaker_action (
    pk       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant   text NOT NULL,
    name     text NOT NULL,
    key      text NOT NULL,
    action   text NOT NULL,
    actor    text NOT NULL,
    reason   text NOT NULL,
    taken_at timestamptz NOT NULL DEFAULT towpath.clock()
);

ALTER TABLE towpath.work_limit ADD COLUMN keyed boolean NOT NULL DEFAULT false;

-- Locks a line, and makes it if need be. Advancing it afterwards removes it again if it is empty.
CREATE FUNCTION towpath.lock_line(its_id text, its_kind text, its_name text) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO towpath.line AS l (id, kind, name) VALUES (its_id, its_kind, its_name) ON CONFLICT (id) DO UPDATE SET recent = l.recent RETURNING pk
$$;

-- Takes back the turns in a locked line that have not been used, and gives out what its breaker now allows.
CREATE FUNCTION towpath.reset_turns(target bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    unused record;
BEGIN
    FOR unused IN
        SELECT pk, job_id FROM towpath.effect
        WHERE line_pk = target AND turn = 'taken' AND status || '' <> 'running' FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        UPDATE towpath.effect
        SET epoch = epoch + 1, turn = 'waiting', status = 'held', due_at = NULL, job_id = NULL, note = towpath.breaker_note(name)
        WHERE pk = unused.pk;
        PERFORM towpath.drop_job(unused.job_id);
    END LOOP;
    RETURN towpath.advance_lines(ARRAY[towpath.recall_plan_turn(target)], '{}');
END $$;

CREATE FUNCTION towpath.breaker_note(name text) RETURNS text LANGUAGE sql STABLE
AS $$ SELECT 'waiting for the circuit breaker of ' || to_json(name)::text || ' to close' $$;

-- Returns the place in a locked line after which its next effect is taken. Under an open breaker the members take turns as its probe,
-- so that none spends all its attempts on the outage. A round leaves out those that came after it began, or it might never end.
-- Every other probe is a recent effect that has not been tried, since the rest may be failing for reasons of their own.
CREATE FUNCTION towpath.next_probe(target bigint, OUT after_priority smallint, OUT after_pk bigint) LANGUAGE plpgsql AS $$
DECLARE
    b towpath.breaker;
BEGIN
    SELECT * INTO b FROM towpath.breaker WHERE line_id = (SELECT id FROM towpath.line WHERE pk = target) AND state = 'open';
    IF b.failed_probes % 2 = 1 THEN
        SELECT priority, pk - 1 INTO after_priority, after_pk FROM (
            SELECT priority, pk, attempt FROM towpath.effect WHERE line_pk = target AND turn = 'waiting' ORDER BY priority DESC, pk DESC LIMIT 100) recent
        WHERE attempt = 0 ORDER BY pk DESC LIMIT 1;
    END IF;
    IF b.state IS NULL OR after_pk IS NOT NULL THEN
        RETURN;
    ELSIF (SELECT pk <= b.probe_until FROM towpath.effect WHERE line_pk = target AND turn = 'waiting' AND (priority, pk) > (b.probe_priority, b.probe_pk)
           ORDER BY priority, pk LIMIT 1) THEN
        after_priority := b.probe_priority;
        after_pk := b.probe_pk;
    ELSE
        UPDATE towpath.breaker SET probe_priority = 0, probe_pk = 0, probe_until = (SELECT coalesce(max(pk), 0) FROM towpath.effect) WHERE line_id = b.line_id;
    END IF;
END $$;

-- Notes a call that was unknown or not applied. Trips says that its worker has seen several in a row. It returns the jobs that this added.
CREATE FUNCTION towpath.breaker_failure(its_id text, its_kind text, its_tenant text, its_name text, its_key text, began timestamptz,
                                        trips boolean, retry_after interval, why text, member_priority smallint, member bigint)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    target bigint := towpath.lock_line(its_id, its_kind, its_name);
    now timestamptz := towpath.clock();
    b towpath.breaker;
    probes integer;
BEGIN
    SELECT * INTO b FROM towpath.breaker WHERE line_id = its_id;
    IF b.state = 'open' AND began < b.retry_at AND retry_after > '0' AND now + retry_after > b.retry_at + interval '1 s' THEN
        UPDATE towpath.breaker SET retry_at = now + retry_after WHERE line_id = its_id;
    ELSIF b.state = 'forced' OR began < b.retry_at OR NOT (trips OR b.state IS NOT DISTINCT FROM 'open') THEN
        RETURN towpath.advance_lines(ARRAY[target], '{}');
    ELSE
        probes := CASE WHEN b.state = 'open' THEN b.failed_probes + 1 ELSE 0 END;
        IF b.state = 'open' AND b.failed_probes % 2 = 1 AND (SELECT attempt = 1 FROM towpath.effect WHERE pk = member) THEN
            member_priority := b.probe_priority; -- it went out of turn
            member := b.probe_pk;
        END IF;
        INSERT INTO towpath.breaker AS old (line_id, kind, tenant, name, key, state, allowed, opened_at, retry_at, reason)
        VALUES (its_id, its_kind, its_tenant, its_name, left(its_key, 200), 'open', 1, now,
                now + greatest(retry_after, least(interval '1 s' * 2 ^ least(probes, 6), '1 min') * (0.9 + random() / 10)), why)
        ON CONFLICT (line_id) DO UPDATE
        SET state = 'open', allowed = 1, failed_probes = probes, probe_priority = member_priority, probe_pk = member, actor = '',
            opened_at = CASE WHEN old.state = 'closed' THEN now ELSE old.opened_at END, retry_at = excluded.retry_at, reason = why;
    END IF;
    RETURN towpath.reset_turns(target);
END $$;

-- Notes a call that the provider has answered, with a success or a refusal.
CREATE FUNCTION towpath.breaker_answer(its_id text, its_kind text, its_name text, began timestamptz) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    target bigint := towpath.lock_line(its_id, its_kind, its_name);
BEGIN
    UPDATE towpath.breaker
    SET allowed = allowed + 1,
        state = CASE WHEN allowed < 255 AND towpath.line_has(target, kind, 'waiting') THEN 'recovering' ELSE 'closed' END
    WHERE line_id = its_id AND state IN ('open', 'recovering') AND began >= retry_at;
    RETURN towpath.advance_lines(ARRAY[target], '{}');
END $$;

-- Opens a breaker until it is closed, or closes it, for an operator.
CREATE FUNCTION towpath.set_breaker(its_id text, its_kind text, its_tenant text, its_name text, its_key text, opens boolean, who text, why text)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    target bigint := towpath.lock_line(its_id, its_kind, its_name);
    now timestamptz := towpath.clock();
BEGIN
    INSERT INTO towpath.breaker AS old (line_id, kind, tenant, name, key, state, allowed, opened_at, retry_at, actor, reason)
    VALUES (its_id, its_kind, its_tenant, its_name, left(its_key, 200), CASE WHEN opens THEN 'forced' ELSE 'closed' END, 0, now, now, who, why)
    ON CONFLICT (line_id) DO UPDATE SET state = excluded.state, allowed = 0, retry_at = now, actor = who, reason = why
    WHERE old.state <> excluded.state;
    RETURN towpath.reset_turns(target);
END $$;

-- River fetches a queue's jobs by priority, and then by scheduled_at. While a queue has a backlog from more than one
-- source, its workers move the jobs that should go next to the front, by giving them a time early in 1970.
--
-- A job's flow names its source. The high bits stand for its tenant. Bit 31 is set for a run that has begun, and
-- the rest stand for its fair key and, for an effect or a plan, its name. Two sources that collide only share a flow.
CREATE FUNCTION towpath.flow_of(tenant text, begun boolean, lane text, headers json) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT ((hashtext(tenant COLLATE "C") & 1073741823)::bigint << 32) + (begun::integer::bigint << 31)
         -- The text is searched, since ->> fails on some stored headers.
         + (hashtext(concat(lane, ' ', substring(headers::text COLLATE "C" FROM E'"towpath-fair-key":\\s*"((?:[^"\\\\]|\\\\.)*)"')) COLLATE "C") & 2147483647)
$$;

CREATE FUNCTION towpath.job_flow(args jsonb) RETURNS bigint LANGUAGE sql IMMUTABLE
AS $$ SELECT coalesce((args ->> 'flow')::bigint, 0) $$;

-- When a job fell due, even if it has been moved.
CREATE FUNCTION towpath.job_due(scheduled_at timestamptz, metadata jsonb) RETURNS timestamptz LANGUAGE sql STABLE
AS $$ SELECT coalesce(CASE WHEN scheduled_at < '1971-01-01' THEN (metadata ->> 'due')::timestamptz END, scheduled_at) $$;

-- The expression is job_flow's.
CREATE INDEX river_job_flow ON towpath.river_job (queue, priority, coalesce((args ->> 'flow')::bigint, 0), scheduled_at, id)
WHERE state = 'available' AND kind IN ('towpath_run', 'towpath_effect', 'towpath_plan');

-- That of 001_initial/50_jobs.sql, which also says in each job whose it is.
CREATE OR REPLACE FUNCTION towpath.add_jobs(job_kind text, ids bigint[], pks bigint[], queues text[], priorities smallint[],
                                            dues timestamptz[]) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO towpath.river_job (id, kind, args, queue, priority, max_attempts, scheduled_at, state)
    SELECT id, job_kind, coalesce(CASE job_kind
               WHEN 'towpath_run' THEN (
                   SELECT jsonb_build_object('id', pk, 'tenant', tenant, 'name', workflow, 'flow', towpath.flow_of(tenant, started_at IS NOT NULL, '', headers))
                   FROM towpath.run WHERE pk = job.pk)
               WHEN 'towpath_effect' THEN (
                   SELECT jsonb_build_object('id', pk, 'tenant', tenant, 'name', name, 'flow', towpath.flow_of(tenant, false, name, headers))
                   FROM towpath.effect WHERE pk = job.pk)
               WHEN 'towpath_plan' THEN (
                   SELECT jsonb_build_object('id', pk, 'tenant', tenant, 'name', name, 'flow', towpath.flow_of(tenant, false, name, headers))
                   FROM towpath.plan WHERE pk = job.pk)
           END, jsonb_build_object('id', pk)), queue, priority, 1, due - towpath.clock_skip(),
           CASE WHEN due > towpath.clock() + interval '10 s' THEN 'scheduled'::towpath.river_job_state ELSE 'available' END
    FROM unnest(ids, pks, queues, priorities, dues) AS job(id, pk, queue, priority, due);
    RETURN FOUND;
END $$;

-- A number from 0 up to 1 that is the same for the same arguments, and otherwise as good as random.
CREATE FUNCTION towpath.lot(seed bigint, of_what bigint) RETURNS float8 LANGUAGE sql IMMUTABLE
AS $$ SELECT (hashint8extended(of_what, seed) & 1048575) / 1048576::float8 $$;

-- Returns the first flow of each unit-sized range, within a span, that has a job due. Where there are more
-- than at_most, the seed says where to begin, so that each has its chance. Each costs one probe of the index.
CREATE FUNCTION towpath.waiting_flows(its_queue text, level integer, low bigint, span bigint, unit bigint, at_most integer, seed bigint)
RETURNS SETOF bigint LANGUAGE plpgsql STABLE ROWS 4 AS $$
DECLARE
    first bigint := low + floor(towpath.lot(seed, low) * (span / unit))::bigint * unit;
    next bigint := first;
    until bigint := low + span;
    flow bigint;
BEGIN
    WHILE at_most > 0 LOOP
        SELECT towpath.job_flow(args) INTO flow FROM towpath.river_job
        WHERE state = 'available' AND kind IN ('towpath_run', 'towpath_effect', 'towpath_plan') AND queue = its_queue AND priority = level
          AND towpath.job_flow(args) >= next AND towpath.job_flow(args) < until AND scheduled_at <= now()
        ORDER BY towpath.job_flow(args) LIMIT 1;
        IF FOUND THEN
            RETURN NEXT flow - flow % unit;
            next := flow - flow % unit + unit;
            at_most := at_most - 1;
        ELSE
            EXIT WHEN until = first;
            next := low;
            until := first;
        END IF;
    END LOOP;
END $$;

-- Returns the flows of one priority that have a job due, or a sample of them.
CREATE FUNCTION towpath.flows_at(its_queue text, level integer, seed bigint) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT flow FROM towpath.waiting_flows(its_queue, level, 0, 1::bigint << 62, 1::bigint << 32, 128, seed) AS tenant,
                         generate_series(0, 1) AS begun,
                         towpath.waiting_flows(its_queue, level, tenant + (begun::bigint << 31), 1::bigint << 31, 1, 32, seed) AS flow
        LIMIT 1024)
$$;

-- River never reaches a lower priority while a higher one has a backlog. So for the slots that a worker keeps
-- for other sources, this raises the next jobs of flows that have none ahead of them, and hold next to nothing.
CREATE FUNCTION towpath.raise_to_kept_slots(its_queue text, spare integer, running bigint[], seed bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    top integer;
    ahead bigint[];
    flow bigint;
    raised integer;
BEGIN
    FOR level IN 1 .. 4 LOOP
        IF top IS NULL THEN
            ahead := towpath.flows_at(its_queue, level, seed);
            top := CASE WHEN ahead <> '{}' THEN level END;
            CONTINUE;
        END IF;
        FOREACH flow IN ARRAY towpath.flows_at(its_queue, level, seed) LOOP
            CONTINUE WHEN flow = ANY (ahead) OR cardinality(array_positions(running, flow)) >= 8;
            UPDATE towpath.river_job SET priority = top WHERE id = ANY (ARRAY(
                SELECT id FROM towpath.river_job
                WHERE state = 'available' AND kind IN ('towpath_run', 'towpath_effect', 'towpath_plan') AND queue = its_queue
                  AND priority = level AND towpath.job_flow(args) = flow AND scheduled_at <= now()
                ORDER BY scheduled_at, id LIMIT (spare + 3) / 4 FOR UPDATE SKIP LOCKED));
            GET DIAGNOSTICS raised = ROW_COUNT;
            spare := spare - raised;
            IF spare <= 0 THEN
                RETURN;
            END IF;
        END LOOP;
    END LOOP;
END $$;

-- Puts about room jobs of each priority at the front of a queue, in the order that evens out the slots held: first among
-- tenants, and then among each one's flows. A flow of runs that have begun counts four times. Ties are drawn by lot,
-- anew whenever a job has been taken. It returns how many of those jobs come from flows that hold next to nothing.
-- Spare is how many of the worker's kept slots are free, if all its others are taken.
CREATE FUNCTION towpath.share_queue(its_queue text, room integer, spare integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    running bigint[];
    seed bigint;
    flows bigint[];
    newcomers integer := 0;
BEGIN
    SELECT array_agg(towpath.job_flow(args)), coalesce(sum(id) % 1000000007, 0) INTO running, seed FROM towpath.river_job
    WHERE state = 'running' AND queue = its_queue AND kind IN ('towpath_run', 'towpath_effect', 'towpath_plan');
    room := least(greatest(room, cardinality(running)), 4096);
    IF spare > 0 THEN
        PERFORM towpath.raise_to_kept_slots(its_queue, spare, running, seed);
    END IF;
    FOR level IN 1 .. 4 LOOP
        flows := towpath.flows_at(its_queue, level, seed);
        CONTINUE WHEN cardinality(flows) < 2;

        WITH counted AS (
            SELECT flow, flow >> 32 AS tenant, bool_or(waits) AS waits, count(*) FILTER (WHERE NOT waits) AS held
            FROM (SELECT unnest(flows), true UNION ALL SELECT unnest(running), false) AS seen(flow, waits) GROUP BY flow),
        sized AS (
            SELECT *, sum(held) OVER mine AS tenant_held, count(*) FILTER (WHERE waits) OVER mine AS lanes,
                   (SELECT count(DISTINCT tenant) FROM counted WHERE waits) AS tenants
            FROM counted WINDOW mine AS (PARTITION BY tenant)),
        due AS (
            SELECT s.*, job.id, (held + job.n - towpath.lot(seed, flow)) * CASE WHEN flow & (1::bigint << 31) = 0 THEN 4 ELSE 1 END AS in_tenant
            FROM (SELECT * FROM sized WHERE waits OFFSET 0) s, LATERAL (
                SELECT id, row_number() OVER (ORDER BY scheduled_at, id) AS n FROM (
                    SELECT id, scheduled_at FROM towpath.river_job
                    WHERE state = 'available' AND kind IN ('towpath_run', 'towpath_effect', 'towpath_plan') AND queue = its_queue
                      AND priority = level AND towpath.job_flow(args) = s.flow AND scheduled_at <= now()
                    ORDER BY scheduled_at, id LIMIT 1 + 2 * room / tenants / lanes) oldest) job),
        placed AS MATERIALIZED (
            SELECT id, flow, held, tenant_held + row_number() OVER (PARTITION BY tenant ORDER BY in_tenant) - towpath.lot(seed + 1, tenant) AS place
            FROM due ORDER BY place LIMIT room),
        -- The largest flow needs no help past the last job of any other.
        chosen AS MATERIALIZED (
            SELECT id, held, timestamptz 'epoch' + place * interval '1 s' AS at FROM placed
            WHERE place <= coalesce((SELECT max(place) FROM placed WHERE flow <> (SELECT mode() WITHIN GROUP (ORDER BY flow) FROM placed)), room)),
        wanted AS (
            SELECT id, max(at) AS at FROM (
                SELECT id, at FROM chosen
                UNION ALL -- any other that was moved goes back
                SELECT id, NULL FROM towpath.river_job
                WHERE state = 'available' AND queue = its_queue AND priority = level AND scheduled_at < '1971-01-01' AND metadata ? 'due') listed
            GROUP BY id),
        moved AS (
            UPDATE towpath.river_job j
            SET scheduled_at = coalesce(w.at, towpath.job_due(j.scheduled_at, j.metadata)),
                metadata = j.metadata || jsonb_build_object('due', towpath.job_due(j.scheduled_at, j.metadata))
            FROM wanted w, LATERAL (
                SELECT id FROM towpath.river_job
                WHERE id = w.id AND state::text = 'available' AND scheduled_at IS DISTINCT FROM w.at FOR UPDATE SKIP LOCKED) locked
            WHERE j.id = ANY (ARRAY[locked.id]))
        SELECT newcomers + count(*) INTO newcomers FROM chosen WHERE held < 8;
    END LOOP;
    RETURN newcomers;
END $$;

-- When an effect was last given a fresh set of attempts. Retry.For counts from then, or else from its first attempt.
ALTER TABLE towpath.effect ADD COLUMN revived_at timestamptz;

ALTER TABLE towpath.evidence
    ADD COLUMN failure json, -- the provider got the call, and it failed for good with this error
    ADD COLUMN disputed boolean NOT NULL DEFAULT false;

-- A dispute names only the provider's own id for the call. A whole one could be too long for an index.
CREATE INDEX effect_reference ON towpath.effect (left(reference, 200) COLLATE "C") WHERE reference IS NOT NULL;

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

-- What a break means for one call. Nothing is marked when the break is judged, since that would take time in step
-- with all stored work. Each effect and each plan's step is looked at when its next attempt is due instead.

-- An attempt that a worker remembers, and whose own row was lost. Its effect or plan may be lost too, and be made again.
CREATE TABLE towpath.lost_attempt (
    tenant      text NOT NULL,
    id          text NOT NULL,
    step        integer NOT NULL, -- of a plan; -1 for an effect
    token       bigint NOT NULL,
    break_pk    bigint NOT NULL,
    digest      bytea NOT NULL,
    worker      text NOT NULL,
    started_at  timestamptz NOT NULL,
    deadline    timestamptz NOT NULL,
    outcome     text, -- null while the attempt is under way
    output      json,
    error       json,
    reference   text NOT NULL,
    recorded_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (tenant, id, step, token)
);
CREATE INDEX lost_attempt_break ON towpath.lost_attempt (break_pk, recorded_at);

-- The last break that each has been looked at for. A plan also notes the step that a break last made unknown.
ALTER TABLE towpath.effect ADD COLUMN break_pk bigint NOT NULL DEFAULT 0;
ALTER TABLE towpath.plan ADD COLUMN break_pk bigint NOT NULL DEFAULT 0,
                         ADD COLUMN lost_step integer, ADD COLUMN lost_step_break bigint NOT NULL DEFAULT 0,
                         ADD COLUMN lost_step_lands_by timestamptz;

-- Whether a run could have come to the entry that started something, in the time that a break has lost. Lost signals and
-- cancellations can move any run. It cannot have passed a sleep that outlasts that time, nor a call that has since been made for the first time.
CREATE FUNCTION towpath.could_have_reached(b towpath.break, target bigint, entry_kinds text[], entry_ref bigint)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    r record;
    in_branch text;
    before_seq bigint;
BEGIN
    SELECT created_at, scheduled_at, schedule_id, parent_pk INTO r FROM towpath.run WHERE pk = target;
    IF NOT FOUND OR NOT (
        CASE WHEN r.created_at <= b.kept_until OR r.schedule_id IS NOT NULL THEN r.scheduled_at <= b.lost_until
             ELSE r.parent_pk IS NOT NULL AND towpath.could_have_reached(b, r.parent_pk, '{child}', target) END) THEN
        RETURN false;
    END IF;
    SELECT branch, seq INTO in_branch, before_seq FROM towpath.journal
    WHERE run_pk = target AND kind = ANY (entry_kinds) AND ref = entry_ref AND status IN ('started', 'completed')
    ORDER BY seq DESC LIMIT 1;
    -- Through the entry's branch, and then through those around it.
    WHILE in_branch IS NOT NULL LOOP
        PERFORM FROM towpath.journal j
        WHERE run_pk = target AND seq < before_seq AND branch = in_branch AND status = 'completed' AND CASE kind
            WHEN 'sleep' THEN due_at > b.lost_until AND (started_at <= b.kept_until OR due_at - started_at > b.lost_until - b.lost_from)
            WHEN 'effect' THEN recorded_at > b.lost_until AND EXISTS (
                SELECT FROM towpath.effect e, LATERAL (
                    SELECT FROM towpath.attempt WHERE effect_pk = e.pk AND number = e.attempt AND worker <> '' AND outcome = 'succeeded' LIMIT 1) sent
                WHERE e.pk = j.ref AND e.break_pk >= b.pk AND e.policy ->> 'repeat_safe' IS NULL)
            END
        ORDER BY seq DESC LIMIT 1;
        IF FOUND THEN
            RETURN false;
        END IF;
        EXIT WHEN in_branch = '';
        SELECT seq INTO before_seq FROM towpath.journal
        WHERE run_pk = target AND seq > (SELECT journal_from FROM towpath.run WHERE pk = target) AND starts_with(branch, in_branch)
        ORDER BY seq LIMIT 1;
        in_branch := regexp_replace(in_branch, '/[^/]*$', '');
    END LOOP;
    RETURN true;
END $$;

-- Whether an effect could have been sent in the time that a break has lost.
CREATE FUNCTION towpath.could_have_sent(b towpath.break, target bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    e record;
BEGIN
    SELECT created_at, due_at, status, line_pk, run_pk, compensates, reported_at, revived_at INTO e FROM towpath.effect WHERE pk = target;
    IF e.created_at <= b.kept_until THEN
        -- A hold or a limit moves the due time. A failure, a retry or evidence that was saved since may have been saved in the
        -- lost time too, and have led to an attempt then.
        RETURN e.due_at <= b.lost_until OR e.status = 'held' OR e.line_pk IS NOT NULL OR e.due_at IS NULL
            OR greatest(e.reported_at, e.revived_at) > b.kept_until IS TRUE
            OR EXISTS (SELECT FROM towpath.resolution WHERE effect_pk = target AND resolved_at > b.kept_until);
    ELSIF e.compensates IS NOT NULL THEN
        RETURN EXISTS (
            SELECT FROM towpath.effect o
            WHERE pk = e.compensates AND run_pk IS NOT NULL
              AND (created_at <= b.kept_until OR towpath.could_have_reached(b, run_pk, '{effect}', o.pk)));
    END IF;
    RETURN e.run_pk IS NOT NULL AND towpath.could_have_reached(b, e.run_pk, '{effect,enqueue}', target);
END $$;

-- Describes a loss for package losses. Of the attempts that workers remember, a success counts, and otherwise the last.
-- For a day after a break that left doubt, any new work may be lost work that has been started again, so its Check is asked first.
CREATE FUNCTION towpath.describe_loss(doubt towpath.break, its_tenant text, its_id text, its_step integer, its_digest bytea, seen bigint)
RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN json_build_object(
        'break', (SELECT last_break FROM towpath.server WHERE only_row), 'from', doubt.lost_from, 'until', doubt.lost_until,
        'ask', EXISTS (
            SELECT FROM towpath.break WHERE pk > seen AND verdict = 'doubt' AND dismissed_at IS NULL AND lost_until > clock_timestamp() - interval '1 day'),
        'recalled', (
            SELECT json_build_object('break', break_pk, 'worker', worker, 'started_at', started_at, 'deadline', deadline, 'outcome', outcome,
                                     'output', output::text, 'error', error::text, 'reference', reference, 'same_input', digest = its_digest)
            FROM towpath.lost_attempt WHERE tenant = its_tenant AND id = its_id AND step = its_step AND (break_pk > seen OR step >= 0)
            ORDER BY outcome = 'succeeded' IS TRUE DESC, started_at DESC LIMIT 1));
END $$;

CREATE FUNCTION towpath.effect_loss(target bigint, its_tenant text, its_id text, its_digest bytea, seen bigint)
RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
    doubt towpath.break;
BEGIN
    SELECT * INTO doubt FROM towpath.break b
    WHERE pk > seen AND CASE WHEN verdict = 'doubt' AND dismissed_at IS NULL THEN towpath.could_have_sent(b, target) END ORDER BY pk DESC LIMIT 1;
    RETURN towpath.describe_loss(doubt, its_tenant, its_id, -1, its_digest, seen);
END $$;

CREATE FUNCTION towpath.plan_loss(target bigint, its_step integer) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
    p record;
    doubt towpath.break;
BEGIN
    SELECT tenant, id, digest, run_pk, created_at, break_pk INTO p FROM towpath.plan WHERE pk = target;
    SELECT * INTO doubt FROM towpath.break b
    WHERE pk > p.break_pk AND CASE WHEN verdict = 'doubt' AND dismissed_at IS NULL
        THEN p.created_at <= kept_until OR (p.run_pk IS NOT NULL AND towpath.could_have_reached(b, p.run_pk, '{plan}', target)) END
    ORDER BY pk DESC LIMIT 1;
    RETURN towpath.describe_loss(doubt, p.tenant, p.id, its_step, p.digest, p.break_pk);
END $$;

-- A run's idempotency keys, and the ids of all that it starts, come from its id and a seed. The seed must be the same if
-- the run is lost and started again, so it is the database's installation and how often the id has been used before.
-- For a run of the first release it is the run's created_at.
ALTER TABLE towpath.run ADD COLUMN seeded_by_time boolean NOT NULL DEFAULT true;
ALTER TABLE towpath.run ALTER COLUMN seeded_by_time SET DEFAULT false;

-- A row stays for ever, so its hash is short. Ids that share one share a count, which does no harm: their keys differ by the id.
CREATE TABLE towpath.used_run_id (
    hash bigint PRIMARY KEY,
    uses integer NOT NULL -- runs with this id that have been deleted
);

CREATE FUNCTION towpath.run_id_hash(tenant text, id text) RETURNS bigint LANGUAGE sql STABLE
AS $$ SELECT ('x' || encode(substr(sha256(convert_to(tenant || chr(9) || id, 'UTF8')), 1, 8), 'hex'))::bit(64)::bigint $$;

CREATE FUNCTION towpath.note_used_run_id() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO towpath.used_run_id AS u (hash, uses) VALUES (towpath.run_id_hash(OLD.tenant, OLD.id), 1)
    ON CONFLICT (hash) DO UPDATE SET uses = u.uses + 1;
    RETURN NULL;
END $$;

CREATE TRIGGER run_notes_used_id AFTER DELETE ON towpath.run
FOR EACH ROW WHEN (NOT OLD.seeded_by_time) EXECUTE FUNCTION towpath.note_used_run_id();

-- Who has declared a break, or has said that one lost nothing, and why. The record keeps the lost time
-- itself, since an open inquiry's row is replaced when the next inquiry takes it over.
CREATE TABLE towpath.break_action (
    pk         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    break_pk   bigint NOT NULL,
    lost_from  timestamptz NOT NULL,
    lost_until timestamptz NOT NULL,
    action     text NOT NULL, -- declare or nothing-lost
    actor      text NOT NULL,
    reason     text NOT NULL,
    taken_at   timestamptz NOT NULL DEFAULT towpath.clock()
);

CREATE TRIGGER break_action_is_final BEFORE UPDATE OR DELETE OR TRUNCATE ON towpath.break_action
FOR EACH STATEMENT EXECUTE FUNCTION towpath.refuse_edit();

-- A commit whose wait for a synchronous standby was cancelled is visible, though no standby has it. A call that finds
-- its rows there already writes nothing, so its own commit would not wait, and it would vouch for what a failover can lose.
-- It therefore writes to this sequence, which takes no lock and leaves no garbage. Its commit then waits for all before it.
CREATE SEQUENCE towpath.durability;

CREATE FUNCTION towpath.await_durable() RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('synchronous_standby_names') <> '' THEN
        PERFORM setval('towpath.durability', 1);
    END IF;
END $$;

GRANT EXECUTE ON FUNCTION towpath.await_durable TO PUBLIC;

-- Whether a run's new effect is sure to be none that a break has lost, so that its first attempt may begin in the
-- commit that stores it. It errs towards no, which only leaves the effect to a job, and so to effect_loss.
CREATE FUNCTION towpath.untouched_by_breaks(its_run bigint, its_tenant text, its_id text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM towpath.lost_attempt WHERE tenant = its_tenant AND id = its_id) AND NOT EXISTS (
        SELECT FROM towpath.break b, LATERAL (SELECT created_at, schedule_id, parent_pk FROM towpath.run WHERE pk = its_run LIMIT 1) r
        WHERE b.pk > 0 AND CASE WHEN verdict = 'doubt' AND dismissed_at IS NULL THEN
            lost_until > clock_timestamp() - interval '1 day' OR r.created_at <= kept_until
            OR CASE WHEN r.schedule_id IS NOT NULL OR r.parent_pk IS NOT NULL THEN towpath.could_have_reached(b, its_run, '{effect}', 0) END END);
END $$;

-- False once a worker has started whose definition gives no retention. The rule then only
-- lengthens the default, so that leaving it out never deletes anything sooner.
ALTER TABLE towpath.retention_rule ADD COLUMN declared boolean NOT NULL DEFAULT true;

-- A marker is what retention leaves of an effect, for ever, so it stores as little as it can.
--
-- The marker of a success stores no status. That keeps it out of effect_by_age and effect_by_id, which would take more
-- room than the row itself, and it has two narrower indexes instead. Read a status that may be a marker's as
-- coalesce(status, 'succeeded'). A marker's queue is null if it was the default one, and the other columns here are read as zero.
ALTER TABLE towpath.effect
    ALTER COLUMN status DROP NOT NULL,
    ALTER COLUMN queue DROP NOT NULL,
    ALTER COLUMN revived_after DROP NOT NULL,
    ALTER COLUMN doubt_from DROP NOT NULL,
    ALTER COLUMN token DROP NOT NULL,
    ALTER COLUMN break_pk DROP NOT NULL;

-- See package listing. No row has a null status yet, so building these only reads the table.
CREATE INDEX marker_by_age ON towpath.effect (tenant, name, created_at) WITH (fillfactor = 100) WHERE status IS NULL;
CREATE INDEX marker_by_id ON towpath.effect (tenant, name, left(id, 24) COLLATE "C") WITH (fillfactor = 100) WHERE status IS NULL;

-- What an effect's note reads as. A marker stores none.
CREATE FUNCTION towpath.effect_note(note text, is_marker boolean) RETURNS text LANGUAGE sql IMMUTABLE
AS $$ SELECT coalesce(note, CASE WHEN is_marker THEN 'retention has deleted its input, result and attempts' END) $$;

CREATE OR REPLACE VIEW towpath.lapsed_reservation AS
SELECT l.tenant, l.mandate, l.effect_id, l.amount FROM towpath.ledger_entry l
WHERE l.state = 'reserved' AND NOT EXISTS (
    SELECT FROM towpath.effect e WHERE e.tenant = l.tenant AND e.id = l.effect_id
    AND (coalesce(e.status, 'succeeded') NOT IN ('dead_letter', 'cancelled') OR e.doubt_from <> 0 OR e.flagged) OFFSET 0);

-- How many of the jobs that the clean-up has deleted were due, and not yet taken, at each whole minute of the last day.
-- The console's chart of the backlog adds these to what it works out from the jobs that are still there.
CREATE TABLE towpath.past_backlog (
    minute timestamptz PRIMARY KEY,
    jobs   bigint NOT NULL
);

-- The ids of schedules' runs that have been deleted, so that a backfill does not run their ticks again.
-- They outlive the schedule, since one that is set again under the same id has the same run ids.
CREATE TABLE towpath.expired_tick (
    tenant text NOT NULL,
    run_id text NOT NULL,
    PRIMARY KEY (tenant, run_id)
);

CREATE FUNCTION towpath.note_expired_tick() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO towpath.expired_tick (tenant, run_id) VALUES (OLD.tenant, coalesce(OLD.first_id, OLD.id)) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

-- A trigger, so that it holds whatever deletes the run.
CREATE TRIGGER run_notes_expired_tick AFTER DELETE ON towpath.run
FOR EACH ROW WHEN (OLD.schedule_id IS NOT NULL) EXECUTE FUNCTION towpath.note_expired_tick();

-- Runs that were deleted before this migration left no trace. These are the times at which a
-- schedule may have had such a run. A tick in them that has no run counts as expired.
CREATE TABLE towpath.expired_period (
    tenant      text NOT NULL,
    schedule_id text NOT NULL,
    times       tstzmultirange NOT NULL,
    PRIMARY KEY (tenant, schedule_id)
);

-- That is its life so far, less the ticks that it skipped, plus the ranges that were backfilled.
-- A schedule keeps only 1,000 actions, so with that many any earlier time may have been backfilled.
INSERT INTO towpath.expired_period (tenant, schedule_id, times)
SELECT tenant, schedule_id, past * CASE WHEN actions >= 1000 THEN past
       ELSE tstzmultirange(tstzrange(first_set, NULL)) - coalesce(skipped, '{}') + coalesce(backfilled, '{}') END
FROM (
    SELECT tenant, schedule_id, count(*) AS actions, min(recorded_at) AS first_set,
           -- A backfill's detail is "FROM to TO", in whole seconds.
           range_agg(tstzrange(split_part(detail, ' ', 1)::timestamptz, split_part(detail, ' ', 3)::timestamptz + interval '1 s'))
               FILTER (WHERE action = 'backfill') AS backfilled
    FROM towpath.schedule_action GROUP BY tenant, schedule_id) history
LEFT JOIN (
    -- Other reasons can share one record among ticks that had others, which ran, between them.
    SELECT tenant, schedule_id, range_agg(tstzrange(first_tick, last_tick, '[]')) AS skipped
    FROM towpath.schedule_skip WHERE ticks = 1 OR reason IN ('missed', 'paused', 'overlap', 'backlog')
    GROUP BY tenant, schedule_id) skips USING (tenant, schedule_id),
tstzmultirange(tstzrange(NULL, towpath.clock())) AS past;

-- The console's sessions that were signed out before they expired. Every worker refuses their cookies.
CREATE TABLE towpath.sign_out (
    session    text PRIMARY KEY, -- its random id, from which no cookie can be made
    expires_at timestamptz NOT NULL
);

-- What the console and the command line show or keep for operators.

-- The steps that a run's worker has been in for a while, with that claim's epoch. It is not cleared when they end: the journal shows that.
ALTER TABLE towpath.run ADD COLUMN steps_under_way json;

-- Why the last check settled nothing.
ALTER TABLE towpath.effect ADD COLUMN check_answer text;
ALTER TABLE towpath.plan ADD COLUMN check_answer text;

-- A pause of a queue that was paused already.
ALTER TABLE towpath.queue_action ADD COLUMN again boolean NOT NULL DEFAULT false;

-- Who changed an installation or a mandate, and how.
CREATE TABLE towpath.adapter_action (
    tenant   text NOT NULL,
    pk       bigint GENERATED ALWAYS AS IDENTITY,
    kind     text NOT NULL, -- installation or mandate
    id       text NOT NULL,
    action   text NOT NULL,
    terms    json,
    actor    text NOT NULL,
    reason   text NOT NULL,
    taken_at timestamptz NOT NULL DEFAULT towpath.clock(),
    PRIMARY KEY (tenant, pk)
);

-- Roles that could change a mandate or an installation must still be able to.
DO $$
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT DISTINCT CASE privilege_type WHEN 'SELECT' THEN 'SELECT' ELSE 'INSERT' END AS privilege,
               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS holder
        FROM pg_class, aclexplode(relacl)
        WHERE oid IN ('towpath.mandate'::regclass, 'towpath.installation'::regclass)
          AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE') AND grantee <> relowner
    LOOP
        EXECUTE 'GRANT ' || given.privilege || ' ON towpath.adapter_action TO ' || given.holder;
    END LOOP;
END $$;

-- The console's forms that have been sent. Each has a random id, and is acted on once.
CREATE TABLE towpath.sent_form (
    id      text PRIMARY KEY,
    digest  text NOT NULL, -- of its fields
    outcome text, -- where it led; null until it is known to have been done
    sent_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX sent_form_by_age ON towpath.sent_form (sent_at);

-- One action on many subjects. It is stored so that what is confirmed is what was previewed, and so that any console can show it or go on with it.
CREATE TABLE towpath.batch (
    id         text PRIMARY KEY,
    tenant     text NOT NULL,
    verb       text NOT NULL, -- ask, resolve or retry
    origin     text NOT NULL, -- in words: the file, or the selection
    written_at timestamptz,   -- of the file
    phase      text NOT NULL, -- checking, ready, applying or done
    actor      text NOT NULL,
    evidence   text NOT NULL DEFAULT '',
    note       text NOT NULL DEFAULT '',
    runner     text,          -- random: whoever is working on it
    alive_at   timestamptz,
    halted     text NOT NULL DEFAULT '', -- why nobody is
    created_at timestamptz NOT NULL DEFAULT towpath.clock()
);
CREATE INDEX batch_by_age ON towpath.batch (created_at);

CREATE TABLE towpath.batch_row (
    batch   text NOT NULL,
    number  integer NOT NULL,
    tenant  text NOT NULL,
    kind    text NOT NULL, -- run, effect or plan
    id      text NOT NULL,
    outcome text NOT NULL, -- that it is to be resolved as
    given   json NOT NULL,
    result  text,          -- JSON; dropped once the row has its last verdict
    status  text NOT NULL, -- its subject's, at the preview
    retries integer NOT NULL DEFAULT 0, -- that operators had asked for by then
    verdict text NOT NULL, -- empty until it is checked
    why     text NOT NULL,
    PRIMARY KEY (batch, number)
);

-- Roles that could look at effects in the console, or act on them, still can.
DO $$
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT CASE privilege_type WHEN 'SELECT' THEN 'SELECT' ELSE 'INSERT, UPDATE, DELETE' END AS privileges,
               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS holder
        FROM pg_class, aclexplode(relacl) WHERE oid = 'towpath.effect'::regclass AND privilege_type IN ('SELECT', 'UPDATE') AND grantee <> relowner
    LOOP
        EXECUTE 'GRANT ' || given.privileges || ' ON towpath.sent_form, towpath.batch, towpath.batch_row TO ' || given.holder;
    END LOOP;
END $$;

-- Workers publish the JSON Schema of what their definitions take and give. A signal that a run has waited
-- for is a definition too, of the kind 'signal', whose name is the workflow's, a tab and its own.
ALTER TABLE towpath.definition ADD COLUMN input_shape jsonb, ADD COLUMN result_shape jsonb, ADD COLUMN shape_hash text;

-- An untyped signal came through SQL, and shape_hash is that of the shape which was published then. If its run cannot
-- read it though the shape is the same, it counts as consumed, and set_aside says why.
ALTER TABLE towpath.signal ADD COLUMN untyped boolean, ADD COLUMN shape_hash text, ADD COLUMN set_aside text;
CREATE INDEX signal_set_aside ON towpath.signal (pk) WHERE set_aside IS NOT NULL;

-- The rest mirrors Shape.Check of package payload, for a value's top level.

CREATE FUNCTION towpath.json_type(value json) RETURNS text LANGUAGE sql IMMUTABLE
AS $$ SELECT CASE WHEN json_typeof(value) = 'number' AND value::text COLLATE "C" !~ '[.eE]' THEN 'integer' ELSE json_typeof(value) END $$;

-- Says how a value's type is wrong for a shape, or returns null.
CREATE FUNCTION towpath.wrong_type(value json, shape jsonb) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    got text := towpath.json_type(value);
    want text := coalesce(shape -> 'type' ->> 0, shape ->> 'type');
BEGIN
    IF want IS NULL OR got IN ('null', want) OR (got, want) = ('integer', 'number') OR (got = 'array' AND shape ? 'contentEncoding') THEN
        RETURN NULL;
    END IF;
    RETURN format('is %s %s, not %s %s', CASE WHEN got ~ '^[aio]' THEN 'an' ELSE 'a' END, got, CASE WHEN want ~ '^[aio]' THEN 'an' ELSE 'a' END, want);
END $$;

CREATE FUNCTION towpath.looks_zero(doc json) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN CASE json_typeof(doc)
        WHEN 'object' THEN NOT EXISTS (SELECT FROM json_each(doc) WHERE NOT towpath.looks_zero(value))
        WHEN 'array' THEN json_array_length(doc) = 0
        ELSE doc::text IN ('null', 'false', '""', '0', '"0001-01-01T00:00:00Z"') END;
END $$;

-- Says how an object does not fit a struct's shape, or returns null.
CREATE FUNCTION towpath.wrong_keys(doc json, shape jsonb) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    known jsonb := shape -> 'properties';
    problem text;
BEGIN
    WITH given AS MATERIALIZED (
        SELECT key, value, CASE WHEN known ? key THEN key ELSE (SELECT min(k) FROM jsonb_object_keys(known) k WHERE lower(k) = lower(key)) END AS name
        FROM json_each(doc)),
    extra AS MATERIALIZED (SELECT key, value FROM given WHERE name IS NULL AND NOT towpath.looks_zero(value)),
    missing AS MATERIALIZED (SELECT name FROM jsonb_object_keys(known) name EXCEPT SELECT name FROM given)
    SELECT coalesce(
        (SELECT format('its part %s %s', towpath.quoted(key), wrong) FROM given, towpath.wrong_type(value, known -> name) wrong
         WHERE wrong IS NOT NULL ORDER BY key LIMIT 1),
        (SELECT format('it has the unknown key %s and lacks %s, which looks like a rename or a slip', towpath.quoted(left(key, 80)), towpath.quoted(m.name))
         FROM missing m, extra, LATERAL (
             SELECT least(length(key), length(m.name)) >= 3 AND abs(length(key) - length(m.name)) <= 2
                    AND (lower(left(key, 3)) = lower(left(m.name, 3)) OR lower(right(key, 3)) = lower(right(m.name, 3)))) AS a(alike)
         WHERE alike OR shape -> 'required' ? m.name OR NOT EXISTS (SELECT FROM given WHERE name IS NOT NULL)
         ORDER BY alike DESC, towpath.wrong_type(value, known -> m.name) IS NULL DESC, m.name, key LIMIT 1))
    INTO problem;
    RETURN problem;
EXCEPTION WHEN untranslatable_character OR invalid_text_representation OR feature_not_supported THEN
    RETURN NULL; -- Postgres cannot take apart a value with \u0000, say, so this one is left to the worker
END $$;

CREATE FUNCTION towpath.check_shape(what text, doc text, shape jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    problem text;
BEGIN
    IF shape IS NULL THEN
        RETURN;
    END IF;
    problem := 'it ' || towpath.wrong_type(doc::json, shape);
    IF problem IS NULL AND shape ? 'properties' AND starts_with(doc, '{') THEN
        problem := towpath.wrong_keys(doc::json, shape);
    END IF;
    IF problem IS NOT NULL THEN
        PERFORM towpath.refuse('TP400', '%s does not fit: %s. `towpath definitions` shows what is expected', what, problem);
    END IF;
END $$;

-- Labels are an object of strings on their row. The table label is their index, which triggers keep, so
-- that a page of the newest rows with a label costs the same however many have it.
ALTER TABLE towpath.run ADD COLUMN labels jsonb;
ALTER TABLE towpath.effect ADD COLUMN labels jsonb;
ALTER TABLE towpath.plan ADD COLUMN labels jsonb;

CREATE TABLE towpath.label (
    kind       text NOT NULL, -- run, effect or plan
    tenant     text NOT NULL,
    key        text NOT NULL,
    value      text NOT NULL,
    created_at timestamptz NOT NULL, -- the row's
    row_pk     bigint NOT NULL,
    PRIMARY KEY (tenant, key, value, kind, created_at, row_pk)
);

CREATE FUNCTION towpath.index_labels() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    gone record;
BEGIN
    FOR gone IN SELECT * FROM jsonb_each_text(OLD.labels) WHERE value IS DISTINCT FROM NEW.labels ->> key LOOP
        DELETE FROM towpath.label
        WHERE tenant = OLD.tenant AND key = gone.key AND value = gone.value AND kind = TG_TABLE_NAME::text COLLATE "default"
          AND created_at = OLD.created_at AND row_pk = OLD.pk;
    END LOOP;
    INSERT INTO towpath.label
    SELECT TG_TABLE_NAME, NEW.tenant, key, value, NEW.created_at, NEW.pk FROM jsonb_each_text(NEW.labels) WHERE value IS DISTINCT FROM OLD.labels ->> key;
    RETURN NULL;
END $$;

CREATE TRIGGER run_gets_labels AFTER INSERT ON towpath.run FOR EACH ROW WHEN (NEW.labels IS NOT NULL) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER run_changes_labels AFTER UPDATE OF labels ON towpath.run FOR EACH ROW WHEN (OLD.labels IS DISTINCT FROM NEW.labels) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER run_drops_labels AFTER DELETE ON towpath.run FOR EACH ROW WHEN (OLD.labels IS NOT NULL) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER effect_gets_labels AFTER INSERT ON towpath.effect FOR EACH ROW WHEN (NEW.labels IS NOT NULL) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER effect_changes_labels AFTER UPDATE OF labels ON towpath.effect FOR EACH ROW WHEN (OLD.labels IS DISTINCT FROM NEW.labels) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER plan_gets_labels AFTER INSERT ON towpath.plan FOR EACH ROW WHEN (NEW.labels IS NOT NULL) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER plan_changes_labels AFTER UPDATE OF labels ON towpath.plan FOR EACH ROW WHEN (OLD.labels IS DISTINCT FROM NEW.labels) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER plan_drops_labels AFTER DELETE ON towpath.plan FOR EACH ROW WHEN (OLD.labels IS NOT NULL) EXECUTE FUNCTION towpath.index_labels();

-- Mirrors payload.EncodeLabels.
CREATE FUNCTION towpath.checked_labels(given jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    label record;
    total bigint;
BEGIN
    IF given IS NULL THEN
        RETURN NULL;
    ELSIF jsonb_typeof(given) <> 'object' THEN
        PERFORM towpath.refuse('TP400', 'the labels are not an object of strings: write them as %s', '{"customer": "42"}');
    END IF;
    SELECT count(*) INTO total FROM jsonb_object_keys(given);
    IF total > 16 THEN
        PERFORM towpath.refuse('TP413', 'there are %s labels, over the limit of 16: drop some, such as %s',
                               total::text, towpath.quoted(left((SELECT max(key) FROM jsonb_object_keys(given) key), 80)));
    END IF;
    FOR label IN SELECT * FROM jsonb_each(given) LOOP
        PERFORM towpath.checked_name('the name of label ' || towpath.quoted(left(label.key, 40)), label.key);
        IF jsonb_typeof(label.value) <> 'string' OR strpos(label.key, '=') > 0 THEN
            PERFORM towpath.refuse('TP400', 'label %s needs a string as its value, and no = in its name', towpath.quoted(label.key));
        END IF;
        PERFORM towpath.checked_name('the value of label ' || towpath.quoted(label.key), label.value #>> '{}');
    END LOOP;
    RETURN nullif(given, '{}');
END $$;

-- A ticket that a run has opened. Only the hash of its token is here.
CREATE TABLE towpath.callback (
    run_pk     bigint NOT NULL,
    seq        bigint NOT NULL, -- of the journal row that opened it
    token_hash bytea NOT NULL UNIQUE,
    name       text NOT NULL,
    generation integer NOT NULL,
    shape      jsonb,
    deadline   timestamptz, -- of the wait that its run is in
    PRIMARY KEY (run_pk, seq)
);

-- A ticket's answer. A row with no value says that its wait has timed out instead. Both are
-- inserts under one key, so an answer and a timeout that race cannot both succeed.
CREATE TABLE towpath.callback_answer (
    run_pk      bigint NOT NULL,
    seq         bigint NOT NULL,
    value       json,
    digest      bytea,
    answered_at timestamptz NOT NULL,
    PRIMARY KEY (run_pk, seq)
);

-- Stores an answer, and raises no error. The outcome is answered, repeated, different (another came first), late or ended.
CREATE FUNCTION towpath.store_answer(ticket towpath.callback, doc text, sum bytea, OUT outcome text, OUT queue text) LANGUAGE plpgsql AS $$
DECLARE
    now timestamptz := towpath.clock();
    first bytea;
BEGIN
    outcome := CASE WHEN ticket.deadline < now THEN 'late'
                    WHEN NOT EXISTS (SELECT FROM towpath.run WHERE pk = ticket.run_pk AND finished_at IS NULL AND generation = ticket.generation) THEN 'ended'
                    END;
    IF outcome IS NULL THEN
        INSERT INTO towpath.callback_answer VALUES (ticket.run_pk, ticket.seq, doc::json, sum, now) ON CONFLICT DO NOTHING;
        IF FOUND THEN
            outcome := 'answered';
            queue := towpath.wake_run(ticket.run_pk, 'callback:' || ticket.seq);
            RETURN;
        END IF;
    END IF;
    SELECT digest INTO first FROM towpath.callback_answer WHERE run_pk = ticket.run_pk AND seq = ticket.seq;
    outcome := CASE WHEN first = sum THEN 'repeated' WHEN first <> sum THEN 'different' ELSE coalesce(outcome, 'late') END;
END $$;

-- An effect, a plan or a child wakes the run that started it. A follower is any other run that waits for it: a fork, or
-- a run that shares an effect by its id. Only a row that is watched pays for followers or for streams: see 79_watched.sql.
ALTER TABLE towpath.run ADD COLUMN watched boolean;
ALTER TABLE towpath.effect ADD COLUMN watched boolean;
ALTER TABLE towpath.plan ADD COLUMN watched boolean;

CREATE TABLE towpath.follower (
    kind   text NOT NULL, -- effect, plan or child
    row_pk bigint NOT NULL,
    run_pk bigint NOT NULL, -- 0 stands for whoever made an effect without sharing it
    wants  boolean,         -- of a run that shares an effect: whether it still wants the call made, and not undone
    PRIMARY KEY (kind, row_pk, run_pk)
);
CREATE INDEX follower_run ON towpath.follower ((run_pk + 0)); -- the + 0 keeps a search for one row to the primary key

-- Whether a follower may yet read a row.
CREATE FUNCTION towpath.followers_need(its_kind text, target bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (SELECT FROM towpath.follower WHERE kind = its_kind AND row_pk = target AND towpath.run_needs(run_pk, NULL));
END $$;

ALTER TABLE towpath.run ADD COLUMN forked_from text; -- the id that its source had

-- The generation that last set a state, and the value that it found there, which a fork from before that Set begins with.
ALTER TABLE towpath.run_state ADD COLUMN generation integer, ADD COLUMN carried json;

CREATE TABLE towpath.fork (
    run_pk     bigint PRIMARY KEY,
    source_pk  bigint NOT NULL,
    cut        bigint NOT NULL, -- it has inherited the source's rows before this seq
    call_again text[] NOT NULL
);
CREATE INDEX fork_source ON towpath.fork (source_pk);

-- Whether a fork may yet read a run's journal, or what that run has started.
CREATE FUNCTION towpath.forks_need(target bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (SELECT FROM towpath.fork WHERE source_pk = target AND towpath.run_needs(run_pk, NULL));
END $$;

CREATE OR REPLACE FUNCTION towpath.run_needs(target bigint, started timestamptz) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN target IS NOT NULL AND (EXISTS (
        SELECT FROM towpath.run
        WHERE pk = target AND (finished_at IS NULL OR reopen IS NOT NULL OR note IS NOT NULL) AND (started < continued_at) IS NOT TRUE)
        OR towpath.forks_need(target));
END $$;

-- The large inputs of a run's calls often repeat each other, as a conversation's do. They are cut into pieces, and a run stores each piece once.
CREATE TABLE towpath.piece (
    run_pk     bigint NOT NULL,
    number     integer NOT NULL,
    generation integer NOT NULL,
    hash       bytea NOT NULL,
    text       text NOT NULL,
    PRIMARY KEY (run_pk, number)
);

-- Pairs of a first and a last number. Where this is set, the column input holds only the size in bytes.
ALTER TABLE towpath.effect ADD COLUMN pieces integer[];

-- The view effects spells this out too.
CREATE FUNCTION towpath.join_pieces(its_run bigint, pieces integer[]) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT string_agg(p.text, '' ORDER BY i, p.number) FROM generate_series(1, cardinality(pieces), 2) AS i, LATERAL (
        SELECT number, text FROM towpath.piece WHERE run_pk = its_run AND number BETWEEN pieces[i] AND pieces[i + 1] OFFSET 0) p);
END $$;

-- Deletes the pieces of a run that no effect has any more. A run that is going on adds only to those that its calls have.
CREATE FUNCTION towpath.drop_unused_pieces(its_run bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- Otherwise two clean-ups could each leave a piece to the other.
    PERFORM pg_advisory_xact_lock('towpath.piece'::regclass::integer, its_run::bit(32)::integer);
    DELETE FROM towpath.piece p USING (
        SELECT array_agg(int4range(pieces[i], pieces[i + 1], '[]')) AS used
        FROM towpath.effect, generate_series(1, cardinality(pieces), 2) AS i WHERE run_pk = its_run) kept
    WHERE run_pk = its_run AND (p.number <@ ANY (used)) IS NOT TRUE;
END $$;

-- The first release's console or client would give a compensation the size in place of the input. Its audit record is in the same transaction.
CREATE FUNCTION towpath.check_compensation_input() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM towpath.refuse_old_worker() FROM towpath.effect original JOIN towpath.effect undo ON undo.compensates = NEW.effect_pk
    WHERE original.pk = NEW.effect_pk AND original.pieces IS NOT NULL AND undo.pieces IS NULL AND undo.input IS NOT NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER action_refuses_old_compensation AFTER INSERT ON towpath.action
FOR EACH ROW WHEN (NEW.action = 'compensate') EXECUTE FUNCTION towpath.check_compensation_input();

-- Offsets are handed out under the lock on a stream's row, so they have no gaps, and commit in order.
CREATE TABLE towpath.stream (
    run_pk bigint NOT NULL,
    name   text NOT NULL,
    length bigint NOT NULL,
    bytes  bigint NOT NULL,
    PRIMARY KEY (run_pk, name)
) WITH (fillfactor = 50);

CREATE TABLE towpath.chunk (
    run_pk  bigint NOT NULL,
    number  bigint NOT NULL, -- its offset
    attempt integer NOT NULL, -- 0 if the workflow function wrote it
    size    integer NOT NULL,
    name    text NOT NULL,
    step    text NOT NULL,
    value   json, -- null if it is void
    PRIMARY KEY (run_pk, name, number)
);
-- For a fork that reuses a call. A whole label could be too long. The + 0 keeps a stream's readers to the primary key.
CREATE INDEX chunk_step ON towpath.chunk ((run_pk + 0), left(step, 600) COLLATE "C");

-- An attempt that is writing to a stream. The row is its fence, since whatever ends the attempt deletes it: see 79_watched.sql.
CREATE TABLE towpath.stream_writer (
    token   bigint PRIMARY KEY,
    run_pk  bigint NOT NULL,
    name    text NOT NULL,
    step    text NOT NULL,
    attempt integer NOT NULL,
    kind    text NOT NULL,   -- step, effect or plan
    ref     bigint NOT NULL, -- the effect or the plan; for a step, a seq that its row will follow
    item    integer NOT NULL, -- of a plan
    written bigint NOT NULL DEFAULT 0,
    whole   boolean NOT NULL DEFAULT false -- its last chunk is stored
) WITH (fillfactor = 50);
CREATE INDEX stream_writer_run ON towpath.stream_writer (run_pk, left(step, 600));
CREATE INDEX stream_writer_ref ON towpath.stream_writer (ref) WHERE kind <> 'step';

-- Names an entry of a journal for the readers of a stream. No two entries of a run get the same name.
CREATE FUNCTION towpath.step_label(generation integer, branch text, name text, occurrence integer, kind text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN generation > 1 THEN '#' || generation::text || '/' ELSE '' END
        || CASE WHEN branch <> '' THEN substr(branch, 2) || '/' ELSE '' END
        || replace(replace(replace(replace(name, '%', '%25'), '/', '%2F'), '#', '%23'), '[', '%5B')
        || CASE WHEN occurrence > 0 THEN '#' || occurrence::text ELSE '' END
        || CASE WHEN kind IN ('undo', 'write') THEN '#' || kind ELSE '' END
$$;

-- Has the readers of a run's streams look again. Package notify reads this. Like announce, it keeps out of a transaction that may be prepared.
CREATE FUNCTION towpath.tell_readers(its_run bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('max_prepared_transactions')::integer = 0 THEN
        PERFORM pg_notify(replace('towpath.news' COLLATE "C", '"', ''), 'sql s' || its_run);
    END IF;
END $$;

-- Adds one chunk, and returns the stream as it then is.
CREATE FUNCTION towpath.add_chunk(its_run bigint, its_name text, its_step text, its_attempt integer, doc text)
RETURNS towpath.stream LANGUAGE plpgsql AS $$
DECLARE
    size integer := coalesce(octet_length(doc), 0);
    grown towpath.stream;
BEGIN
    INSERT INTO towpath.stream AS s VALUES (its_run, its_name, 1, size)
    ON CONFLICT (run_pk, name) DO UPDATE SET length = s.length + 1, bytes = s.bytes + size RETURNING * INTO grown;
    INSERT INTO towpath.chunk VALUES (its_run, grown.length, its_attempt, size, its_name, its_step, doc::json);
    PERFORM towpath.tell_readers(its_run);
    RETURN grown;
END $$;

-- Ends an attempt's writing. Unless its chunks are to be kept, and all have been stored, a void one withdraws them.
CREATE FUNCTION towpath.close_writer(its_token bigint, keep boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    w towpath.stream_writer;
BEGIN
    DELETE FROM towpath.stream_writer WHERE token = its_token RETURNING * INTO w;
    IF w.written > 0 AND (keep AND w.whole) IS NOT TRUE THEN
        PERFORM towpath.add_chunk(w.run_pk, w.name, w.step, w.attempt, NULL);
    END IF;
END $$;

-- Lets an attempt write to a stream. The caller has checked that the attempt is still under way, and holds its run's lock.
CREATE FUNCTION towpath.open_writer(w towpath.stream_writer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM towpath.close_writer(token, false) FROM towpath.stream_writer
    WHERE run_pk = w.run_pk AND left(step, 600) = left(w.step, 600) AND step = w.step AND attempt <> w.attempt;
    UPDATE towpath.run SET watched = true WHERE pk = w.run_pk AND watched IS NULL;
    INSERT INTO towpath.stream VALUES (w.run_pk, w.name, 0, 0) ON CONFLICT DO NOTHING;
    INSERT INTO towpath.stream_writer SELECT w.* ON CONFLICT DO NOTHING;
END $$;

CREATE OR REPLACE VIEW towpath.runs AS
SELECT r.tenant, r.id, r.workflow, r.status, r.input, r.output, r.error, r.note, r.queue, r.priority, r.headers,
       (SELECT p.id FROM towpath.run p WHERE p.pk = r.parent_pk) AS parent_id, r.generation, r.owner AS worker,
       r.created_at, r.scheduled_at, r.started_at, r.finished_at, r.labels, r.forked_from
FROM towpath.run r;

CREATE VIEW towpath.states AS
SELECT r.tenant, r.id AS run_id, s.name, s.value FROM towpath.run r JOIN towpath.run_state s ON s.run_pk = r.pk;

-- The way into the index of labels.
CREATE VIEW towpath.labels AS
SELECT l.tenant, l.key, l.value, l.kind, CASE l.kind
           WHEN 'run' THEN (SELECT id FROM towpath.run WHERE pk = l.row_pk)
           WHEN 'effect' THEN (SELECT id FROM towpath.effect WHERE pk = l.row_pk)
           ELSE (SELECT id FROM towpath.plan WHERE pk = l.row_pk) END AS id, l.created_at
FROM towpath.label l;

-- A marker stores no status: see 51_markers.sql. The union lets a test of the status use an index, as coalesce would not. Its own conditions stand outside it, so that
-- a join can too. It calls no function, since its readers may have the right to none.
CREATE OR REPLACE VIEW towpath.effects AS
SELECT e.tenant, e.id, e.name AS effect, e.shown_status AS status, CASE WHEN e.pieces IS NULL THEN e.input ELSE (
           SELECT string_agg(p.text, '' ORDER BY i, p.number)::json FROM generate_series(1, cardinality(e.pieces), 2) AS i, LATERAL (
               SELECT number, text FROM towpath.piece WHERE run_pk = e.run_pk AND number BETWEEN e.pieces[i] AND e.pieces[i + 1] OFFSET 0) p) END AS input,
       e.output, e.error,
       coalesce(e.note, CASE WHEN e.input IS NULL THEN 'retention has deleted its input, result and attempts' END) AS note,
       coalesce(e.queue, 'effects') AS queue, e.priority, e.headers, (SELECT r.id FROM towpath.run r WHERE r.pk = e.run_pk) AS run_id,
       (SELECT o.id FROM towpath.effect o WHERE o.pk = e.compensates) AS compensates,
       e.attempt AS attempts, e.reference, e.action_id, e.flagged, e.acknowledged,
       e.created_at, e.due_at AS next_attempt_at, e.unknown_since, e.finished_at, e.labels
FROM (SELECT *, status AS shown_status, status IS NOT NULL AS shown FROM towpath.effect
      UNION ALL
      SELECT *, 'succeeded', status IS NULL FROM towpath.effect) e
WHERE e.shown;

CREATE OR REPLACE VIEW towpath.history AS
SELECT r.tenant, r.id AS run_id, h.* FROM towpath.run r CROSS JOIN LATERAL (
    SELECT j.generation, j.seq, j.branch, j.name, j.occurrence, j.kind, j.status, j.attempt, j.output, j.error,
           j.worker, NULL AS actor, j.origin AS note, j.due_at, j.started_at, j.recorded_at,
           NULL AS effect_id, NULL AS plan_id, NULL::integer AS plan_step
    FROM towpath.journal j WHERE j.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, e.name, NULL, 'attempt', coalesce(a.outcome, 'running'), a.number, NULL, a.error,
           a.worker, NULL, NULL, a.deadline, a.started_at, coalesce(a.ended_at, a.started_at), e.id, NULL, NULL
    FROM towpath.effect e JOIN towpath.attempt a ON a.effect_pk = e.pk WHERE e.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, e.name, NULL, 'resolution', s.outcome, s.attempt, NULL, NULL,
           NULL, s.actor, s.note, NULL, s.resolved_at, s.resolved_at, e.id, NULL, NULL
    FROM towpath.effect e JOIN towpath.resolution s ON s.effect_pk = e.pk WHERE e.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, p.name, NULL, 'resolution', s.outcome, s.attempt, NULL, NULL,
           NULL, s.actor, s.note, NULL, s.resolved_at, s.resolved_at, NULL, p.id, s.step
    FROM towpath.plan p JOIN towpath.resolution s ON s.plan_pk = p.pk WHERE p.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, a.action, NULL, 'action', 'completed', NULL, NULL, NULL,
           NULL, a.actor, a.reason, NULL, a.taken_at, a.taken_at, NULL, NULL, NULL
    FROM towpath.action a WHERE a.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, s.name || CASE WHEN s.key <> '' THEN '[' || s.key || ']' ELSE '' END, NULL, s.kind,
           CASE WHEN s.set_aside IS NOT NULL THEN 'set_aside' WHEN r.finished_at IS NULL THEN 'queued' ELSE 'undelivered' END, NULL, s.payload, NULL,
           NULL, NULL, s.set_aside, NULL, s.sent_at, s.sent_at, NULL, NULL, NULL
    FROM towpath.signal s WHERE s.run_pk = r.pk AND (s.consumed_at IS NULL OR s.set_aside IS NOT NULL)
) h;

-- What follows when a row that is watched changes: its followers are woken, and the attempts that it ends stop writing to streams.
-- These are triggers so that it happens in the very commit, whoever makes that: a worker, the reaper or an operator.

CREATE FUNCTION towpath.wake_followers(its_kind text, target bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM towpath.announce(towpath.wake_run(run_pk, its_kind || ':' || target)) FROM towpath.follower f
    WHERE kind = its_kind AND row_pk = target AND EXISTS (SELECT FROM towpath.run WHERE pk = f.run_pk AND finished_at IS NULL);
END $$;

-- A run that leaves its worker has no step under way. Once it has ended, its effects and plans cannot write either.
CREATE FUNCTION towpath.run_has_changed() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM towpath.close_writer(token, kind = 'step' AND (
        SELECT true FROM towpath.journal j
        WHERE run_pk = w.run_pk AND seq > w.ref AND j.kind = 'step' AND status = 'completed' AND attempt = w.attempt
          AND towpath.step_label(generation, branch, name, occurrence, j.kind) = w.step ORDER BY seq LIMIT 1))
    FROM towpath.stream_writer w WHERE run_pk = NEW.pk AND (kind = 'step' OR NEW.finished_at IS NOT NULL);
    IF NEW.finished_at IS NOT NULL AND OLD.finished_at IS NULL THEN
        PERFORM towpath.wake_followers('child', NEW.pk);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER run_is_watched AFTER UPDATE OF owner ON towpath.run
FOR EACH ROW WHEN (NEW.watched AND NEW.owner IS NULL) EXECUTE FUNCTION towpath.run_has_changed();

CREATE FUNCTION towpath.effect_has_changed() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF OLD.status = 'running' THEN
        PERFORM towpath.close_writer(token, NEW.status IN ('succeeded', 'settling')) FROM towpath.stream_writer
        WHERE kind = 'effect' AND ref = NEW.pk AND run_pk + 0 = NEW.run_pk; -- the + 0 keeps the planner to stream_writer_ref
    END IF;
    IF NEW.status = 'unknown' OR (NEW.finished_at IS NOT NULL AND OLD.finished_at IS NULL) THEN
        PERFORM towpath.wake_followers('effect', NEW.pk);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER effect_is_watched AFTER UPDATE OF status ON towpath.effect
FOR EACH ROW WHEN (NEW.watched AND NEW.status <> OLD.status) EXECUTE FUNCTION towpath.effect_has_changed();

-- Whether a plan's step is making the given attempt. The replace is there since -> fails on a stored \u0000.
CREATE FUNCTION towpath.plan_is_attempting(p towpath.plan, its_step integer, its_attempt integer) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p.status = 'running' AND replace(p.state::text, E'\\u0000', E'\\u0020')::jsonb @> ('{"begun": true, "done": ' || its_step::text || ', "attempt": ' || its_attempt::text || '}')::jsonb
$$;

CREATE FUNCTION towpath.plan_has_changed() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM towpath.close_writer(token, (replace(NEW.state::text, E'\\u0000', E'\\u0020')::json ->> 'done')::integer > item) FROM towpath.stream_writer
    WHERE kind = 'plan' AND ref = NEW.pk AND run_pk + 0 = NEW.run_pk AND NOT towpath.plan_is_attempting(NEW, item, attempt);
    IF NEW.finished_at IS NOT NULL AND OLD.finished_at IS NULL THEN
        PERFORM towpath.wake_followers('plan', NEW.pk);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER plan_is_watched AFTER UPDATE OF state ON towpath.plan
FOR EACH ROW WHEN (NEW.watched) EXECUTE FUNCTION towpath.plan_has_changed();

-- These find one signal by reading only that row, however many its run has had.
--
-- Left to itself, the planner can prefer a smaller index, such as signal_run, and read all of a run's signals each time.
-- Here it may not sort, and BETWEEN keeps a column in the ORDER BY. Only the exact index has that order.

-- Returns the oldest message in a mailbox, if there is one.
CREATE FUNCTION towpath.mailbox_head(its_run bigint, its_kind text, its_name text, its_key text) RETURNS SETOF towpath.signal
LANGUAGE plpgsql STABLE ROWS 1 SET enable_sort = off AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM towpath.signal
    WHERE run_pk = its_run AND kind = its_kind AND name = its_name AND key BETWEEN its_key AND its_key AND consumed_at IS NULL
    ORDER BY key, pk LIMIT 1;
END $$;

-- Returns the pk of the message that a run was sent under a duplicate key, or null.
CREATE FUNCTION towpath.sent_to_run(its_run bigint, its_kind text, its_name text, its_key text, once text) RETURNS bigint
LANGUAGE plpgsql STRICT SET enable_sort = off AS $$
BEGIN
    RETURN (SELECT pk FROM towpath.signal
            WHERE run_pk = its_run AND kind = its_kind AND name = its_name AND key = its_key AND dedupe BETWEEN once AND once
            ORDER BY dedupe LIMIT 1);
END $$;

-- The same for a message that was sent with OrStart, to whichever run had the id.
CREATE FUNCTION towpath.sent_to_id(to_whom text, its_kind text, its_name text, its_key text, once text) RETURNS bigint
LANGUAGE plpgsql STRICT SET enable_sort = off AS $$
BEGIN
    RETURN (SELECT pk FROM towpath.signal
            WHERE addressee = to_whom AND kind = its_kind AND name = its_name AND key = its_key AND dedupe BETWEEN once AND once
            ORDER BY dedupe LIMIT 1);
END $$;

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

-- A database that is in use may have been migrated before, and then restored from an older backup. Only a worker that
-- lived through that can tell, so calls wait 3 s for one to report. This comes last, so that the wait begins at the commit.
SELECT towpath.open_inquiry('upgrade', false, false, clock_timestamp())
WHERE EXISTS (SELECT FROM towpath.definition) OR EXISTS (SELECT FROM towpath.run)
   OR EXISTS (SELECT FROM towpath.effect) OR EXISTS (SELECT FROM towpath.plan);

-- The first release's workers cannot report, and the only sign of life that it is sure to have left is its own migration.
UPDATE towpath.break SET live = '{}', awaited = '{earlier workers}', due_back = '{}', alive_at = applied_at, lost_from = applied_at
FROM towpath.towpath_migration WHERE version = 1;

INSERT INTO towpath.towpath_migration (version, name, compatible) VALUES (2, 'second_release', false);

COMMIT;

CREATE TABLE public.calls (name text NOT NULL, key text NOT NULL);
UPDATE towpath.server SET installation = 'bded79f7-dc31-b329-e390-0e3b1e87cfc3', last_break = '2';
INSERT INTO towpath.action (pk, run_pk, effect_pk, plan_pk, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('1', '5', NULL, NULL, 'erase', '', '', '2024-04-05 23:15:55.881508+00');
INSERT INTO towpath.action (pk, run_pk, effect_pk, plan_pk, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('2', NULL, '3', NULL, 'erase', '', '', '2024-04-05 23:15:55.881707+00');
INSERT INTO towpath.action (pk, run_pk, effect_pk, plan_pk, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('3', '14', NULL, NULL, 'fork', '', '', '2024-04-05 23:15:57.371593+00');
INSERT INTO towpath.action (pk, run_pk, effect_pk, plan_pk, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('4', '21', NULL, NULL, 'cancel', 'support', 'asked for', '2024-04-05 23:15:58.95441+00');
INSERT INTO towpath.action (pk, run_pk, effect_pk, plan_pk, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('5', '22', NULL, NULL, 'terminate', '', '', '2024-04-05 23:15:58.957832+00');
INSERT INTO towpath.action (pk, run_pk, effect_pk, plan_pk, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('6', '38', NULL, NULL, 'cancel', '', '', '2024-04-05 23:15:59.449217+00');
INSERT INTO towpath.action (pk, run_pk, effect_pk, plan_pk, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('7', NULL, '51', NULL, 'cancel', '', '', '2024-04-05 23:15:59.701358+00');
INSERT INTO towpath.action (pk, run_pk, effect_pk, plan_pk, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('8', NULL, '52', NULL, 'compensate', '', '', '2024-04-05 23:15:59.725187+00');
INSERT INTO towpath.action (pk, run_pk, effect_pk, plan_pk, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('9', NULL, '54', NULL, 'compensate', '', '', '2024-04-05 23:15:59.754103+00');
INSERT INTO towpath.action (pk, run_pk, effect_pk, plan_pk, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('10', NULL, '56', NULL, 'compensate', '', '', '2024-04-05 23:15:59.779898+00');
INSERT INTO towpath.adapter (id, digest, descriptor, withdrawn_by, withdrawn_at, reason) OVERRIDING SYSTEM VALUE VALUES ('pay', '335bc7ffd7768769605da6935b8af0f3adaf211d3428563519d9224756b8d8e7', '{"id":"pay","version":"1","effects":["pay"],"destinations":[{"name":"api","url":"https://pay.example"}],"idempotent":false,"reconciliation":"manual","compensates":false,"spends":true,"currencies":["usd"]}', NULL, NULL, NULL);
INSERT INTO towpath.adapter_action (tenant, pk, kind, id, action, terms, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('default', '1', 'mandate', 'budget', 'set', '{"id":"budget","currency":"usd","limit":1000}', '', '', '2024-04-05 23:15:59.795482+00');
INSERT INTO towpath.adapter_action (tenant, pk, kind, id, action, terms, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('default', '2', 'installation', 'held', 'set', '{"id":"held","adapter":"pay","effects":["pay"],"destinations":["api"],"mandate":"budget","currency":"usd","max_amount":100}', '', '', '2024-04-05 23:15:59.801218+00');
INSERT INTO towpath.adapter_action (tenant, pk, kind, id, action, terms, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('default', '3', 'installation', 'settling', 'set', '{"id":"settling","adapter":"pay","effects":["pay"],"destinations":["api"],"mandate":"budget","currency":"usd","max_amount":100}', '', '', '2024-04-05 23:15:59.805765+00');
INSERT INTO towpath.adapter_action (tenant, pk, kind, id, action, terms, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('default', '4', 'installation', 'settling', 'enable', NULL, 'support', '', '2024-04-05 23:15:59.808293+00');
INSERT INTO towpath.adapter_effect (name, adapter) OVERRIDING SYSTEM VALUE VALUES ('pay', 'pay');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('49', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.663711+00', '2024-04-05 23:20:59.663711+00', '2024-04-05 23:15:59.665394+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('2', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:55.771046+00', '2024-04-05 23:20:55.771046+00', '2024-04-05 23:15:55.774859+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('4', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:55.791072+00', '2024-04-05 23:20:55.791072+00', '2024-04-05 23:15:55.794433+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('3', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:55.781275+00', '2024-04-05 23:20:55.781275+00', '2024-04-05 23:15:55.783107+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('5', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:55.894533+00', '2024-04-05 23:20:55.894533+00', '2024-04-05 23:15:55.895222+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('50', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.678535+00', '2024-04-05 23:20:59.678535+00', '2024-04-05 23:15:59.685372+00', 'failed', '{"code":"declined","message":"it was declined"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('7', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.115259+00', '2024-04-05 23:20:57.115259+00', '2024-04-05 23:15:57.120454+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('8', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.153194+00', '2024-04-05 23:20:57.153194+00', '2024-04-05 23:15:57.164762+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('9', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.197521+00', '2024-04-05 23:20:57.197521+00', '2024-04-05 23:15:57.213567+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('10', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.24154+00', '2024-04-05 23:20:57.24154+00', NULL, NULL, NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('12', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.290995+00', '2024-04-05 23:20:57.290995+00', '2024-04-05 23:15:57.295357+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('13', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.314449+00', '2024-04-05 23:20:57.314449+00', '2024-04-05 23:15:57.317878+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('14', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.3448+00', '2024-04-05 23:20:57.3448+00', NULL, NULL, NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('15', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.426348+00', '2024-04-05 23:20:57.426348+00', '2024-04-05 23:15:57.427895+00', 'not_applied', '{"code":"error","message":"down"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('16', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.448849+00', '2024-04-05 23:20:57.448849+00', '2024-04-05 23:15:57.451131+00', 'not_applied', '{"code":"error","message":"down"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('17', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.461432+00', '2024-04-05 23:20:57.461432+00', '2024-04-05 23:15:57.462602+00', 'not_applied', '{"code":"error","message":"down"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('18', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.471612+00', '2024-04-05 23:20:57.471612+00', '2024-04-05 23:15:57.472695+00', 'not_applied', '{"code":"error","message":"down"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('19', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.480751+00', '2024-04-05 23:20:57.480751+00', '2024-04-05 23:15:57.49039+00', 'not_applied', '{"code":"error","message":"down"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('22', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.538948+00', '2024-04-05 23:20:57.538948+00', '2024-04-05 23:15:57.542634+00', 'unknown', '{"code":"unknown","message":"no answer"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('23', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.552871+00', '2024-04-05 23:20:57.552871+00', '2024-04-05 23:15:57.554084+00', 'unknown', '{"code":"unknown","message":"no answer"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('24', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.563365+00', '2024-04-05 23:20:57.563365+00', '2024-04-05 23:15:57.564636+00', 'unknown', '{"code":"unknown","message":"no answer"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('25', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.575708+00', '2024-04-05 23:20:57.575708+00', '2024-04-05 23:15:57.577058+00', 'unknown', '{"code":"unknown","message":"no answer"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('26', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:57.588348+00', '2024-04-05 23:20:57.588348+00', '2024-04-05 23:15:57.599943+00', 'unknown', '{"code":"unknown","message":"no answer"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('27', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:58.563971+00', '2024-04-05 23:20:58.563971+00', '2024-04-05 23:15:58.566778+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('28', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:58.574152+00', '2024-04-05 23:20:58.574152+00', NULL, NULL, NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('29', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:58.582088+00', '2024-04-05 23:20:58.582088+00', NULL, NULL, NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('32', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:58.795104+00', '2024-04-05 23:20:58.795104+00', '2024-04-05 23:15:58.799522+00', 'unknown', '{"code":"unknown","message":"no answer"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('33', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:58.843421+00', '2024-04-05 23:20:58.843421+00', '2024-04-05 23:15:58.846903+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('34', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:58.880093+00', '2024-04-05 23:20:58.880093+00', '2024-04-05 23:15:58.884059+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('35', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:58.888978+00', '2024-04-05 23:20:58.888978+00', '2024-04-05 23:15:58.898339+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('36', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:58.995306+00', '2024-04-05 23:20:58.995306+00', '2024-04-05 23:15:59.004691+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('37', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.291649+00', '2024-04-05 23:20:59.291649+00', '2024-04-05 23:15:59.293039+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('38', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.290528+00', '2024-04-05 23:20:59.290528+00', '2024-04-05 23:15:59.291038+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('39', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.437127+00', '2024-04-05 23:20:59.437127+00', '2024-04-05 23:15:59.437658+00', 'unknown', '{"code":"unknown","message":"no answer"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('40', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.51699+00', '2024-04-05 23:20:59.51699+00', '2024-04-05 23:15:59.519221+00', 'unknown', '{"code":"unknown","message":"no answer"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('41', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.544051+00', '2024-04-05 23:20:59.544051+00', NULL, NULL, NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('42', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.54418+00', '2024-04-05 23:20:59.54418+00', NULL, NULL, NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('43', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.560829+00', '2024-04-05 23:20:59.560829+00', '2024-04-05 23:15:59.56319+00', 'unknown', '{"code":"unknown","message":"no answer"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('44', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.583162+00', '2024-04-05 23:20:59.583162+00', '2024-04-05 23:15:59.585017+00', 'failed', '{"code":"declined","message":"it was declined"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('46', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.616985+00', '2024-04-05 23:20:59.616985+00', NULL, NULL, NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('47', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.626566+00', '2024-04-05 23:20:59.626566+00', '2024-04-05 23:15:59.628232+00', 'not_applied', '{"code":"error","message":"busy"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('48', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.637907+00', '2024-04-05 23:20:59.637907+00', '2024-04-05 23:15:59.644538+00', 'unknown', '{"code":"unknown","message":"no answer"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('52', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.714682+00', '2024-04-05 23:20:59.714682+00', '2024-04-05 23:15:59.716128+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('53', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.72962+00', '2024-04-05 23:20:59.72962+00', '2024-04-05 23:15:59.730899+00', 'not_applied', '{"code":"error","message":"busy"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('54', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.739353+00', '2024-04-05 23:20:59.739353+00', '2024-04-05 23:15:59.740566+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('55', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.758099+00', '2024-04-05 23:20:59.758099+00', '2024-04-05 23:15:59.7597+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('56', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.765958+00', '2024-04-05 23:20:59.765958+00', '2024-04-05 23:15:59.767875+00', 'succeeded', NULL);
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('57', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.784628+00', '2024-04-05 23:20:59.784628+00', '2024-04-05 23:15:59.787676+00', 'failed', '{"code":"declined","message":"it was declined"}');
INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error) OVERRIDING SYSTEM VALUE VALUES ('59', '1', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.853333+00', '2024-04-05 23:20:59.853333+00', '2024-04-05 23:15:59.85884+00', 'succeeded', NULL);
INSERT INTO towpath.batch (id, tenant, verb, origin, written_at, phase, actor, evidence, note, runner, alive_at, halted, created_at) OVERRIDING SYSTEM VALUE VALUES ('J2CQBDGFLWPW2ACTIZ3HN5SBWE', 'default', 'resolve', 'checking', NULL, 'checking', '', '', '', NULL, NULL, '', '2999-01-01 00:00:00+00');
INSERT INTO towpath.batch (id, tenant, verb, origin, written_at, phase, actor, evidence, note, runner, alive_at, halted, created_at) OVERRIDING SYSTEM VALUE VALUES ('3O6IBU7GSJPGPK7Y4CXVZ6NFTG', 'default', 'resolve', 'ready', NULL, 'ready', '', '', '', NULL, '2026-12-31 23:15:58.643124+00', '', '2999-01-01 00:00:00+00');
INSERT INTO towpath.batch (id, tenant, verb, origin, written_at, phase, actor, evidence, note, runner, alive_at, halted, created_at) OVERRIDING SYSTEM VALUE VALUES ('CE5LHEEEF7KQZ2YMYO77OPEJNC', 'default', 'resolve', 'applying', NULL, 'applying', 'support', 'a statement', 'it is on the statement', NULL, '2026-12-31 23:15:58.65692+00', '', '2999-01-01 00:00:00+00');
INSERT INTO towpath.batch (id, tenant, verb, origin, written_at, phase, actor, evidence, note, runner, alive_at, halted, created_at) OVERRIDING SYSTEM VALUE VALUES ('KVQNBE3LJRT3T465QXWFHMRYRG', 'default', 'resolve', 'done', NULL, 'done', 'support', 'a statement', 'it is on the statement', NULL, '2026-12-31 23:15:58.68908+00', '', '2999-01-01 00:00:00+00');
INSERT INTO towpath.batch_row (batch, number, tenant, kind, id, outcome, given, result, status, retries, verdict, why) OVERRIDING SYSTEM VALUE VALUES ('J2CQBDGFLWPW2ACTIZ3HN5SBWE', '1', 'default', 'effect', 'unanswered 0', 'succeeded', '{}', '"found"', 'unknown', '0', '', '');
INSERT INTO towpath.batch_row (batch, number, tenant, kind, id, outcome, given, result, status, retries, verdict, why) OVERRIDING SYSTEM VALUE VALUES ('3O6IBU7GSJPGPK7Y4CXVZ6NFTG', '1', 'default', 'effect', 'unanswered 1', 'succeeded', '{}', '"found"', 'unknown', '0', 'selected', '');
INSERT INTO towpath.batch_row (batch, number, tenant, kind, id, outcome, given, result, status, retries, verdict, why) OVERRIDING SYSTEM VALUE VALUES ('CE5LHEEEF7KQZ2YMYO77OPEJNC', '1', 'default', 'effect', 'unanswered 2', 'succeeded', '{}', '"found"', 'unknown', '0', 'selected', '');
INSERT INTO towpath.batch_row (batch, number, tenant, kind, id, outcome, given, result, status, retries, verdict, why) OVERRIDING SYSTEM VALUE VALUES ('KVQNBE3LJRT3T465QXWFHMRYRG', '1', 'default', 'effect', 'unanswered 3', 'succeeded', '{}', NULL, 'unknown', '0', 'done', '');
INSERT INTO towpath.break (pk, token, cause, alive_at, lost_from, lost_until, kept_until, lost, unproven, proven, unwitnessed, live, awaited, reported, wait_until, due_back, verdict, dismissed_at, passed_at) OVERRIDING SYSTEM VALUE VALUES ('1', '1649581193949361922', 'declared', '2026-12-31 23:15:54.665577+00', '2024-04-05 22:15:54.707036+00', '2024-04-05 23:15:54.714448+00', '2024-04-05 23:15:54.713947+00', 'true', 'false', 'false', 'true', '{worker-1-zhay2rxj.2}', '{worker-1-zhay2rxj.2}', '{worker-1-zhay2rxj.2}', '2026-12-31 23:16:24.714448+00', '{"worker-1-zhay2rxj.2": "2026-12-31T23:16:14.716277+00:00"}', 'doubt', '2026-12-31 23:15:55.184527+00', '-infinity');
INSERT INTO towpath.break (pk, token, cause, alive_at, lost_from, lost_until, kept_until, lost, unproven, proven, unwitnessed, live, awaited, reported, wait_until, due_back, verdict, dismissed_at, passed_at) OVERRIDING SYSTEM VALUE VALUES ('2', '2073324446878433282', 'declared', '2026-12-31 23:15:54.714448+00', '2024-04-05 22:15:55.21478+00', '2024-04-05 23:15:55.219656+00', '2024-04-05 23:15:55.219348+00', 'true', 'false', 'true', 'true', '{worker-1-zhay2rxj.2}', '{worker-1-zhay2rxj.2}', '{worker-1-zhay2rxj.2}', '2026-12-31 23:16:25.219656+00', '{"worker-1-zhay2rxj.2": "2026-12-31T23:16:15.221485+00:00"}', 'doubt', NULL, '2024-04-05 23:15:59.753216+00');
INSERT INTO towpath.break_action (pk, break_pk, lost_from, lost_until, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('1', '1', '2024-04-05 22:15:54.707036+00', '2026-12-31 23:15:54.714448+00', 'declare', 'support', 'a restore', '2024-04-05 23:15:54.717438+00');
INSERT INTO towpath.break_action (pk, break_pk, lost_from, lost_until, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('2', '1', '2024-04-05 22:15:54.707036+00', '2026-12-31 23:15:54.714448+00', 'nothing-lost', 'support', 'a restore', '2024-04-05 23:15:55.18504+00');
INSERT INTO towpath.break_action (pk, break_pk, lost_from, lost_until, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('3', '2', '2024-04-05 22:15:55.21478+00', '2026-12-31 23:15:55.219656+00', 'declare', 'support', 'a restore', '2024-04-05 23:15:55.220902+00');
INSERT INTO towpath.breaker (line_id, kind, tenant, name, key, state, allowed, failed_probes, probe_priority, probe_pk, probe_until, opened_at, retry_at, actor, reason) OVERRIDING SYSTEM VALUE VALUES ('ee2dcc6fc0af102d8fc35f2d7a69e20f', 'towpath_effect', 'default', 'suspended', '', 'forced', '0', '0', '0', '0', '0', '2024-04-05 23:15:57.496651+00', '2024-04-05 23:15:57.496651+00', '', 'maintenance');
INSERT INTO towpath.breaker (line_id, kind, tenant, name, key, state, allowed, failed_probes, probe_priority, probe_pk, probe_until, opened_at, retry_at, actor, reason) OVERRIDING SYSTEM VALUE VALUES ('3809bf59f5210e0b4847d9b104b4b09a', 'towpath_effect', 'default', 'down', '', 'open', '1', '0', '0', '0', '20', '2024-04-05 23:15:57.48332+00', '2024-04-06 00:15:57.48332+00', '', 'down');
INSERT INTO towpath.breaker (line_id, kind, tenant, name, key, state, allowed, failed_probes, probe_priority, probe_pk, probe_until, opened_at, retry_at, actor, reason) OVERRIDING SYSTEM VALUE VALUES ('ca1bf3fa97ef4c4fbddfee0afaa91c9f', 'towpath_effect', 'default', 'mending', '', 'recovering', '2', '0', '0', '0', '29', '2024-04-05 23:15:57.59191+00', '2024-04-05 23:15:58.546738+00', '', 'no answer');
INSERT INTO towpath.breaker_action (pk, tenant, name, key, action, actor, reason, taken_at) OVERRIDING SYSTEM VALUE VALUES ('1', 'default', 'suspended', '', 'open', '', 'maintenance', '2024-04-05 23:15:57.49753+00');
INSERT INTO towpath.callback (run_pk, seq, token_hash, name, generation, shape, deadline) OVERRIDING SYSTEM VALUE VALUES ('1', '1', E'\\x3ec8805d4bba8c7bda609fb4d1794d23e461b8c68ccbac3cd518b263ed6129a1', 'approval', '1', '{"type": "string"}', NULL);
INSERT INTO towpath.callback (run_pk, seq, token_hash, name, generation, shape, deadline) OVERRIDING SYSTEM VALUE VALUES ('3', '1', E'\\x4645552b328c3764615f4da702d1c082c0956a49f1be2df4d39080ee05a18047', 'approval', '1', '{"type": "string"}', '2024-04-05 23:15:55.829203+00');
INSERT INTO towpath.callback (run_pk, seq, token_hash, name, generation, shape, deadline) OVERRIDING SYSTEM VALUE VALUES ('2', '1', E'\\x92f6530b8aa309f57ca9651f5bd5010dfebcaa3ec26eea755f23a068e175f87c', 'approval', '1', '{"type": "string"}', NULL);
INSERT INTO towpath.callback_answer (run_pk, seq, value, digest, answered_at) OVERRIDING SYSTEM VALUE VALUES ('2', '1', '"yes"', E'\\x6c76a9331e7f5ff9db2754d119a61395717be0c0877d0d8bd462197dff961e4c', '2024-04-05 23:15:55.829732+00');
INSERT INTO towpath.callback_answer (run_pk, seq, value, digest, answered_at) OVERRIDING SYSTEM VALUE VALUES ('3', '1', NULL, NULL, '2024-04-05 23:15:55.83772+00');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('effect lost', 'tp_19255f790a9cd855ab756c86dc47169d');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('charge of erased', 'tp_d6d78a2ade45a60bdb0ec77e8f87ed9e');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('charge of reused', 'tp_e3fd454d5bc7f49b09a9d97689aff051');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('charge of labelled', 'tp_7fe1b3991c15bcbb40eaf4dc44f6ec2a');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('charge of reused again', 'tp_a3de318e6bf9c70b308152585fd97a8e');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('marker', 'tp_24fcaa8456dc8db2bdb56527aa4722f0');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('the fleeting run', 'tp_1ac645c375341f2903314ac99f4c3173');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('fee of all chats', 'tp_2204cc2ba11f73f5b5de317d4817a438');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of completed', 'tp_44b1b5701cfd5158f8edecb8e4af22c1');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of blocked', 'tp_dc1b4af9e3f0d6cc5644359bd1a3ba81');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('step completed', 'tp_6a2515ac524d22aa0cfad80f1ef85340');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of failed', 'tp_6e282afd9eecd214d3f111481476641d');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of running', 'tp_9c8d6c180c606330c674b159461d8198');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('step failed', 'tp_158cef0fdd71eb6665233136166f8d16');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of effect', 'tp_68003f664612aaf58321d45b2a1dcbcc');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('step running', 'tp_61ec2a6b27763dae6eb74cf0331efef0');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of terminated', 'tp_4c52cc71818881cbd70adf3d2db041bb');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of signal', 'tp_6de389903b06dae00e1c251e13a9c0f0');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of asleep', 'tp_74c33f5415f8a4d53ede1436bb84365c');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of parent', 'tp_d81fd00f58afe433ad127c9d63c5f409');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of cancelled', 'tp_46420b0725b5d4609eff15683d0d601f');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of map', 'tp_d6933f573d483fa4b30f9da560d48738');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('charge unknown', 'tp_ee61b4e2d01e7b0969d8baeb4551e870');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of plan', 'tp_84c8710cce2138b70e5a086cd4cdf2cb');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of event', 'tp_04673a3ef878e09bed34221ba14b5fed');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of continued', 'tp_96424d35ca19b7f8275ae115d16b971e');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('charge of terminated', 'tp_1ca87d883a5c8fd64ea674caa76b5f5b');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('step item retrying', 'tp_8194293215a4fdaffcb8b5eb7164f409');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('step item', 'tp_344c94c837f8c1b99c81a5076cea0912');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('charge of signal', 'tp_ade13b8fc4df235031f0688c4f4090a1');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('charge of cancelled', 'tp_f0c24473f6bd7605db41f8a0dfb95359');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of tick', 'tp_3f7cc2b9fb08f889d581441ce736fa53');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of tick', 'tp_e38c3b99782827fb88f009bcf2e55db6');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('paused, first', 'tp_b8eca7ae797a638a79d1b7578c9a540c');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('undo charge of cancelled', 'tp_edee55a5a1ed21ddc62268b0036d789a');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('running, first', 'tp_86e08b7a5a2311830af8b5e95c390285');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('plan running', 'tp_7c45c65cd340830c405df5efe5b9d9bc');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('unknown, first', 'tp_bdfd8205615bffa797a28739134be837');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('plan unknown', 'tp_5c271a107699399d5d4703a14d03f514');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('stopped, first', 'tp_d44c8fe76cdbe31a6574feca552d77c4');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('completed, first', 'tp_46cb7325325f677b17d19e86ab86899e');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('plan completed', 'tp_88cd3c3fd4b8569fe3666a42a6423efa');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('failed, first', 'tp_7650f7fa8626343b6b2defdd17631f0a');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('plan failed', 'tp_b78599b090ff29c2d9e0c91ebb6b92ee');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of tick', 'tp_7183d675fafacc1214c3379233553d3a');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of tick', 'tp_a34df8446e7f005fb2d6f136d0216627');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('mail of veteran', 'tp_eae41132df3cb55a10e139cc49e729fd');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('charge of veteran', 'tp_7557df4d35602e86a1f4b4852e3ab700');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('first of of a child', 'tp_3d1676ac91bae958d9dcec44a6e9f26e');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('step of a child', 'tp_f7724e4a8a2f5c7febcc1b87802709a0');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('planned', 'tp_a9aa7b28960437bf3e99eafcfca3b751');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('step in a branch', 'tp_fd16743d3307d18a76feb0f2cea6e1e5');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('step first item', 'tp_5ddbc566efb665944827d8e0532aec1d');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('step item failed', 'tp_e258e3d39cf0953b445fe6f8d98d325a');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('charge, for now unknown', 'tp_9769cc1973e85dc5a590d6b374bda588');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('undo charge, for now unknown', 'tp_989d656c1b38097981e475dadc8792db');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('for an hour running', 'tp_58f7dfbc13cf1c788ea5eb7cf5b5b563');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('for ever running', 'tp_b922e22d2efeb5121206dbe868658b35');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('given up unknown', 'tp_3656ed6cc27ca505dc0ae648d55a0b29');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('flagged failed', 'tp_2f3a1d0532e2201d898aa7dcfdffb3ef');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('own, first', '');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('own unknown', '');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('effect running', 'tp_4645848725d624448b4e9e3719b877b1');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('effect retrying', 'tp_2df38c51a2e016d2980a2934b2387cac');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('effect unknown', 'tp_4a40298f22b6c848c26d6a1b8f4eaab8');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('effect succeeded', 'tp_faf9eec973c5ff1f34ea4b33d3f4fdb2');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('effect dead_letter', 'tp_293efc6e7a890f31d9e08ea617c0f319');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('effect compensating', 'tp_fa171714794367e506244c5eeb52a4a4');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('undo effect compensating', 'tp_260376b611cb70743f2adcf76ac1094e');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('effect compensated', 'tp_072fb04e8a2407af9e46e395d2169e80');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('undo effect compensated', 'tp_9221e71321266edefd4cf15682553bba');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('effect compensation_failed', 'tp_df21c10cf0f4d9c0eb03922088a6a55b');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('undo effect compensation_failed', 'tp_fdbc39bb7195a20efdada90e26c3835d');
INSERT INTO calls (name, key) OVERRIDING SYSTEM VALUE VALUES ('effect settling', 'tp_6170eb22d9077361ae66dae549b1d714');
INSERT INTO towpath.certificate (adapter, digest, certificate, issued_at, expires_at) OVERRIDING SYSTEM VALUE VALUES ('pay', '335bc7ffd7768769605da6935b8af0f3adaf211d3428563519d9224756b8d8e7', '{"adapter":"pay","digest":"335bc7ffd7768769605da6935b8af0f3adaf211d3428563519d9224756b8d8e7","issued_at":"2026-12-31T23:15:54.61178199Z","evidence":"a test","checks":[{"name":"none"}]}', '2024-04-05 23:15:54.613124+00', '2024-04-12 23:15:54.613124+00');
INSERT INTO towpath.checkpoint (tenant, key, revision, state) OVERRIDING SYSTEM VALUE VALUES ('default', 'own', '5', '{"revision":4,"status":"unknown","steps":2,"done":1,"attempt":1,"begun":true,"error":{"code":"unknown","message":"no answer"},"digest":"31d46bb7ba87e6304e42cc1a25b4a923","since":"2024-04-05T23:15:59.603962869Z"}');
INSERT INTO towpath.checkpoint_result (tenant, key, number, result) OVERRIDING SYSTEM VALUE VALUES ('default', 'own', '1', '"own, first done"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('12', '1', '0', '7', 'tokens', 'tokens#write', '"hello"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('12', '2', '1', '7', 'tokens', 'ask', '"first"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('12', '3', '1', '8', 'tokens', 'ask#1', '"second"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('12', '4', '1', '7', 'tokens', 'ask#2', '"third"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('13', '1', '0', '7', 'tokens', 'tokens#write', '"hello"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('13', '2', '1', '7', 'tokens', 'ask', '"first"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('13', '3', '1', '8', 'tokens', 'ask#1', '"second"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('13', '4', '1', '7', 'tokens', 'ask#2', '"third"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('14', '1', '0', '7', 'tokens', 'tokens#write', '"hello"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('14', '2', '1', '7', 'tokens', 'ask', '"first"');
INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value) OVERRIDING SYSTEM VALUE VALUES ('14', '3', '1', '8', 'tokens', 'ask#1', '"second"');
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('settles', 'pay', 'effects', 'false', '1', NULL, NULL, '4194304', NULL, NULL, NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_effect', 'ask', 'effects', 'false', '1', NULL, NULL, '4194304', '{"type": ["array", "null"], "items": {"type": "string"}}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_effect', 'call', 'effects', 'true', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_effect', 'down', 'effects', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_effect', 'marked', 'effects', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_effect', 'mending', 'effects', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_effect', 'pay', 'effects', 'false', '1', NULL, NULL, '4194304', NULL, NULL, NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_effect', 'safe.for.an.hour', 'effects', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_effect', 'safe.for.ever', 'effects', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_effect', 'suspended', 'effects', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_plan', 'batch', 'effects', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_plan', 'in.turn', 'effects', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_reconcile', 'plan:in.turn', 'maintenance', 'false', '1', NULL, NULL, '4194304', NULL, NULL, NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_run', 'chat', 'workflows', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_run', 'entity', 'workflows', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_run', 'fleeting', 'workflows', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_run', 'in.line', 'workflows', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_run', 'order', 'workflows', 'false', '1', NULL, NULL, '4194304', '{"type": "string"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_run', 'unwinding', 'workflows', 'false', '1', NULL, NULL, '4194304', '{"type": "integer"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('towpath_run', 'veteran', 'workflows', 'false', '1', NULL, NULL, '4194304', '{"type": "integer"}', '{"type": "string"}', NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('signal', 'entity	shipped', '', 'false', '1', NULL, NULL, NULL, '{"type": "string"}', NULL, '30b4ade812e0182eb9bdc7c75a823a64');
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('signal', 'entity	weighed', '', 'false', '1', NULL, NULL, NULL, '{"type": "integer"}', NULL, '4326c5272d04343ad5fb248946073acb');
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('signal', 'entity	edited', '', 'false', '1', NULL, NULL, NULL, '{"type": "string"}', NULL, '30b4ade812e0182eb9bdc7c75a823a64');
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('signal', 'chat	shipped', '', 'false', '1', NULL, NULL, NULL, '{"type": "string"}', NULL, '30b4ade812e0182eb9bdc7c75a823a64');
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('signal', 'in.line	shipped', '', 'false', '1', NULL, NULL, NULL, '{"type": "string"}', NULL, '30b4ade812e0182eb9bdc7c75a823a64');
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('signal', 'order	shipped', '', 'false', '1', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape, shape_hash) OVERRIDING SYSTEM VALUE VALUES ('signal', 'veteran	shipped', '', 'false', '1', NULL, NULL, NULL, '{"type": "string"}', NULL, '30b4ade812e0182eb9bdc7c75a823a64');
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('2', 'default', 'reused/charge-ab86c219c0752b1b', 'call', 'succeeded', 'effects', '1', '"charge of reused"', E'\\x0793ac25ec5cf0568e826f8b8ef89675650fa62f9c1b3dba40770e832289c6ee', NULL, '6', 'true', NULL, '"charge of reused done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '102084020002054151', NULL, '389844837989012248', NULL, NULL, '2024-04-05 23:15:55.771046+00', '2024-04-05 23:15:55.771046+00', '2024-04-05 23:20:55.771046+00', '2024-04-05 23:15:55.774859+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.774859+00', NULL, '2', NULL, '{"customer": "reused"}', NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('4', 'default', 'labelled/charge-98160330f1117abf', 'call', 'succeeded', 'effects', '1', '"charge of labelled"', E'\\x6a34c43e29d8889aebf91b7fd9426835ba9831155a1b3d9482bae0f3ba0c4975', NULL, '4', 'true', NULL, '"charge of labelled done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '570492442933771370', NULL, '2826761136317605722', NULL, NULL, '2024-04-05 23:15:55.791072+00', '2024-04-05 23:15:55.791072+00', '2024-04-05 23:20:55.791072+00', '2024-04-05 23:15:55.794433+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.794433+00', NULL, '2', NULL, '{"stage": "charged", "customer": "labelled"}', NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('3', 'default', 'erased/charge-02bf37b5c6b98de0', 'call', 'succeeded', 'effects', '1', NULL, E'\\x6577989d9056958eda89e0362e7f16f68581173b9250d3f237ccb380e0de1d43', NULL, '5', 'true', NULL, NULL, NULL, 'its input, result and errors were erased', NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1346020355574878899', NULL, '4582046066984081905', NULL, NULL, '2024-04-05 23:15:55.781275+00', '2024-04-05 23:15:55.781275+00', '2024-04-05 23:20:55.781275+00', '2024-04-05 23:15:55.783107+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.783107+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('5', 'default', 'reused/charge-dbfbaad6502d6c48', 'call', 'succeeded', 'effects', '1', '"charge of reused again"', E'\\x3df3705537179910df343d454508abe957b2f2e2a236e8b50ac11849368ad384', NULL, '7', 'true', NULL, '"charge of reused again done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '418945022678728179', NULL, '4528575277462353938', NULL, NULL, '2024-04-05 23:15:55.894533+00', '2024-04-05 23:15:55.894533+00', '2024-04-05 23:20:55.894533+00', '2024-04-05 23:15:55.895222+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.895222+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('6', 'default', 'marker', 'marked', NULL, NULL, '1', NULL, E'\\x312f3275017b7214965f46009ae1c993fbff5fa227895329bb08bd3538ae6cb1', NULL, NULL, 'false', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '1', NULL, NULL, NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1621248448358027666', NULL, '1290727344670063591', NULL, NULL, '2024-04-05 23:15:55.994526+00', NULL, '2024-04-05 23:20:55.998294+00', '2024-04-05 23:15:56.000222+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:56.000222+00', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('8', 'default', 'chat/ask-7b3ab12cb7294412', 'ask', 'succeeded', 'effects', '1', '["0000000001000020000300004000050000600007000080000900010000110001200013000140001500016000170001800019000200002100022000230002400025000260002700028000290003000031000320003300034000350003600037000380003900040000410004200043000440004500046000470004800049000500005100052000530005400055000560005700058000590006000061000620006300064000650006600067000680006900070000710007200073000740007500076000770007800079000800008100082000830008400085000860008700088000890009000091000920009300094000950009600097000980009900100001010010200103001040010500106001070010800109001100011100112001130011400115001160011700118001190012000121001220012300124001250012600127001280012900130001310013200133001340013500136001370013800139001400014100142001430014400145001460014700148001490015000151001520015300154001550015600157001580015900160001610016200163001640016500166001670016800169001700017100172001730017400175001760017700178001790018000181001820018300184001850018600187001880018900190001910019200193001940019500196001970019800199002000020100202002030020400205002060020700208002090021000211002120021300214002150021600217002180021900220002210022200223002240022500226002270022800229002300023100232002330023400235002360023700238002390024000241002420024300244002450024600247002480024900250002510025200253002540025500256002570025800259002600026100262002630026400265002660026700268002690027000271002720027300274002750027600277002780027900280002810028200283002840028500286002870028800289002900029100292002930029400295002960029700298002990030000301003020030300304003050030600307003080030900310003110031200313003140031500316003170031800319003200032100322003230032400325003260032700328003290033000331003320033300334003350033600337003380033900340003410034200343003440034500346003470034800349003500035100352003530035400355003560035700358003590036000361003620036300364003650036600367003680036900370003710037200373003740037500376003770037800379003800038100382003830038400385003860038700388003890039000391003920039300394003950039600397003980039900400004010040200403004040040500406004070040800409004100041100412004130041400415004160041700418004190042000421004220042300424004250042600427004280042900430004310043200433004340043500436004370043800439004400044100442004430044400445004460044700448004490045000451004520045300454004550045600457004580045900460004610046200463004640046500466004670046800469004700047100472004730047400475004760047700478004790048000481004820048300484004850048600487004880048900490004910049200493004940049500496004970049800499005000050100502005030050400505005060050700508005090051000511005120051300514005150051600517005180051900520005210052200523005240052500526005270052800529005300053100532005330053400535005360053700538005390054000541005420054300544005450054600547005480054900550005510055200553005540055500556005570055800559005600056100562005630056400565005660056700568005690057000571005720057300574005750057600577005780057900580005810058200583005840058500586005870058800589005900059100592005930059400595005960059700598005990060000601006020060300604006050060600607006080060900610006110061200613006140061500616006170061800619006200062100622006230062400625006260062700628006290063000631006320063300634006350063600637006380063900640006410064200643006440064500646006470064800649006500065100652006530065400655006560065700658006590066000661006620066300664006650066600667006680066900670006710067200673006740067500676006770067800679006800068100682006830068400685006860068700688006890069000691006920069300694006950069600697006980069900700007010070200703007040070500706007070070800709007100071100712007130071400715007160071700718007190072000721007220072300724007250072600727007280072900730007310073200733007340073500736007370073800739007400074100742007430074400745007460074700748007490075000751007520075300754007550075600757007580075900760007610076200763007640076500766007670076800769007700077100772007730077400775007760077700778007790078000781007820078300784007850078600787007880078900790007910079200793007940079500796007970079800799008000080100802008030080400805008060080700808008090081000811008120081300814008150081600817008180081900820008210082200823008240082500826008270082800829008300083100832008330083400835008360083700838008390084000841008420084300844008450084600847008480084900850008510085200853008540085500856008570085800859008600086100862008630086400865008660086700868008690087000871008720087300874008750087600877008780087900880008810088200883008840088500886008870088800889008900089100892008930089400895008960089700898008990090000901009020090300904009050090600907009080090900910009110091200913009140091500916009170091800919009200092100922009230092400925009260092700928009290093000931009320093300934009350093600937009380093900940009410094200943009440094500946009470094800949009500095100952009530095400955009560095700958009590096000961009620096300964009650096600967009680096900970009710097200973009740097500976009770097800979009800098100982009830098400985009860098700988009890099000991009920099300994009950099600997009980099901000010010100201003010040100501006010070100801009010100101101012010130101401015010160101701018010190102001021010220102301024010250102601027010280102901030010310103201033010340103501036010370103801039010400104101042010430104401045010460104701048010490105001051010520105301054010550105601057010580105901060010610106201063010640106501066010670106801069010700107101072010730107401075010760107701078010790108001081010820108301084010850108601087010880108901090010910109201093010940109501096010970109801099011000110101102011030110401105011060110701108011090111001111011120111301114011150111601117011180111901120011210112201123011240112501126011270112801129011300113101132011330113401135011360113701138011390114001141011420114301144011450114601147011480114901150011510115201153011540115501156011570115801159011600116101162011630116401165011660116701168011690117001171011720117301174011750117601177011780117901180011810118201183011840118501186011870118801189011900119101192011930119401195011960119701198011990120001201012020120301204012050120601207012080120901210012110121201213012140121501216012170121801219012200122101222012230122401225012260122701228012290123001231012320123301234012350123601237012380123901240012410124201243012440124501246012470124801249012500125101252012530125401255012560125701258012590126001261012620126301264012650126601267012680126901270012710127201273012740127501276012770127801279012800128101282012830128401285012860128701288012890129001291012920129301294012950129601297012980129901300013010130201303013040130501306013070130801309013100131101312013130131401315013160131701318013190132001321013220132301324013250132601327013280132901330013310133201333013340133501336013370133801339013400134101342013430134401345013460134701348013490135001351013520135301354013550135601357013580135901360013610136201363013640136501366013670136801369013700137101372013730137401375013760137701378013790138001381013820138301384013850138601387013880138901390013910139201393013940139501396013970139801399014000140101402014030140401405014060140701408014090141001411014120141301414014150141601417014180141901420014210142201423014240142501426014270142801429014300143101432014330143401435014360143701438014390144001441014420144301444014450144601447014480144901450014510145201453014540145501456014570145801459014600146101462014630146401465014660146701468014690147001471014720147301474014750147601477014780147901480014810148201483014840148501486014870148801489014900149101492014930149401495014960149701498014990150001501015020150301504015050150601507015080150901510015110151201513015140151501516015170151801519015200152101522015230152401525015260152701528015290153001531015320153301534015350153601537015380153901540015410154201543015440154501546015470154801549015500155101552015530155401555015560155701558015590156001561015620156301564015650156601567015680156901570015710157201573015740157501576015770157801579015800158101582015830158401585015860158701588015890159001591015920159301594015950159601597015980159901600016010160201603016040160501606016070160801609016100161101612016130161401615016160161701618016190162001621016220162301624016250162601627016280162901630016310163201633016340163501636016370163801639016400164101642016430164401645016460164701648016490165001651016520165301654016550165601657016580165901660016610166201663016640166501666016670166801669016700167101672016730167401675016760167701678016790168001681016820168301684016850168601687016880168901690016910169201693016940169501696016970169801699017000170101702017030170401705017060170701708017090171001711017120171301714017150171601717017180171901720017210172201723017240172501726017270172801729017300173101732017330173401735017360173701738017390174001741017420174301744017450174601747017480174901750017510175201753017540175501756017570175801759017600176101762017630176401765017660176701768017690177001771017720177301774017750177601777017780177901780017810178201783017840178501786017870178801789017900179101792017930179401795017960179701798017990180001801018020180301804018050180601807018080180901810018110181201813018140181501816018170181801819018200182101822018230182401825018260182701828018290183001831018320183301834018350183601837018380183901840018410184201843018440184501846018470184801849018500185101852018530185401855018560185701858018590186001861018620186301864018650186601867018680186901870018710187201873018740187501876018770187801879018800188101882018830188401885018860188701888018890189001891018920189301894018950189601897018980189901900019010190201903019040190501906019070190801909019100191101912019130191401915019160191701918019190192001921019220192301924019250192601927019280192901930019310193201933019340193501936019370193801939019400194101942019430194401945019460194701948019490195001951019520195301954019550195601957019580195901960019610196201963019640196501966019670196801969019700197101972019730197401975019760197701978019790198001981019820198301984019850198601987019880198901990019910199201993019940199501996019970199801999","first"]', E'\\xa06210d2c1e8460d9540446d960c25144c9cb6ec601abfbfc53530fe754ca7a4', NULL, '12', 'true', NULL, '"10005"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"repeat_safe":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '248759286230451108', NULL, '3297508229525418133', NULL, NULL, '2024-04-05 23:15:57.153194+00', '2024-04-05 23:15:57.153194+00', '2024-04-05 23:20:57.153194+00', '2024-04-05 23:15:57.164762+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:57.164762+00', NULL, '2', NULL, NULL, 'true', NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('9', 'default', 'chat/ask-acaed44ef8cd99ca', 'ask', 'succeeded', 'effects', '1', '10021', E'\\x7e65cf78199e3fef458b64d11987e719765d39e710de3b8fa4b2081bdd5e1e6c', NULL, '12', 'true', NULL, '"10011"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"repeat_safe":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1981028691054932380', NULL, '8818116920654334471', NULL, NULL, '2024-04-05 23:15:57.186352+00', '2024-04-05 23:15:57.197521+00', '2024-04-05 23:20:57.197521+00', '2024-04-05 23:15:57.213567+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:57.213567+00', NULL, '2', NULL, NULL, 'true', '{1,11}');
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('17', 'default', 'down 2', 'down', 'retrying', 'effects', '1', '""', E'\\x12ae32cb1ec02d01eda3581b127c1fee3b0dc53572ed6baf239721a03d82e126', NULL, NULL, 'false', NULL, NULL, '{"code":"error","message":"down"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '3388663417669309627', NULL, '3684553900510400843', '38', '2024-04-06 00:15:57.462602+00', '2024-04-05 23:15:57.455476+00', '2024-04-05 23:15:57.461432+00', '2024-04-05 23:20:57.461432+00', '2024-04-05 23:15:57.462602+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('7', 'default', 'fee', 'call', 'succeeded', 'effects', '1', '"fee of all chats"', E'\\x1da93c76eed9a1f8dc31d9babedb4c4f8c8aba849da31f326939f06893f1c940', NULL, '12', 'true', NULL, '"fee of all chats done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '2802986929945007427', NULL, '1121503301827038458', NULL, NULL, '2024-04-05 23:15:57.099512+00', '2024-04-05 23:15:57.115259+00', '2024-04-05 23:20:57.115259+00', '2024-04-05 23:15:57.120454+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:57.120454+00', NULL, '2', NULL, NULL, 'true', NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('12', 'default', 'another chat/ask-8bc5495b39acd581', 'ask', 'succeeded', 'effects', '1', '["0000000001000020000300004000050000600007000080000900010000110001200013000140001500016000170001800019000200002100022000230002400025000260002700028000290003000031000320003300034000350003600037000380003900040000410004200043000440004500046000470004800049000500005100052000530005400055000560005700058000590006000061000620006300064000650006600067000680006900070000710007200073000740007500076000770007800079000800008100082000830008400085000860008700088000890009000091000920009300094000950009600097000980009900100001010010200103001040010500106001070010800109001100011100112001130011400115001160011700118001190012000121001220012300124001250012600127001280012900130001310013200133001340013500136001370013800139001400014100142001430014400145001460014700148001490015000151001520015300154001550015600157001580015900160001610016200163001640016500166001670016800169001700017100172001730017400175001760017700178001790018000181001820018300184001850018600187001880018900190001910019200193001940019500196001970019800199002000020100202002030020400205002060020700208002090021000211002120021300214002150021600217002180021900220002210022200223002240022500226002270022800229002300023100232002330023400235002360023700238002390024000241002420024300244002450024600247002480024900250002510025200253002540025500256002570025800259002600026100262002630026400265002660026700268002690027000271002720027300274002750027600277002780027900280002810028200283002840028500286002870028800289002900029100292002930029400295002960029700298002990030000301003020030300304003050030600307003080030900310003110031200313003140031500316003170031800319003200032100322003230032400325003260032700328003290033000331003320033300334003350033600337003380033900340003410034200343003440034500346003470034800349003500035100352003530035400355003560035700358003590036000361003620036300364003650036600367003680036900370003710037200373003740037500376003770037800379003800038100382003830038400385003860038700388003890039000391003920039300394003950039600397003980039900400004010040200403004040040500406004070040800409004100041100412004130041400415004160041700418004190042000421004220042300424004250042600427004280042900430004310043200433004340043500436004370043800439004400044100442004430044400445004460044700448004490045000451004520045300454004550045600457004580045900460004610046200463004640046500466004670046800469004700047100472004730047400475004760047700478004790048000481004820048300484004850048600487004880048900490004910049200493004940049500496004970049800499005000050100502005030050400505005060050700508005090051000511005120051300514005150051600517005180051900520005210052200523005240052500526005270052800529005300053100532005330053400535005360053700538005390054000541005420054300544005450054600547005480054900550005510055200553005540055500556005570055800559005600056100562005630056400565005660056700568005690057000571005720057300574005750057600577005780057900580005810058200583005840058500586005870058800589005900059100592005930059400595005960059700598005990060000601006020060300604006050060600607006080060900610006110061200613006140061500616006170061800619006200062100622006230062400625006260062700628006290063000631006320063300634006350063600637006380063900640006410064200643006440064500646006470064800649006500065100652006530065400655006560065700658006590066000661006620066300664006650066600667006680066900670006710067200673006740067500676006770067800679006800068100682006830068400685006860068700688006890069000691006920069300694006950069600697006980069900700007010070200703007040070500706007070070800709007100071100712007130071400715007160071700718007190072000721007220072300724007250072600727007280072900730007310073200733007340073500736007370073800739007400074100742007430074400745007460074700748007490075000751007520075300754007550075600757007580075900760007610076200763007640076500766007670076800769007700077100772007730077400775007760077700778007790078000781007820078300784007850078600787007880078900790007910079200793007940079500796007970079800799008000080100802008030080400805008060080700808008090081000811008120081300814008150081600817008180081900820008210082200823008240082500826008270082800829008300083100832008330083400835008360083700838008390084000841008420084300844008450084600847008480084900850008510085200853008540085500856008570085800859008600086100862008630086400865008660086700868008690087000871008720087300874008750087600877008780087900880008810088200883008840088500886008870088800889008900089100892008930089400895008960089700898008990090000901009020090300904009050090600907009080090900910009110091200913009140091500916009170091800919009200092100922009230092400925009260092700928009290093000931009320093300934009350093600937009380093900940009410094200943009440094500946009470094800949009500095100952009530095400955009560095700958009590096000961009620096300964009650096600967009680096900970009710097200973009740097500976009770097800979009800098100982009830098400985009860098700988009890099000991009920099300994009950099600997009980099901000010010100201003010040100501006010070100801009010100101101012010130101401015010160101701018010190102001021010220102301024010250102601027010280102901030010310103201033010340103501036010370103801039010400104101042010430104401045010460104701048010490105001051010520105301054010550105601057010580105901060010610106201063010640106501066010670106801069010700107101072010730107401075010760107701078010790108001081010820108301084010850108601087010880108901090010910109201093010940109501096010970109801099011000110101102011030110401105011060110701108011090111001111011120111301114011150111601117011180111901120011210112201123011240112501126011270112801129011300113101132011330113401135011360113701138011390114001141011420114301144011450114601147011480114901150011510115201153011540115501156011570115801159011600116101162011630116401165011660116701168011690117001171011720117301174011750117601177011780117901180011810118201183011840118501186011870118801189011900119101192011930119401195011960119701198011990120001201012020120301204012050120601207012080120901210012110121201213012140121501216012170121801219012200122101222012230122401225012260122701228012290123001231012320123301234012350123601237012380123901240012410124201243012440124501246012470124801249012500125101252012530125401255012560125701258012590126001261012620126301264012650126601267012680126901270012710127201273012740127501276012770127801279012800128101282012830128401285012860128701288012890129001291012920129301294012950129601297012980129901300013010130201303013040130501306013070130801309013100131101312013130131401315013160131701318013190132001321013220132301324013250132601327013280132901330013310133201333013340133501336013370133801339013400134101342013430134401345013460134701348013490135001351013520135301354013550135601357013580135901360013610136201363013640136501366013670136801369013700137101372013730137401375013760137701378013790138001381013820138301384013850138601387013880138901390013910139201393013940139501396013970139801399014000140101402014030140401405014060140701408014090141001411014120141301414014150141601417014180141901420014210142201423014240142501426014270142801429014300143101432014330143401435014360143701438014390144001441014420144301444014450144601447014480144901450014510145201453014540145501456014570145801459014600146101462014630146401465014660146701468014690147001471014720147301474014750147601477014780147901480014810148201483014840148501486014870148801489014900149101492014930149401495014960149701498014990150001501015020150301504015050150601507015080150901510015110151201513015140151501516015170151801519015200152101522015230152401525015260152701528015290153001531015320153301534015350153601537015380153901540015410154201543015440154501546015470154801549015500155101552015530155401555015560155701558015590156001561015620156301564015650156601567015680156901570015710157201573015740157501576015770157801579015800158101582015830158401585015860158701588015890159001591015920159301594015950159601597015980159901600016010160201603016040160501606016070160801609016100161101612016130161401615016160161701618016190162001621016220162301624016250162601627016280162901630016310163201633016340163501636016370163801639016400164101642016430164401645016460164701648016490165001651016520165301654016550165601657016580165901660016610166201663016640166501666016670166801669016700167101672016730167401675016760167701678016790168001681016820168301684016850168601687016880168901690016910169201693016940169501696016970169801699017000170101702017030170401705017060170701708017090171001711017120171301714017150171601717017180171901720017210172201723017240172501726017270172801729017300173101732017330173401735017360173701738017390174001741017420174301744017450174601747017480174901750017510175201753017540175501756017570175801759017600176101762017630176401765017660176701768017690177001771017720177301774017750177601777017780177901780017810178201783017840178501786017870178801789017900179101792017930179401795017960179701798017990180001801018020180301804018050180601807018080180901810018110181201813018140181501816018170181801819018200182101822018230182401825018260182701828018290183001831018320183301834018350183601837018380183901840018410184201843018440184501846018470184801849018500185101852018530185401855018560185701858018590186001861018620186301864018650186601867018680186901870018710187201873018740187501876018770187801879018800188101882018830188401885018860188701888018890189001891018920189301894018950189601897018980189901900019010190201903019040190501906019070190801909019100191101912019130191401915019160191701918019190192001921019220192301924019250192601927019280192901930019310193201933019340193501936019370193801939019400194101942019430194401945019460194701948019490195001951019520195301954019550195601957019580195901960019610196201963019640196501966019670196801969019700197101972019730197401975019760197701978019790198001981019820198301984019850198601987019880198901990019910199201993019940199501996019970199801999","first"]', E'\\xa06210d2c1e8460d9540446d960c25144c9cb6ec601abfbfc53530fe754ca7a4', NULL, '13', 'true', NULL, '"10005"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"repeat_safe":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '4260996517358638919', NULL, '1276487811102310217', NULL, NULL, '2024-04-05 23:15:57.290995+00', '2024-04-05 23:15:57.290995+00', '2024-04-05 23:20:57.290995+00', '2024-04-05 23:15:57.295357+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:57.295357+00', NULL, '2', NULL, NULL, 'true', NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('14', 'default', 'another chat/ask-4c5f5e5525d95ded', 'ask', 'running', 'effects', '1', '10029', E'\\x5199538307e0c7b916c9953b2e67ac335cb36d1631d662d50fe4497bef456a1c', NULL, '13', 'true', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"repeat_safe":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '765737416103231815', 'worker-1-zhay2rxj.2', '7603589866564187426', NULL, NULL, '2024-04-05 23:15:57.337954+00', '2024-04-05 23:15:57.3448+00', '2024-04-05 23:20:57.3448+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, 'true', '{1,10,12,12}');
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('13', 'default', 'another chat/ask-1f7c5ba8829c2ec1', 'ask', 'succeeded', 'effects', '1', '10021', E'\\x7e65cf78199e3fef458b64d11987e719765d39e710de3b8fa4b2081bdd5e1e6c', NULL, '13', 'true', NULL, '"10011"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"repeat_safe":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '751033867954412178', NULL, '7248156987302584546', NULL, NULL, '2024-04-05 23:15:57.306301+00', '2024-04-05 23:15:57.314449+00', '2024-04-05 23:20:57.314449+00', '2024-04-05 23:15:57.317878+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:57.317878+00', NULL, '2', NULL, NULL, 'true', '{1,11}');
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('10', 'default', 'chat/ask-95131b302a277395', 'ask', 'running', 'effects', '1', '10029', E'\\x5199538307e0c7b916c9953b2e67ac335cb36d1631d662d50fe4497bef456a1c', NULL, '12', 'true', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"repeat_safe":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '3523622250851459410', 'worker-1-zhay2rxj.2', '8021944495414668947', NULL, NULL, '2024-04-05 23:15:57.236502+00', '2024-04-05 23:15:57.24154+00', '2024-04-05 23:20:57.24154+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, 'true', '{1,10,12,12}');
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('15', 'default', 'down 0', 'down', 'retrying', 'effects', '1', '""', E'\\x12ae32cb1ec02d01eda3581b127c1fee3b0dc53572ed6baf239721a03d82e126', NULL, NULL, 'false', NULL, NULL, '{"code":"error","message":"down"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '3082846815714192666', NULL, '2791868250948307686', '34', '2024-04-06 00:15:57.427895+00', '2024-04-05 23:15:57.41784+00', '2024-04-05 23:15:57.426348+00', '2024-04-05 23:20:57.426348+00', '2024-04-05 23:15:57.427895+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('16', 'default', 'down 1', 'down', 'retrying', 'effects', '1', '""', E'\\x12ae32cb1ec02d01eda3581b127c1fee3b0dc53572ed6baf239721a03d82e126', NULL, NULL, 'false', NULL, NULL, '{"code":"error","message":"down"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1433843803561104448', NULL, '1217687227359546026', '36', '2024-04-06 00:15:57.451131+00', '2024-04-05 23:15:57.443717+00', '2024-04-05 23:15:57.448849+00', '2024-04-05 23:20:57.448849+00', '2024-04-05 23:15:57.451131+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('18', 'default', 'down 3', 'down', 'retrying', 'effects', '1', '""', E'\\x12ae32cb1ec02d01eda3581b127c1fee3b0dc53572ed6baf239721a03d82e126', NULL, NULL, 'false', NULL, NULL, '{"code":"error","message":"down"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1904660446557842747', NULL, '805664682596721351', '40', '2024-04-06 00:15:57.472695+00', '2024-04-05 23:15:57.466613+00', '2024-04-05 23:15:57.471612+00', '2024-04-05 23:20:57.471612+00', '2024-04-05 23:15:57.472695+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('19', 'default', 'down 4', 'down', 'retrying', 'effects', '1', '""', E'\\x12ae32cb1ec02d01eda3581b127c1fee3b0dc53572ed6baf239721a03d82e126', NULL, NULL, 'false', NULL, NULL, '{"code":"error","message":"down"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '3589728320774468426', NULL, '34605889082688235', '42', '2024-04-06 00:15:57.49039+00', '2024-04-05 23:15:57.476143+00', '2024-04-05 23:15:57.480751+00', '2024-04-05 23:20:57.480751+00', '2024-04-05 23:15:57.49039+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('20', 'default', 'down 5', 'down', 'held', 'effects', '1', '""', E'\\x12ae32cb1ec02d01eda3581b127c1fee3b0dc53572ed6baf239721a03d82e126', NULL, NULL, 'false', NULL, NULL, NULL, 'waiting for the circuit breaker of "down" to close', NULL, NULL, NULL, NULL, '0', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', '3', 'taken', '2', NULL, '0', '44', '2024-04-06 00:15:57.48332+00', '2024-04-05 23:15:57.49934+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('21', 'default', 'suspended', 'suspended', 'held', 'effects', '1', '"effect suspended"', E'\\x27656ef3c3293534cbc16abeb96c7e210db9c8ccd7b1dcd0621af1935b76d4a8', NULL, NULL, 'false', NULL, NULL, NULL, 'waiting for the circuit breaker of "suspended" to close', NULL, NULL, NULL, NULL, '0', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', '4', 'waiting', '1', NULL, '0', NULL, NULL, '2024-04-05 23:15:57.515688+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('22', 'default', 'unanswered 0', 'mending', 'unknown', 'effects', '1', '"unanswered 0"', E'\\xb8c1d3fe1628111a26ce1f9ed704873018245aa42b69db7426ad56270a26f766', NULL, NULL, 'false', NULL, NULL, '{"code":"unknown","message":"no answer"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '1', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1417218901882703594', NULL, '7645848058851538986', NULL, NULL, '2024-04-05 23:15:57.5305+00', '2024-04-05 23:15:57.538948+00', '2024-04-05 23:20:57.538948+00', '2024-04-05 23:15:57.542634+00', NULL, '2024-04-05 23:15:57.542634+00', NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('23', 'default', 'unanswered 1', 'mending', 'unknown', 'effects', '1', '"unanswered 1"', E'\\x8ca9b3858e8ab0059c10585975d7160e1e42e522ba1fb44341f4cddfa0a8f452', NULL, NULL, 'false', NULL, NULL, '{"code":"unknown","message":"no answer"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '1', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '2981037780609578459', NULL, '7837396452482565863', NULL, NULL, '2024-04-05 23:15:57.548067+00', '2024-04-05 23:15:57.552871+00', '2024-04-05 23:20:57.552871+00', '2024-04-05 23:15:57.554084+00', NULL, '2024-04-05 23:15:57.554084+00', NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('24', 'default', 'unanswered 2', 'mending', 'unknown', 'effects', '1', '"unanswered 2"', E'\\x3b12e72bb85ded3a667d3e6b0e36da8ca5988650a26120018c909a0ca5019457', NULL, NULL, 'false', NULL, NULL, '{"code":"unknown","message":"no answer"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '1', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '742043900402407777', NULL, '618553724905600647', NULL, NULL, '2024-04-05 23:15:57.558314+00', '2024-04-05 23:15:57.563365+00', '2024-04-05 23:20:57.563365+00', '2024-04-05 23:15:57.564636+00', NULL, '2024-04-05 23:15:57.564636+00', NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('26', 'default', 'unanswered 4', 'mending', 'unknown', 'effects', '1', '"unanswered 4"', E'\\x77f8310d847d5dad64002c299df0d34f43b5f59f9785d197d16c06ebd95679d8', NULL, NULL, 'false', NULL, NULL, '{"code":"unknown","message":"no answer"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '1', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '3705047388879378333', NULL, '1488003645047556761', NULL, NULL, '2024-04-05 23:15:57.584375+00', '2024-04-05 23:15:57.588348+00', '2024-04-05 23:20:57.588348+00', '2024-04-05 23:15:57.599943+00', NULL, '2024-04-05 23:15:57.599943+00', NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('27', 'default', 'mending 0', 'mending', 'succeeded', 'effects', '1', '"mending 0"', E'\\x92abf4ba8bf7f1592899b1e2485a45e638f19ce5a5c9b070d91f96816911f90a', NULL, NULL, 'false', NULL, '"up"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', '6', NULL, '3476698687462542115', NULL, '2562707158005202329', NULL, NULL, '2024-04-05 23:15:57.613259+00', '2024-04-05 23:15:58.563971+00', '2024-04-05 23:20:58.563971+00', '2024-04-05 23:15:58.566778+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.566778+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('33', 'default', 'terminated/charge-6f452e1017a4b39c', 'call', 'succeeded', 'effects', '1', '"charge of terminated"', E'\\x855c4c1c7bb4dd5287b738b8885abe6c65027b62769da6634c5d134d78b41f54', NULL, '22', 'true', NULL, '"charge of terminated done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1310113751053212530', NULL, '1354030373930813898', NULL, NULL, '2024-04-05 23:15:58.843421+00', '2024-04-05 23:15:58.843421+00', '2024-04-05 23:20:58.843421+00', '2024-04-05 23:15:58.846903+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.846903+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('30', 'default', 'mending 3', 'mending', 'held', 'effects', '1', '"mending 3"', E'\\xe9567d52de72fd790a10f66c09fa5bccc2b4e2db9093fd963b558fe35188bb05', NULL, NULL, 'false', NULL, NULL, NULL, 'waiting for the circuit breaker of "mending" to close', NULL, NULL, NULL, NULL, '0', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', '6', 'waiting', '1', NULL, '0', NULL, NULL, '2024-04-05 23:15:57.629857+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('31', 'default', 'mending 4', 'mending', 'held', 'effects', '1', '"mending 4"', E'\\x7197fef6e5fb17c5199f2b0530f279f46743b7f4f70424b2f69ccd1bfb4bab80', NULL, NULL, 'false', NULL, NULL, NULL, 'waiting for the circuit breaker of "mending" to close', NULL, NULL, NULL, NULL, '0', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', '6', 'waiting', '1', NULL, '0', NULL, NULL, '2024-04-05 23:15:57.632+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('29', 'default', 'mending 2', 'mending', 'running', 'effects', '1', '"mending 2"', E'\\x6252ed851614eeccb3e37969eafe3e6d66b81c5bac4bda275b6a13eafda66267', NULL, NULL, 'false', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', '6', 'taken', '1950687734016605141', 'worker-1-zhay2rxj.2', '4715368877840097098', NULL, NULL, '2024-04-05 23:15:57.617968+00', '2024-04-05 23:15:58.582088+00', '2024-04-05 23:20:58.582088+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('28', 'default', 'mending 1', 'mending', 'running', 'effects', '1', '"mending 1"', E'\\x90b0f6e9be2fd1042691b60b3df03aaff45b8c1e88eae799ba3e83c186db1db7', NULL, NULL, 'false', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', '6', 'taken', '1579801777528781447', 'worker-1-zhay2rxj.2', '6539748238832111782', NULL, NULL, '2024-04-05 23:15:57.616581+00', '2024-04-05 23:15:58.574152+00', '2024-04-05 23:20:58.574152+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('25', 'default', 'unanswered 3', 'mending', 'succeeded', 'effects', '1', '"unanswered 3"', E'\\x22d2c08b7f1d9a82c545105142ab9540f09bea9601e0bf63947110880c2cc2e3', NULL, NULL, 'false', NULL, '"found"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '2765523703075262687', NULL, '3238340603348754806', NULL, NULL, '2024-04-05 23:15:57.571128+00', '2024-04-05 23:15:57.575708+00', '2024-04-05 23:20:57.575708+00', '2024-04-05 23:15:57.577058+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.6815+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('32', 'default', 'effect/charge-e2137ae11391ae30', 'call', 'unknown', 'effects', '1', '"charge unknown"', E'\\xd03f1a55ccbbdd1321a2f7b0091f97e89bd8aa6a12b13a6c8e56f7573fa9996c', NULL, '27', 'true', NULL, NULL, '{"code":"unknown","message":"no answer"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '1', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '2446909096625578076', NULL, '4524083788690950589', NULL, NULL, '2024-04-05 23:15:58.795104+00', '2024-04-05 23:15:58.795104+00', '2024-04-05 23:20:58.795104+00', '2024-04-05 23:15:58.799522+00', NULL, '2024-04-05 23:15:58.799522+00', NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('34', 'default', 'signal/charge-75acff68f287a6b3', 'call', 'succeeded', 'effects', '1', '"charge of signal"', E'\\xe6a4282385aee69b90b453229df348ebad6be940b711bef266abeada69f043ea', NULL, '24', 'true', NULL, '"charge of signal done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '2847064909748341780', NULL, '1075787073518826395', NULL, NULL, '2024-04-05 23:15:58.880093+00', '2024-04-05 23:15:58.880093+00', '2024-04-05 23:20:58.880093+00', '2024-04-05 23:15:58.884059+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.884059+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('36', 'default', 'cancelled/charge-3b798f75ef651ce6/undo-9f3b4d80410b', 'call', 'succeeded', 'effects', '1', '"charge of cancelled"', E'\\x21bb3a69bd8cd8f5effcd14edde52d4bd4040576b480066958054b7f4d5b9c3d', NULL, '21', 'true', '35', '{}', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"no_result":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1368475453248790901', NULL, '1815459881511607811', NULL, NULL, '2024-04-05 23:15:58.977989+00', '2024-04-05 23:15:58.995306+00', '2024-04-05 23:20:58.995306+00', '2024-04-05 23:15:59.004691+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.004691+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('35', 'default', 'cancelled/charge-3b798f75ef651ce6', 'call', 'compensated', 'effects', '1', '"charge of cancelled"', E'\\x21bb3a69bd8cd8f5effcd14edde52d4bd4040576b480066958054b7f4d5b9c3d', NULL, '21', 'true', NULL, '"charge of cancelled done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1184032137668171699', NULL, '2935665569586212045', NULL, NULL, '2024-04-05 23:15:58.888978+00', '2024-04-05 23:15:58.888978+00', '2024-04-05 23:20:58.888978+00', '2024-04-05 23:15:58.898339+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.898339+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('37', 'default', 'veteran/mail-c700fe7f6770c4bd', 'call', 'succeeded', 'effects', '1', '"mail of veteran"', E'\\x0aefdb6f17373e5c1c532f3f7df78f51bf43ef46f20d1b218bafb7d584203340', NULL, '36', 'false', NULL, '"mail of veteran done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '845277467558101943', NULL, '3031154508940398801', NULL, NULL, '2024-04-05 23:15:59.287291+00', '2024-04-05 23:15:59.291649+00', '2024-04-05 23:20:59.291649+00', '2024-04-05 23:15:59.293039+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.293039+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('38', 'default', 'veteran/charge-55a34a72cd2fb387', 'call', 'succeeded', 'effects', '1', '"charge of veteran"', E'\\x59d1b5e66df956d9c4abf25313320e6596aabe47d7469c333cbab0cea607f3ef', NULL, '36', 'true', NULL, '"charge of veteran done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '3916465311447931145', NULL, '855385573818461681', NULL, NULL, '2024-04-05 23:15:59.290528+00', '2024-04-05 23:15:59.290528+00', '2024-04-05 23:20:59.290528+00', '2024-04-05 23:15:59.291038+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.291038+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('43', 'default', 'given up', 'call', 'dead_letter', 'effects', '1', '"given up unknown"', E'\\x2fce3cbc346100715d2c41b144c6bf6b54f00da6843d4d47fd9e244b3c7a09fc', NULL, NULL, 'false', NULL, NULL, '{"code":"dead_letter","message":"given up with its outcome unknown: looked it up","also":["unknown"]}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '1', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '3087074564009038923', NULL, '8879031981862672556', NULL, NULL, '2024-04-05 23:15:59.544581+00', '2024-04-05 23:15:59.560829+00', '2024-04-05 23:20:59.560829+00', '2024-04-05 23:15:59.56319+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.573516+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('39', 'default', 'unwinding/charge-8277b0945581f421', 'call', 'compensating', 'effects', '1', '"charge, for now unknown"', E'\\xd03ea5127e20a09cb42fb673b1a5c90bd972011e77e5d82bd5e584a25dd10611', NULL, '38', 'true', NULL, '"found"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'true', 'false', 'false', 'false', 'false', NULL, NULL, '1788935538634602025', NULL, '801251488257702139', NULL, NULL, '2024-04-05 23:15:59.437127+00', '2024-04-05 23:15:59.437127+00', '2024-04-05 23:20:59.437127+00', '2024-04-05 23:15:59.437658+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.470505+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('40', 'default', 'unwinding/charge-8277b0945581f421/undo-0d12ed6174a4', 'call', 'unknown', 'effects', '1', '"charge, for now unknown"', E'\\xd03ea5127e20a09cb42fb673b1a5c90bd972011e77e5d82bd5e584a25dd10611', NULL, '38', 'true', '39', NULL, '{"code":"unknown","message":"no answer"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"no_result":true}', '1', '0', '1', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1345276816565888304', NULL, '3997893680735293266', NULL, NULL, '2024-04-05 23:15:59.502728+00', '2024-04-05 23:15:59.51699+00', '2024-04-05 23:20:59.51699+00', '2024-04-05 23:15:59.519221+00', NULL, '2024-04-05 23:15:59.519221+00', NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('41', 'default', 'safe for ever', 'safe.for.ever', 'running', 'effects', '1', '"for ever running"', E'\\x78c5bb0ae24f43eff2c70ec00b188abdbe093f07a2eb2eb5d6a47682f4fcc70a', NULL, NULL, 'false', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"repeat_safe":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1971373096302334468', 'worker-1-zhay2rxj.2', '6645192219486513234', NULL, NULL, '2024-04-05 23:15:59.536836+00', '2024-04-05 23:15:59.544051+00', '2024-04-05 23:20:59.544051+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('42', 'default', 'safe for an hour', 'safe.for.an.hour', 'running', 'effects', '1', '"for an hour running"', E'\\x20ab5e3a7113054d62aee7e89dfc029665700f5eb5b3c1fbef7397a39f3fdbde', NULL, NULL, 'false', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"repeat_safe":true,"window":3600000000000}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '17965078431852354', 'worker-1-zhay2rxj.2', '7158702032996817711', NULL, NULL, '2024-04-05 23:15:59.54159+00', '2024-04-05 23:15:59.54418+00', '2024-04-05 23:20:59.54418+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('44', 'default', 'flagged', 'call', 'dead_letter', 'effects', '1', '"flagged failed"', E'\\x1be4444d5da43be79aa4faf49835b66e89393f21eac180b6caaf4f7f52680298', NULL, NULL, 'false', NULL, NULL, '{"code":"declined","message":"it was declined"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'true', 'false', NULL, NULL, '2580974414149420528', NULL, '7084336478532463047', NULL, NULL, '2024-04-05 23:15:59.576826+00', '2024-04-05 23:15:59.583162+00', '2024-04-05 23:20:59.583162+00', '2024-04-05 23:15:59.585017+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.585017+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('45', 'default', 'pending', 'call', 'pending', 'effects', '1', '"effect pending"', E'\\x6d057d40a013a5865d69a1b6373d3ad806dd16fec7a161c9323eca37ebe6f19e', NULL, NULL, 'false', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '0', NULL, '0', '125', '2024-04-06 00:15:59.604656+00', '2024-04-05 23:15:59.606324+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('46', 'default', 'running', 'call', 'running', 'effects', '1', '"effect running"', E'\\x1a8b7685194eff489f33490d55722e770104083c8c873a5d8a7ec886fbc6007f', NULL, NULL, 'false', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '3458701484015196971', 'worker-1-zhay2rxj.2', '7913107880066108228', NULL, NULL, '2024-04-05 23:15:59.609359+00', '2024-04-05 23:15:59.616985+00', '2024-04-05 23:20:59.616985+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('47', 'default', 'retrying', 'call', 'retrying', 'effects', '1', '"effect retrying"', E'\\xc904c99c437d40a467a3e0b6ea785c7a8dbd0870f7c6921f5221883b9cf191e8', NULL, NULL, 'false', NULL, NULL, '{"code":"error","message":"busy"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1725786030401275583', NULL, '6101460564533657625', '128', '2024-04-06 00:15:59.628232+00', '2024-04-05 23:15:59.619799+00', '2024-04-05 23:15:59.626566+00', '2024-04-05 23:20:59.626566+00', '2024-04-05 23:15:59.628232+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('48', 'default', 'unknown', 'call', 'unknown', 'effects', '1', '"effect unknown"', E'\\x3877555093a1e8f277e99f3d643b5c80df1035ec9aa791fb8cbfef5a6b6fbebb', NULL, NULL, 'false', NULL, NULL, '{"code":"unknown","message":"no answer"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '1', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1373498834932343050', NULL, '3797308769210425393', NULL, NULL, '2024-04-05 23:15:59.634947+00', '2024-04-05 23:15:59.637907+00', '2024-04-05 23:20:59.637907+00', '2024-04-05 23:15:59.644538+00', NULL, '2024-04-05 23:15:59.644538+00', NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('49', 'default', 'succeeded', 'call', 'succeeded', 'effects', '1', '"effect succeeded"', E'\\x3a58a3a1e7534d7be09ec41c0d2234233ba46519f8c0dbeb9c641c31ccce361d', NULL, NULL, 'false', NULL, '"effect succeeded done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '539605574607225567', NULL, '9173154888881806095', NULL, NULL, '2024-04-05 23:15:59.655327+00', '2024-04-05 23:15:59.663711+00', '2024-04-05 23:20:59.663711+00', '2024-04-05 23:15:59.665394+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.665394+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('50', 'default', 'dead_letter', 'call', 'dead_letter', 'effects', '1', '"effect dead_letter"', E'\\x69537bfee3523aca0ac224babaf66e14e25f999115e79c65b4078453805bfd68', NULL, NULL, 'false', NULL, NULL, '{"code":"declined","message":"it was declined"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1555684939386232013', NULL, '8205853950091612639', NULL, NULL, '2024-04-05 23:15:59.674589+00', '2024-04-05 23:15:59.678535+00', '2024-04-05 23:20:59.678535+00', '2024-04-05 23:15:59.685372+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.685372+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('51', 'default', 'cancelled', 'call', 'cancelled', 'effects', '1', '"effect cancelled"', E'\\x0eac53c7f58a9d4209d26d6c121006b2dd55cc62049a0809cc7b6db3d9a029cb', NULL, NULL, 'false', NULL, NULL, '{"code":"cancelled","message":"the effect was cancelled, and did not happen"}', NULL, NULL, NULL, NULL, '{"attempts":0,"initial":0,"max":0,"factor":0}', '0', '0', '0', NULL, 'true', 'false', 'false', 'false', 'false', NULL, NULL, '1501213854882713531', NULL, '0', NULL, NULL, '2024-04-05 23:15:59.68878+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.693339+00', NULL, '0', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('52', 'default', 'compensating', 'call', 'compensating', 'effects', '1', '"effect compensating"', E'\\x6e01c9b6b657ad226f05bd0f92360d3bdc68f18da1c1e2d61440656134f05fa8', NULL, NULL, 'false', NULL, '"effect compensating done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '2640658580541643458', NULL, '3500606903212392335', NULL, NULL, '2024-04-05 23:15:59.709178+00', '2024-04-05 23:15:59.714682+00', '2024-04-05 23:20:59.714682+00', '2024-04-05 23:15:59.716128+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.716128+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('53', 'default', 'compensating/undo-4081d7ab12ab', 'call', 'retrying', 'effects', '1', '"effect compensating"', E'\\x6e01c9b6b657ad226f05bd0f92360d3bdc68f18da1c1e2d61440656134f05fa8', NULL, NULL, 'false', '52', NULL, '{"code":"error","message":"busy"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"no_result":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '4527783818882332498', NULL, '6798020971882497456', '136', '2024-04-06 00:15:59.730899+00', '2024-04-05 23:15:59.722382+00', '2024-04-05 23:15:59.72962+00', '2024-04-05 23:20:59.72962+00', '2024-04-05 23:15:59.730899+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('57', 'default', 'compensation_failed/undo-20d1709d9b34', 'call', 'dead_letter', 'effects', '1', '"effect compensation_failed"', E'\\x098ce09ca6c11616267e17a450f9fa2ca378338d742c180b5c7b9cc6d0308e00', NULL, NULL, 'false', '56', NULL, '{"code":"declined","message":"it was declined"}', NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"no_result":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1058668627042574200', NULL, '8801363455596222567', NULL, NULL, '2024-04-05 23:15:59.773577+00', '2024-04-05 23:15:59.784628+00', '2024-04-05 23:20:59.784628+00', '2024-04-05 23:15:59.787676+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.787676+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('56', 'default', 'compensation_failed', 'call', 'compensation_failed', 'effects', '1', '"effect compensation_failed"', E'\\x098ce09ca6c11616267e17a450f9fa2ca378338d742c180b5c7b9cc6d0308e00', NULL, NULL, 'false', NULL, '"effect compensation_failed done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '3573396548015224324', NULL, '7141698683400920844', NULL, NULL, '2024-04-05 23:15:59.763146+00', '2024-04-05 23:15:59.765958+00', '2024-04-05 23:20:59.765958+00', '2024-04-05 23:15:59.767875+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.767875+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('58', 'default', 'held', 'pay', 'held', 'effects', '1', '{"installation":"held","payload":"effect held","amount":30,"currency":"usd","mandate":"budget"}', E'\\x6d4fa34e6fcec868f31e5e0398faab0270d13ab2d10827123cc67d5bb3d9929a', NULL, NULL, 'false', NULL, NULL, NULL, 'installation "held" is not ready: it is off', NULL, NULL, NULL, '{"attempts":0,"initial":0,"max":0,"factor":0}', '0', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '4028443554188795253', NULL, '0', '141', '2024-04-05 23:16:00.680554+00', '2024-04-05 23:15:59.809668+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('55', 'default', 'compensated/undo-fe113ab72c68', 'call', 'succeeded', 'effects', '1', '"effect compensated"', E'\\x5ddae34b13a297d746a6e1d12cd4526ccb1f580981a76527acd05609338167e6', NULL, NULL, 'false', '54', '{}', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"no_result":true}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '22048626829100625', NULL, '4564974503797304432', NULL, NULL, '2024-04-05 23:15:59.753093+00', '2024-04-05 23:15:59.758099+00', '2024-04-05 23:20:59.758099+00', '2024-04-05 23:15:59.7597+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.7597+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('54', 'default', 'compensated', 'call', 'compensated', 'effects', '1', '"effect compensated"', E'\\x5ddae34b13a297d746a6e1d12cd4526ccb1f580981a76527acd05609338167e6', NULL, NULL, 'false', NULL, '"effect compensated done"', NULL, NULL, NULL, NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '1211463321506014870', NULL, '6439378951414528384', NULL, NULL, '2024-04-05 23:15:59.730284+00', '2024-04-05 23:15:59.739353+00', '2024-04-05 23:20:59.739353+00', '2024-04-05 23:15:59.740566+00', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.740566+00', NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, headers, run_pk, called, compensates, output, error, note, reference, action_id, approved_digest, policy, attempt, revived_after, doubt_from, early_word, given_up, acted_on, unreadable, flagged, acknowledged, line_pk, turn, epoch, owner, token, job_id, due_at, created_at, first_sent_at, deadline, reported_at, stray_until, unknown_since, checked_at, check_owner, check_until, finished_at, revived_at, break_pk, check_answer, labels, watched, pieces) OVERRIDING SYSTEM VALUE VALUES ('59', 'default', 'settling', 'pay', 'settling', 'effects', '1', '{"installation":"settling","payload":"effect settling","amount":30,"currency":"usd","mandate":"budget"}', E'\\xf40ad0113ff1f0f21b6edcb5bf042b4db71c4d5a7fa8f50dd790c66345f05405', NULL, NULL, 'false', NULL, '{"resource_id":"pay_settling"}', NULL, NULL, 'pay:pay:pay_settling', NULL, NULL, '{"attempts":10,"initial":1000000000,"max":300000000000,"factor":2,"settles":true,"account":"b830da4949f04d19"}', '1', '0', '0', NULL, 'false', 'false', 'false', 'false', 'false', NULL, NULL, '2107649291980129864', NULL, '2658624962120325601', '143', '2024-04-05 23:15:59.85884+00', '2024-04-05 23:15:59.826938+00', '2024-04-05 23:15:59.853333+00', '2024-04-05 23:20:59.853333+00', '2024-04-05 23:15:59.85884+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL);
INSERT INTO towpath.event (pk, tenant, name, key, payload, digest, queue, priority, job_id, due_at, emitted_at) OVERRIDING SYSTEM VALUE VALUES ('1', 'default', 'priced', 'own', '"emitted"', E'\\xa1d0d242180a4b13884412d559f87ec9d044144a3825a1c186590deb95adf0ce', 'maintenance', '1', NULL, NULL, '2024-04-05 23:15:59.257606+00');
INSERT INTO towpath.event_waiter (run_pk, seq, tenant, name, key, woken) OVERRIDING SYSTEM VALUE VALUES ('25', '4', 'default', 'priced', 'sku', 'false');
INSERT INTO towpath.evidence (pk, tenant, provider, delivery_id, effect_pk, attempt, event_type, outcome, proof, resource_id, verifier, result, occurred_at, received_at, failure, disputed) OVERRIDING SYSTEM VALUE VALUES ('1', 'default', 'bank', 'delivery 1', '44', '1', 'paid', 'succeeded', 'the bank''s log', 'ch_1', 'hmac', '"paid"', NULL, '2024-04-05 23:15:59.591376+00', NULL, 'false');
INSERT INTO towpath.follower (kind, row_pk, run_pk, wants) OVERRIDING SYSTEM VALUE VALUES ('effect', '7', '12', 'true');
INSERT INTO towpath.follower (kind, row_pk, run_pk, wants) OVERRIDING SYSTEM VALUE VALUES ('effect', '7', '13', 'true');
INSERT INTO towpath.follower (kind, row_pk, run_pk, wants) OVERRIDING SYSTEM VALUE VALUES ('effect', '10', '14', NULL);
INSERT INTO towpath.fork (run_pk, source_pk, cut, call_again) OVERRIDING SYSTEM VALUE VALUES ('14', '12', '11', '{}');
INSERT INTO towpath.installation (tenant, id, adapter, version, digest, terms, enabled, switched_by, switched_at) OVERRIDING SYSTEM VALUE VALUES ('default', 'held', 'pay', '1', '335bc7ffd7768769605da6935b8af0f3adaf211d3428563519d9224756b8d8e7', '{"id":"held","adapter":"pay","effects":["pay"],"destinations":["api"],"mandate":"budget","currency":"usd","max_amount":100}', 'false', NULL, NULL);
INSERT INTO towpath.installation (tenant, id, adapter, version, digest, terms, enabled, switched_by, switched_at) OVERRIDING SYSTEM VALUE VALUES ('default', 'settling', 'pay', '1', '335bc7ffd7768769605da6935b8af0f3adaf211d3428563519d9224756b8d8e7', '{"id":"settling","adapter":"pay","effects":["pay"],"destinations":["api"],"mandate":"budget","currency":"usd","max_amount":100}', 'true', 'support', '2024-04-05 23:15:59.807977+00');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('1', '1', '1', '', 'approval', '0', '1', 'ticket', 'completed', '0', '0', '1', E'\\x464935415449535351544e564f524a4f493458495a414b505557', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.756694+00', '2024-04-05 23:15:55.756694+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('6', '1', '1', '', 'charge', '0', '1', 'effect', 'started', '0', '0', '2', E'\\x6163393661613564393734653464373034653063316234383566356338656464', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.760317+00', '2024-04-05 23:15:55.771046+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('3', '1', '1', '', 'approval', '0', '1', 'ticket', 'completed', '0', '0', '1', E'\\x37553732513246504c3445464d4c555942354b49454445484556', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.782814+00', '2024-04-05 23:15:55.782814+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('4', '1', '1', '', 'labels', '0', '1', 'labels', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.782814+00', '2024-04-05 23:15:55.782814+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('2', '1', '1', '', 'approval', '0', '1', 'ticket', 'completed', '0', '0', '1', E'\\x354d41573755454e4d464c534c35445137573447585833333751', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.782814+00', '2024-04-05 23:15:55.782814+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('1', '2', '1', '', 'token', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.782814+00', '2024-04-05 23:15:55.782814+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('4', '2', '1', '', 'charge', '0', '2', 'effect', 'started', '0', '0', '4', E'\\x3930353439396332643232333563373466326630356138313262303762323065', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.785646+00', '2024-04-05 23:15:55.791072+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('6', '2', '1', '', 'charge', '0', '1', 'effect', 'completed', '1', '0', '2', E'\\x6163393661613564393734653464373034653063316234383566356338656464', '"charge of reused done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.760317+00', '2024-04-05 23:15:55.793579+00', '2024-04-05 23:15:55.774859+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('4', '3', '1', '', 'charge', '0', '2', 'effect', 'completed', '1', '0', '4', E'\\x3930353439396332643232333563373466326630356138313262303762323065', '"charge of labelled done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.785646+00', '2024-04-05 23:15:55.79862+00', '2024-04-05 23:15:55.794433+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('2', '2', '1', '', 'token', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.822379+00', '2024-04-05 23:15:55.822379+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('3', '2', '1', '', 'token', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.822379+00', '2024-04-05 23:15:55.822379+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('1', '3', '1', '', 'approval', '0', '3', 'callback', 'started', '0', '0', NULL, E'\\x5b315d', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.792568+00', '2024-04-05 23:15:55.826466+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('3', '3', '1', '', 'approval', '0', '3', 'callback', 'started', '0', '0', NULL, E'\\x74696d65725b315d', NULL, NULL, 'worker-1-zhay2rxj.2', '2024-04-05 23:15:55.829665+00', '2024-04-05 23:15:55.823485+00', '2024-04-05 23:15:55.829665+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('2', '3', '1', '', 'approval', '0', '3', 'callback', 'started', '0', '0', NULL, E'\\x5b315d', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.828024+00', '2024-04-05 23:15:55.829665+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('3', '4', '1', '', 'approval', '0', '3', 'callback', 'failed', '0', '0', NULL, E'\\x74696d65725b315d', NULL, E'{"code":"timeout","message":"timed out waiting for callback \\"approval\\""}', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:55.829665+00', '2024-04-05 23:15:55.823485+00', '2024-04-05 23:15:55.844502+00', '2024-04-05 23:15:55.829665+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('3', '5', '1', '', 'shipped', '0', '4', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.849036+00', '2024-04-05 23:15:55.84956+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('2', '4', '1', '', 'approval', '0', '3', 'callback', 'completed', '0', '0', '1', E'\\x63616c6c6261636b2022617070726f76616c22', '"yes"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.828024+00', '2024-04-05 23:15:55.857982+00', '2024-04-05 23:15:55.829732+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('2', '5', '1', '', 'shipped', '0', '4', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.861878+00', '2024-04-05 23:15:55.862543+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('7', '1', '1', '', 'charge', '0', '1', 'effect', 'started', '0', '0', '5', E'\\x3938366335346464316635626161653263333536653837363866326232363830', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.892679+00', '2024-04-05 23:15:55.894533+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('7', '2', '1', '', 'charge', '0', '1', 'effect', 'completed', '1', '0', '5', E'\\x3938366335346464316635626161653263333536653837363866326232363830', '"charge of reused again done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.892679+00', '2024-04-05 23:15:55.896444+00', '2024-04-05 23:15:55.895222+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('8', '1', '1', '', 'weighed', '0', '1', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.923032+00', '2024-04-05 23:15:55.923761+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('9', '1', '1', '', 'edited', '0', '1', 'signal', 'completed', '0', '0', '2', E'\\x7369676e616c202265646974656422', '"first"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.952929+00', '2024-04-05 23:15:55.952929+00', '2024-04-05 23:15:55.926929+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('10', '1', '1', '', 'edited', '0', '1', 'signal', 'completed', '0', '0', '3', E'\\x7369676e616c202265646974656422', '"first"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.980141+00', '2024-04-05 23:15:55.980141+00', '2024-04-05 23:15:55.936566+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('9', '2', '1', '', 'edited', '1', '2', 'signal', 'completed', '0', '0', '4', E'\\x7369676e616c202265646974656422', '"second"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.981873+00', '2024-04-05 23:15:55.981873+00', '2024-04-05 23:15:55.943518+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('10', '2', '1', '', 'shipped', '0', '2', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.98295+00', '2024-04-05 23:15:55.984853+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('9', '3', '1', '', 'edited', '2', '3', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:55.983767+00', '2024-04-05 23:15:55.986405+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '1', '1', '', 'dozing', '0', '1', 'branch', 'started', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.093753+00', '2024-04-05 23:15:57.094334+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '2', '1', '', 'dozing', '0', '2', 'cancel', 'completed', '0', '0', NULL, E'\\x2f646f7a696e672330', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.095228+00', '2024-04-05 23:15:57.095228+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '3', '1', '/dozing#0', 'shipped', '0', '1', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.095992+00', '2024-04-05 23:15:57.096369+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '4', '1', '/dozing#0', 'shipped', '0', '1', 'signal', 'failed', '0', '0', NULL, E'\\x', NULL, '{"code":"cancelled","message":"the branch or child was cancelled by the workflow"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.095992+00', '2024-04-05 23:15:57.096952+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '5', '1', '', 'dozing', '0', '1', 'branch', 'failed', '0', '0', NULL, NULL, NULL, '{"code":"cancelled","message":"the branch or child was cancelled by the workflow"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.093753+00', '2024-04-05 23:15:57.098059+00', '2024-04-05 23:15:57.097045+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '6', '1', '', 'fee', '0', '3', 'effect', 'started', '0', '0', '7', E'\\x3236626234643565393835383237633730613634353331366361623333363562', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.098289+00', '2024-04-05 23:15:57.104086+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '7', '1', '', 'fee', '0', '3', 'effect', 'completed', '1', '0', '7', E'\\x3236626234643565393835383237633730613634353331366361623333363562', '"fee of all chats done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.098289+00', '2024-04-05 23:15:57.13222+00', '2024-04-05 23:15:57.120454+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '8', '1', '', 'tokens', '0', '4', 'write', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.139292+00', '2024-04-05 23:15:57.139292+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '9', '1', '', 'ask', '0', '5', 'effect', 'started', '0', '0', '8', E'\\x3464343962613936303330333263346634306137376237343732333235663736', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.148552+00', '2024-04-05 23:15:57.153194+00', NULL, NULL, E'\\xe5d6802e0be9ec94963aef3e3957b9ad');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '10', '1', '', 'ask', '0', '5', 'effect', 'completed', '1', '0', '8', E'\\x3464343962613936303330333263346634306137376237343732333235663736', '"10005"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.148552+00', '2024-04-05 23:15:57.17782+00', '2024-04-05 23:15:57.164762+00', NULL, E'\\xe5d6802e0be9ec94963aef3e3957b9ad');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '11', '1', '', 'ask', '1', '6', 'effect', 'started', '0', '0', '9', E'\\x3732633934393438613733666431613631633461336266666263666434643032', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.179553+00', '2024-04-05 23:15:57.187441+00', NULL, NULL, E'\\x61f8ad608fe64c46621e294eab1eb571');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '12', '1', '', 'ask', '1', '6', 'effect', 'completed', '1', '0', '9', E'\\x3732633934393438613733666431613631633461336266666263666434643032', '"10011"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.179553+00', '2024-04-05 23:15:57.230901+00', '2024-04-05 23:15:57.213567+00', NULL, E'\\x61f8ad608fe64c46621e294eab1eb571');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('12', '13', '1', '', 'ask', '2', '7', 'effect', 'started', '0', '0', '10', E'\\x3362333661326162666233616362363464366231643062376466663133613364', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.233435+00', '2024-04-05 23:15:57.23771+00', NULL, NULL, E'\\xbc575ea3c97868de60fb558f6c655f02');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '1', '1', '', 'dozing', '0', '1', 'branch', 'started', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.265267+00', '2024-04-05 23:15:57.265962+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '2', '1', '', 'dozing', '0', '2', 'cancel', 'completed', '0', '0', NULL, E'\\x2f646f7a696e672330', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.26708+00', '2024-04-05 23:15:57.26708+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '3', '1', '/dozing#0', 'shipped', '0', '1', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.266625+00', '2024-04-05 23:15:57.267796+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '4', '1', '/dozing#0', 'shipped', '0', '1', 'signal', 'failed', '0', '0', NULL, E'\\x', NULL, '{"code":"cancelled","message":"the branch or child was cancelled by the workflow"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.266625+00', '2024-04-05 23:15:57.268465+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '5', '1', '', 'dozing', '0', '1', 'branch', 'failed', '0', '0', NULL, NULL, NULL, '{"code":"cancelled","message":"the branch or child was cancelled by the workflow"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.265267+00', '2024-04-05 23:15:57.269149+00', '2024-04-05 23:15:57.268596+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '6', '1', '', 'fee', '0', '3', 'effect', 'started', '0', '0', '7', E'\\x3236626234643565393835383237633730613634353331366361623333363562', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.269427+00', '2024-04-05 23:15:57.278839+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '7', '1', '', 'fee', '0', '3', 'effect', 'completed', '1', '0', '7', E'\\x3236626234643565393835383237633730613634353331366361623333363562', '"fee of all chats done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.269427+00', '2024-04-05 23:15:57.280705+00', '2024-04-05 23:15:57.120454+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '8', '1', '', 'tokens', '0', '4', 'write', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.281969+00', '2024-04-05 23:15:57.281969+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '9', '1', '', 'ask', '0', '5', 'effect', 'started', '0', '0', '12', E'\\x3464343962613936303330333263346634306137376237343732333235663736', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.289261+00', '2024-04-05 23:15:57.290995+00', NULL, NULL, E'\\xe5d6802e0be9ec94963aef3e3957b9ad');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '12', '1', '', 'ask', '1', '6', 'effect', 'completed', '1', '0', '13', E'\\x3732633934393438613733666431613631633461336266666263666434643032', '"10011"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.298486+00', '2024-04-05 23:15:57.334425+00', '2024-04-05 23:15:57.317878+00', NULL, E'\\x61f8ad608fe64c46621e294eab1eb571');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '13', '1', '', 'ask', '2', '7', 'effect', 'started', '0', '0', '14', E'\\x3362333661326162666233616362363464366231643062376466663133613364', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.336075+00', '2024-04-05 23:15:57.338781+00', NULL, NULL, E'\\xbc575ea3c97868de60fb558f6c655f02');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '1', '1', '', 'dozing', '0', '1', 'branch', 'started', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.093753+00', '2024-04-05 23:15:57.094334+00', NULL, 'inherited', NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '2', '1', '', 'dozing', '0', '2', 'cancel', 'completed', '0', '0', NULL, E'\\x2f646f7a696e672330', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.095228+00', '2024-04-05 23:15:57.095228+00', NULL, 'inherited', NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '4', '1', '/dozing#0', 'shipped', '0', '1', 'signal', 'failed', '0', '0', NULL, E'\\x', NULL, '{"code":"cancelled","message":"the branch or child was cancelled by the workflow"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.095992+00', '2024-04-05 23:15:57.096952+00', NULL, 'inherited', NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '5', '1', '', 'dozing', '0', '1', 'branch', 'failed', '0', '0', NULL, NULL, NULL, '{"code":"cancelled","message":"the branch or child was cancelled by the workflow"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.093753+00', '2024-04-05 23:15:57.098059+00', '2024-04-05 23:15:57.097045+00', 'inherited', NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '6', '1', '', 'fee', '0', '3', 'effect', 'started', '0', '0', '7', E'\\x3236626234643565393835383237633730613634353331366361623333363562', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.098289+00', '2024-04-05 23:15:57.104086+00', NULL, 'inherited', NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '7', '1', '', 'fee', '0', '3', 'effect', 'completed', '1', '0', '7', E'\\x3236626234643565393835383237633730613634353331366361623333363562', '"fee of all chats done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.098289+00', '2024-04-05 23:15:57.13222+00', '2024-04-05 23:15:57.120454+00', 'inherited', NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '8', '1', '', 'tokens', '0', '4', 'write', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.139292+00', '2024-04-05 23:15:57.139292+00', NULL, 'inherited', NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '9', '1', '', 'ask', '0', '5', 'effect', 'started', '0', '0', '8', E'\\x3464343962613936303330333263346634306137376237343732333235663736', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.148552+00', '2024-04-05 23:15:57.153194+00', NULL, 'inherited', E'\\xe5d6802e0be9ec94963aef3e3957b9ad');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '10', '1', '', 'ask', '0', '5', 'effect', 'completed', '1', '0', '8', E'\\x3464343962613936303330333263346634306137376237343732333235663736', '"10005"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.148552+00', '2024-04-05 23:15:57.17782+00', '2024-04-05 23:15:57.164762+00', 'inherited', E'\\xe5d6802e0be9ec94963aef3e3957b9ad');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('18', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.706786+00', '2024-04-05 23:15:58.713189+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('18', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.727405+00', '2024-04-05 23:15:58.727405+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('20', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.733236+00', '2024-04-05 23:15:58.733236+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('17', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.733236+00', '2024-04-05 23:15:58.733236+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('18', '4', '1', '', 'shipped', '0', '4', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.76277+00', '2024-04-05 23:15:58.766235+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('26', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.787886+00', '2024-04-05 23:15:58.805367+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('29', '5', '1', '/items#0[1]', 'step', '0', '1', 'step', 'retrying', '1', '0', NULL, NULL, NULL, '{"code":"error","message":"busy"}', 'worker-1-zhay2rxj.2', '2024-04-06 00:15:58.876705+00', '2024-04-05 23:15:58.868117+00', '2024-04-05 23:15:58.876705+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('29', '6', '1', '/items#0[0]', 'step', '0', '1', 'step', 'completed', '1', '0', NULL, NULL, '"step item done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.873624+00', '2024-04-05 23:15:58.876705+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('22', '6', '1', '', 'shipped', '0', '5', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.880128+00', '2024-04-05 23:15:58.883113+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('29', '7', '1', '', 'items', '0', '4', 'map', 'started', '0', '2', NULL, E'\\x00', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.86479+00', '2024-04-05 23:15:58.886428+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '10', '1', '', 'ask', '0', '5', 'effect', 'completed', '1', '0', '12', E'\\x3464343962613936303330333263346634306137376237343732333235663736', '"10005"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.289261+00', '2024-04-05 23:15:57.296991+00', '2024-04-05 23:15:57.295357+00', NULL, E'\\xe5d6802e0be9ec94963aef3e3957b9ad');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('13', '11', '1', '', 'ask', '1', '6', 'effect', 'started', '0', '0', '13', E'\\x3732633934393438613733666431613631633461336266666263666434643032', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.298486+00', '2024-04-05 23:15:57.307083+00', NULL, NULL, E'\\x61f8ad608fe64c46621e294eab1eb571');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '11', '1', '', 'ask', '1', '6', 'effect', 'completed', '1', '0', '9', E'\\x3732633934393438613733666431613631633461336266666263666434643032', '"10011"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.387803+00', '2024-04-05 23:15:57.401095+00', NULL, 'reused', E'\\x61f8ad608fe64c46621e294eab1eb571');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('14', '12', '1', '', 'ask', '2', '7', 'effect', 'started', '0', '0', '10', E'\\x3362333661326162666233616362363464366231643062376466663133613364', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:57.403542+00', '2024-04-05 23:15:57.408299+00', NULL, 'reused', E'\\xbc575ea3c97868de60fb558f6c655f02');
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('19', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.70655+00', '2024-04-05 23:15:58.709296+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('19', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.711795+00', '2024-04-05 23:15:58.711795+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('19', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.713317+00', '2024-04-05 23:15:58.713317+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('19', '4', '1', '', 'step', '0', '4', 'step', 'completed', '1', '0', NULL, NULL, '"step completed done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.713463+00', '2024-04-05 23:15:58.714224+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('18', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.732865+00', '2024-04-05 23:15:58.732865+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('20', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.735683+00', '2024-04-05 23:15:58.735683+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('17', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.735683+00', '2024-04-05 23:15:58.735683+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('31', '1', '1', '', 'shipped', '0', '1', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.846099+00', '2024-04-05 23:15:58.859352+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('33', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.907272+00', '2024-04-05 23:15:58.915173+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('20', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.708278+00', '2024-04-05 23:15:58.71668+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('29', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.788061+00', '2024-04-05 23:15:58.811029+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('30', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.863685+00', '2024-04-05 23:15:58.863685+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('21', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.863685+00', '2024-04-05 23:15:58.863685+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('28', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.863685+00', '2024-04-05 23:15:58.863685+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('28', '4', '1', '', 'batch', '0', '4', 'plan', 'started', '0', '0', '3', E'\\x3861653437373239313634626532313963386337396439663537656135303230', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.866885+00', '2024-04-05 23:15:58.902123+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('25', '4', '1', '', 'price', '0', '4', 'select', 'started', '0', '0', NULL, E'\\x3830373531626263343639323837333630373132653264303839313561343565', E'["event \\"priced[sku]\\"","signal \\"shipped\\""]', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.902429+00', '2024-04-05 23:15:58.912385+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('21', '6', '1', '', 'shipped', '0', '5', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.910127+00', '2024-04-05 23:15:58.913978+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('17', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.707265+00', '2024-04-05 23:15:58.719308+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('23', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.787979+00', '2024-04-05 23:15:58.801471+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('20', '4', '1', '', 'step', '0', '4', 'step', 'failed', '1', '0', NULL, NULL, NULL, '{"code":"declined","message":"it was declined"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.735845+00', '2024-04-05 23:15:58.750326+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('27', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.745069+00', '2024-04-05 23:15:58.758363+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('27', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.777535+00', '2024-04-05 23:15:58.777535+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('27', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.781875+00', '2024-04-05 23:15:58.781875+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('22', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.746196+00', '2024-04-05 23:15:58.789677+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('24', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.746551+00', '2024-04-05 23:15:58.791335+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('27', '4', '1', '', 'charge', '0', '4', 'effect', 'started', '0', '0', '32', E'\\x6262343365613733313038373830623764643731336132396566646339333461', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.782121+00', '2024-04-05 23:15:58.795104+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('22', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.81076+00', '2024-04-05 23:15:58.81076+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('25', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.787544+00', '2024-04-05 23:15:58.820282+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('30', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.78728+00', '2024-04-05 23:15:58.823138+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('28', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.787814+00', '2024-04-05 23:15:58.82344+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('21', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.746603+00', '2024-04-05 23:15:58.827526+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('22', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.832701+00', '2024-04-05 23:15:58.832701+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('22', '4', '1', '', 'charge', '0', '4', 'effect', 'started', '0', '0', '33', E'\\x3930333266383832373039333666616534316261376136393166366262393431', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.832937+00', '2024-04-05 23:15:58.843421+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('22', '5', '1', '', 'charge', '0', '4', 'effect', 'completed', '1', '0', '33', E'\\x3930333266383832373039333666616534316261376136393166366262393431', '"charge of terminated done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.832937+00', '2024-04-05 23:15:58.857707+00', '2024-04-05 23:15:58.846903+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('24', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.85865+00', '2024-04-05 23:15:58.85865+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('23', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.85865+00', '2024-04-05 23:15:58.85865+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('26', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.85865+00', '2024-04-05 23:15:58.85865+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('29', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.85865+00', '2024-04-05 23:15:58.85865+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('25', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.85865+00', '2024-04-05 23:15:58.85865+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('29', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.864596+00', '2024-04-05 23:15:58.864596+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('24', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.865481+00', '2024-04-05 23:15:58.865481+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('26', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.865481+00', '2024-04-05 23:15:58.865481+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('23', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.865481+00', '2024-04-05 23:15:58.865481+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('25', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.865481+00', '2024-04-05 23:15:58.865481+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('30', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.865481+00', '2024-04-05 23:15:58.865481+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('21', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.865481+00', '2024-04-05 23:15:58.865481+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('28', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.865481+00', '2024-04-05 23:15:58.865481+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('29', '4', '1', '', 'items', '0', '4', 'map', 'started', '0', '2', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.86479+00', '2024-04-05 23:15:58.865481+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('23', '4', '1', '', 'nap', '0', '4', 'sleep', 'started', '0', '0', NULL, E'\\x74696d6572', NULL, NULL, 'worker-1-zhay2rxj.2', '2024-04-06 00:15:58.870821+00', '2024-04-05 23:15:58.866724+00', '2024-04-05 23:15:58.870821+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('24', '4', '1', '', 'charge', '0', '4', 'effect', 'started', '0', '0', '34', E'\\x3639653932643036393838303538646534313638303462366235666161613563', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.86579+00', '2024-04-05 23:15:58.880093+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('21', '4', '1', '', 'charge', '0', '4', 'effect', 'started', '0', '0', '35', E'\\x6638623332396539663366633062343365633637323835646132663431613839', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.866612+00', '2024-04-05 23:15:58.888978+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('26', '4', '1', '', 'child', '0', '4', 'child', 'started', '0', '0', '33', E'\\x3936363335313235396536353334323265613565396566353362623233393136', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.866029+00', '2024-04-05 23:15:58.885529+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('24', '5', '1', '', 'charge', '0', '4', 'effect', 'completed', '1', '0', '34', E'\\x3639653932643036393838303538646534313638303462366235666161613563', '"charge of signal done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.86579+00', '2024-04-05 23:15:58.897399+00', '2024-04-05 23:15:58.884059+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('21', '5', '1', '', 'charge', '0', '4', 'effect', 'completed', '1', '0', '35', E'\\x6638623332396539663366633062343365633637323835646132663431613839', '"charge of cancelled done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.866612+00', '2024-04-05 23:15:58.905038+00', '2024-04-05 23:15:58.898339+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('24', '6', '1', '', 'shipped', '0', '5', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.904253+00', '2024-04-05 23:15:58.906331+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('30', '4', '2', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.906032+00', '2024-04-05 23:15:58.918863+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('30', '5', '2', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.926266+00', '2024-04-05 23:15:58.926266+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('30', '6', '2', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.928376+00', '2024-04-05 23:15:58.928376+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('33', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.934839+00', '2024-04-05 23:15:58.934839+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('30', '7', '2', '', 'shipped', '0', '4', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.933003+00', '2024-04-05 23:15:58.936592+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('33', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.939534+00', '2024-04-05 23:15:58.939534+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('33', '4', '1', '', 'shipped', '0', '4', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.940253+00', '2024-04-05 23:15:58.944536+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('21', '7', '1', '', 'shipped', '0', '5', 'signal', 'failed', '0', '0', NULL, E'\\x', NULL, '{"code":"cancelled","message":"the run was cancelled"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.910127+00', '2024-04-05 23:15:58.966594+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('21', '8', '1', '', 'failing', '0', '6', 'failing', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.967377+00', '2024-04-05 23:15:58.967377+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('21', '9', '1', '/charge#0', 'charge', '0', '1', 'undo', 'started', '0', '0', '36', NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.967492+00', '2024-04-05 23:15:58.981482+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('21', '10', '1', '/charge#0', 'charge', '0', '1', 'undo', 'completed', '1', '0', '36', NULL, '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:58.967492+00', '2024-04-05 23:15:59.031413+00', '2024-04-05 23:15:59.004691+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('34', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.203326+00', '2024-04-05 23:15:59.208822+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('34', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.210303+00', '2024-04-05 23:15:59.210303+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('34', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.211424+00', '2024-04-05 23:15:59.211424+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('34', '4', '1', '', 'shipped', '0', '4', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.212364+00', '2024-04-05 23:15:59.212726+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('35', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.217816+00', '2024-04-05 23:15:59.220912+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('35', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.222079+00', '2024-04-05 23:15:59.222079+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('35', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.222785+00', '2024-04-05 23:15:59.222785+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('35', '4', '1', '', 'shipped', '0', '4', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.223452+00', '2024-04-05 23:15:59.224887+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '11', '1', '', 'priced[own]', '0', '9', 'event', 'completed', '0', '0', '1', E'\\x6576656e7420227072696365645b6f776e5d22', '"emitted"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.262781+00', '2024-04-05 23:15:59.262781+00', '2024-04-05 23:15:59.257606+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '12', '1', '', 'shipped[own]', '0', '10', 'send', 'completed', '0', '0', '10', E'\\x6538393462626266353338373930383838353432373337336363323664373865', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.269171+00', '2024-04-05 23:15:59.269171+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '23', '1', '', 'child', '0', '18', 'child', 'completed', '0', '0', '37', E'\\x6531656363323436376266633662613730363637393031366130386531343434', '"step of a child done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.297061+00', '2024-04-05 23:15:59.352602+00', '2024-04-05 23:15:59.319272+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '24', '1', '', 'batch', '0', '19', 'plan', 'started', '0', '0', '10', E'\\x6232636639656233636332626239613364633134356530346330343732643030', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.35302+00', '2024-04-05 23:15:59.355124+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '31', '1', '', 'items', '0', '21', 'map', 'started', '0', '3', NULL, E'\\x00', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.378577+00', '2024-04-05 23:15:59.381203+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('38', '1', '1', '', 'release', '0', '1', 'compensation', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.426886+00', '2024-04-05 23:15:59.426886+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('38', '2', '1', '', 'charging', '0', '2', 'branch', 'started', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.42705+00', '2024-04-05 23:15:59.430324+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('38', '3', '1', '/charging#0', 'charge', '0', '1', 'effect', 'started', '0', '0', '39', E'\\x3562313134616664633139616539323337626162656433326636313132643330', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.430667+00', '2024-04-05 23:15:59.437127+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '1', '1', '', 'now', '0', '1', 'now', 'completed', '0', '0', NULL, NULL, '"2024-04-05T23:15:59.231402Z"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.232873+00', '2024-04-05 23:15:59.232873+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '2', '1', '', 'then', '0', '2', 'step', 'completed', '1', '0', NULL, NULL, '"2024-04-05T23:15:59.231402Z"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.233032+00', '2024-04-05 23:15:59.234257+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '3', '1', '', 'blink', '0', '3', 'sleep', 'started', '0', '0', NULL, E'\\x74696d6572', NULL, NULL, 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.237144+00', '2024-04-05 23:15:59.2344+00', '2024-04-05 23:15:59.236144+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '14', '1', '', 'timer', '0', '12', 'select', 'started', '0', '0', NULL, E'\\x74696d6572', E'["signal \\"shipped[late]\\"","timer"]', NULL, 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.276718+00', '2024-04-05 23:15:59.275936+00', '2024-04-05 23:15:59.276718+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '15', '1', '', 'timer', '0', '12', 'select', 'completed', '0', '1', NULL, E'\\x74696d6572', NULL, NULL, 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.276718+00', '2024-04-05 23:15:59.275936+00', '2024-04-05 23:15:59.281732+00', '2024-04-05 23:15:59.276718+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '16', '1', '', 'refused', '0', '13', 'step', 'failed', '1', '0', NULL, NULL, NULL, E'{"code":"refused","message":"\\nit was declined","details":{"retry":false},"also":["declined"]}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.282032+00', '2024-04-05 23:15:59.28263+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '17', '1', '', 'mail', '0', '14', 'enqueue', 'completed', '0', '0', '37', E'\\x3037653464356361333533336336303438323137333831623836653564623465', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.282999+00', '2024-04-05 23:15:59.287291+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '18', '1', '', 'cleared', '0', '15', 'compensation', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.289009+00', '2024-04-05 23:15:59.289009+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '19', '1', '', 'charge', '0', '16', 'effect', 'started', '0', '0', '38', E'\\x3637373162646537323466613133303933353666373735373061663233323837', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.289504+00', '2024-04-05 23:15:59.290528+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '20', '1', '', 'charge', '0', '16', 'effect', 'completed', '1', '0', '38', E'\\x3637373162646537323466613133303933353666373735373061663233323837', '"charge of veteran done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.289504+00', '2024-04-05 23:15:59.294971+00', '2024-04-05 23:15:59.291038+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '21', '1', '', 'clear', '0', '17', 'clear', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.296502+00', '2024-04-05 23:15:59.296502+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '22', '1', '', 'child', '0', '18', 'child', 'started', '0', '0', '37', E'\\x6531656363323436376266633662613730363637393031366130386531343434', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.297061+00', '2024-04-05 23:15:59.298778+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('38', '4', '1', '', 'charging', '0', '3', 'get', 'failed', '0', '0', NULL, NULL, NULL, '{"code":"cancelled","message":"the run was cancelled"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.456592+00', '2024-04-05 23:15:59.456592+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('38', '5', '1', '', 'unwinding', '0', '4', 'continue', 'failed', '0', '0', NULL, NULL, NULL, '{"code":"cancelled","message":"the run was cancelled"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.457219+00', '2024-04-05 23:15:59.457219+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '4', '1', '', 'blink', '0', '3', 'sleep', 'completed', '0', '0', NULL, E'\\x74696d6572', NULL, NULL, 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.237144+00', '2024-04-05 23:15:59.2344+00', '2024-04-05 23:15:59.238476+00', '2024-04-05 23:15:59.237144+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '5', '1', '', 'shipped[early]', '0', '4', 'signal', 'completed', '0', '0', '8', E'\\x7369676e616c2022736869707065645b6561726c795d22', '"early"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.248199+00', '2024-04-05 23:15:59.248199+00', '2024-04-05 23:15:59.226228+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '6', '1', '', 'shipped[late]', '0', '5', 'signal', 'started', '0', '0', NULL, E'\\x74696d6572', NULL, NULL, 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.249311+00', '2024-04-05 23:15:59.248854+00', '2024-04-05 23:15:59.249311+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '7', '1', '', 'shipped[late]', '0', '5', 'signal', 'failed', '0', '0', NULL, E'\\x74696d6572', NULL, E'{"code":"timeout","message":"timed out waiting for signal \\"shipped[late]\\""}', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:59.249311+00', '2024-04-05 23:15:59.248854+00', '2024-04-05 23:15:59.249921+00', '2024-04-05 23:15:59.249311+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '8', '1', '', 'asked', '0', '6', 'update', 'completed', '0', '0', '9', E'\\x757064617465202261736b656422', '"question"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.25228+00', '2024-04-05 23:15:59.25228+00', '2024-04-05 23:15:59.229249+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '9', '1', '', 'asked', '0', '7', 'reply', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.253509+00', '2024-04-05 23:15:59.253509+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '10', '1', '', 'priced[own]', '0', '8', 'emit', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.25893+00', '2024-04-05 23:15:59.25893+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '13', '1', '', 'either', '0', '11', 'select', 'completed', '0', '1', '10', E'\\x7369676e616c2022736869707065645b6f776e5d22', '"sent"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.274561+00', '2024-04-05 23:15:59.274561+00', '2024-04-05 23:15:59.265956+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('37', '1', '1', '', 'first', '0', '1', 'step', 'completed', '1', '0', NULL, E'\\x7478', '{}', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.312197+00', '2024-04-05 23:15:59.313701+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('37', '2', '1', '', 'stage', '0', '2', 'state', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.316012+00', '2024-04-05 23:15:59.316012+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('37', '3', '1', '', 'a change', '0', '3', 'patch', 'completed', '0', '1', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.316738+00', '2024-04-05 23:15:59.316738+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('37', '4', '1', '', 'step', '0', '4', 'step', 'completed', '1', '0', NULL, NULL, '"step of a child done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.316866+00', '2024-04-05 23:15:59.317555+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '25', '1', '', 'batch', '0', '19', 'plan', 'completed', '0', '0', '10', E'\\x6232636639656233636332626239613364633134356530346330343732643030', '["planned done"]', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.35302+00', '2024-04-05 23:15:59.373766+00', '2024-04-05 23:15:59.365624+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '26', '1', '', 'branch', '0', '20', 'branch', 'started', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.373986+00', '2024-04-05 23:15:59.376556+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '27', '1', '/branch#0', 'step', '0', '1', 'step', 'completed', '1', '0', NULL, NULL, '"step in a branch done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.376756+00', '2024-04-05 23:15:59.377626+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '28', '1', '', 'branch', '0', '20', 'branch', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.373986+00', '2024-04-05 23:15:59.378298+00', '2024-04-05 23:15:59.377734+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '29', '1', '', 'items', '0', '21', 'map', 'started', '0', '3', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.378577+00', '2024-04-05 23:15:59.379195+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '30', '1', '/items#0[0]', 'step', '0', '1', 'step', 'completed', '1', '0', NULL, NULL, '"step first item done"', NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.379383+00', '2024-04-05 23:15:59.380284+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '32', '1', '/items#0[1]', 'step', '0', '1', 'step', 'failed', '1', '0', NULL, NULL, NULL, '{"code":"declined","message":"it was declined"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.380489+00', '2024-04-05 23:15:59.384665+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '33', '1', '', 'items', '0', '22', 'stop', 'failed', '0', '2', NULL, NULL, NULL, '{"code":"cancelled","message":"cancelled, since another item failed and FailFast is set","also":["fail_fast"]}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.385692+00', '2024-04-05 23:15:59.385692+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '34', '1', '', 'items', '0', '21', 'map', 'failed', '0', '3', NULL, E'\\x00', NULL, E'{"code":"declined","message":"map \\"items\\": 2 of 3 items failed; item 1: it was declined"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.378577+00', '2024-04-05 23:15:59.386559+00', '2024-04-05 23:15:59.384777+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('36', '35', '1', '', 'shipped', '0', '23', 'signal', 'started', '0', '0', NULL, E'\\x', NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.387573+00', '2024-04-05 23:15:59.388052+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('38', '6', '1', '/charging#0', 'charge', '0', '1', 'effect', 'failed', '1', '1', '39', E'\\x3562313134616664633139616539323337626162656433326636313132643330', NULL, '{"code":"cancelled","message":"the run was cancelled"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.430667+00', '2024-04-05 23:15:59.485113+00', '2024-04-05 23:15:59.470505+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('38', '7', '1', '', 'charging', '0', '2', 'branch', 'failed', '0', '0', NULL, NULL, NULL, '{"code":"cancelled","message":"the run was cancelled"}', 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.42705+00', '2024-04-05 23:15:59.486035+00', '2024-04-05 23:15:59.470505+00', NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('38', '8', '1', '', 'failing', '0', '5', 'failing', 'completed', '0', '0', NULL, NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.488283+00', '2024-04-05 23:15:59.488283+00', NULL, NULL, NULL);
INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, "position", kind, status, attempt, choice, ref, digest, output, error, worker, due_at, started_at, recorded_at, ready_at, origin, fingerprint) OVERRIDING SYSTEM VALUE VALUES ('38', '9', '1', '/charging#0/charge#0', 'charge', '0', '1', 'undo', 'started', '0', '0', '40', NULL, NULL, NULL, 'worker-1-zhay2rxj.2', NULL, '2024-04-05 23:15:59.488455+00', '2024-04-05 23:15:59.504729+00', NULL, NULL, NULL);
INSERT INTO towpath.lease_lock (id, lock, server_start) OVERRIDING SYSTEM VALUE VALUES ('worker-1-zhay2rxj.2', '8669538563323283171', '2024-04-05 23:15:54.181774+00');
INSERT INTO towpath.ledger_entry (tenant, effect_id, mandate, amount, digest, state, updated_at) OVERRIDING SYSTEM VALUE VALUES ('default', 'settling', 'budget', '30', 'f40ad0113ff1f0f21b6edcb5bf042b4db71c4d5a7fa8f50dd790c66345f05405', 'reserved', '2024-04-05 23:15:59.853786+00');
INSERT INTO towpath.line (pk, id, kind, name, recent) OVERRIDING SYSTEM VALUE VALUES ('3', '3809bf59f5210e0b4847d9b104b4b09a', 'towpath_effect', 'down', '0');
INSERT INTO towpath.line (pk, id, kind, name, recent) OVERRIDING SYSTEM VALUE VALUES ('4', 'ee2dcc6fc0af102d8fc35f2d7a69e20f', 'towpath_effect', 'suspended', '0');
INSERT INTO towpath.line (pk, id, kind, name, recent) OVERRIDING SYSTEM VALUE VALUES ('6', 'ca1bf3fa97ef4c4fbddfee0afaa91c9f', 'towpath_effect', 'mending', '0');
INSERT INTO towpath.line (pk, id, kind, name, recent) OVERRIDING SYSTEM VALUE VALUES ('8', '6539a20ed140709289e3797f360cf5b6', 'towpath_plan', 'in.turn', '0');
INSERT INTO towpath.line (pk, id, kind, name, recent) OVERRIDING SYSTEM VALUE VALUES ('10', 'c9d57a3383f6007834717c41838491f1', 'towpath_run', 'in.line', '0');
INSERT INTO towpath.lost_attempt (tenant, id, step, token, break_pk, digest, worker, started_at, deadline, outcome, output, error, reference, recorded_at) OVERRIDING SYSTEM VALUE VALUES ('default', 'lost', '-1', '7277126288557893153', '2', E'\\x72d0d98911aaf3d9a24caa5cf1ef9833d61621273445e9d2863697b540bcd79f', 'worker-1-zhay2rxj.2', '2024-04-05 23:15:55.20528+00', '2024-04-05 23:20:55.20085+00', 'succeeded', NULL, NULL, '', '2026-12-31 23:15:55.686646+00');
INSERT INTO towpath.mandate (tenant, id, currency, ceiling, reserved, spent, revoked, expires_at) OVERRIDING SYSTEM VALUE VALUES ('default', 'budget', 'usd', '1000', '30', '0', 'false', NULL);
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '1', '1', E'\\xb86a9922909a4d0fa537f53b6dfe710e', '["00000000010000200003000040000500006000070000800009000100001100012000130001400015000160001700018000190002000021000220002300024000250002600027000280002900030000310003200033000340003500036000370003800039000400004100042000430004400045000460004700048000490005000051000520005300054000550005600057000580005900060000610006200063000640006500066000670006800069000700007100072000730007400075000760007700078000790008000081000820008300084000850008600087000880008900090000910009200093000940009500096000970009800099001000010100102001030010400105001060010700108001090011000111001120011300114001150011600117001180011900120001210012200123001240012500126001270012800129001300013100132001330013400135001360013700138001390014000141001420014300144001450014600147001480014900150001510015200153001540015500156001570015800159001600016100162001630016400165001660016700168001690017000171001720017300174001');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '2', '1', E'\\x7fb0f538a9cd7c53d8d492b9e8311114', '75001760017700178001790018000181001820018300184001850018600187001880018900190001910019200193001940019500196001970019800199002000020100202002030020400205002060020700208002090021000211002120021300214002150021600217002180021900220002210022200223002240022500226002270022800229002300023100232002330023400235002360023700238002390024000241002420024300244002450024600247002480024900250002510025200253002540025500256002570025800259002600026100262002630026400265002660026700268002690027000271002720027300274002750027600277002780027900280002810028200283002840028500286002870028800289002900029100292002930029400295002960029700298002990030000301003020030300304003050030600307003080030900310003110031200313003140031500316003170031800319003200032100322003230032400325003260032700328003290033000331003320033300334003350033600337003380033900340003410034200343003440034500346003470034800349003500035100352003530035400355003560035700358003590036000361003620036300364003650036600367003680036900370003710037200373003740037500376003770037800379003800038100382003830038400385003860038700388003890039000391003920039300394003950039600397003980039900400004010040200403004040040500406004070040800409004100041100412004130041400415004160041700418004190042000421004220042300424004250042600427004280042900430004310043200433004340043500436004370043800439004400044100442004430044400');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '3', '1', E'\\x67c621b9ca1af92213602c7e5098a940', '44500446004470044800449004500045100452004530045400455004560045700458004590046000461004620046300464004650046600467004680046900470004710047200473004740047500476004770047800479004800048100482004830048400485004860048700488004890049000491004920049300494004950049600497004980049900500005010050200503005040050500506005070050800509005100051100512005130051400515005160051700518005190052000521005220052300524005250052600527005280052900530005310053200533005340053500536005370053800539005400054100542005430054400545005460054700548005490055000551005');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '4', '1', E'\\x93d40959df607edc4e18947f73ced779', '520055300554005550055600557005580055900560005610056200563005640056500566005670056800569005700057100572005730057400575005760057700578005790058000581005820058300584005850058600587005880058900590005910059200593005940059500596005970059800599006000060100602006030060400605006060060700608006090061000611006120061300614006150061600617006180061900620006210062200623006240062500626006270062800629006300063100632006330063400635006360063700638006390064000641006420064300644006450064600647006480064900650006510065200653006540065500656006570065800659006600066100662006630066400665006660066700668006690067000671006720067300674006750067600677006780067900680006810068200683006840068500686006870068800689006900069100692006930069400695');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '5', '1', E'\\xd359050bc0853ddc2bdb87237dda535a', '0069600697006980069900700007010070200703007040070500706007070070800709007100071100712007130071400715007160071700718007190072000721007220072300724007250072600727007280072900730007310073200733007340073500736007370073800739007400074100742007430074400745007460074700748007490075000751007520075300754007550075600757007580075900760007610076200763007640076500766007670076800769007700077100772007730077400775007760077700778007790078000781007820078300784007850078600787007880078900790007910079200793007940079500796007970079800799008000080100802008030080');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '6', '1', E'\\xbf2360c167fa280d0309dec19d07e7b5', '4008050080600807008080080900810008110081200813008140081500816008170081800819008200082100822008230082400825008260082700828008290083000831008320083300834008350083600837008380083900840008410084200843008440084500846008470084800849008500085100852008530085400855008560085700858008590086000861008620086300864008650086600867008680086900870008710087200873008740087500876008770087800879008800088100882008830088400885008860088700888008890089000891008920089300894008950089600897008980089900900009010090200903009040090500906009070090800909009100091100912009130091400915009160091700918009190092000921009220092300924009250092600927009280092900930009310093200933009340093500936009370093800939009400094100942009430094400945009460094700948009490095000951009520095300954009550095600957009580095900960009610096200963009640096500966009670096800969009700097100972009730097400975009760097700978009790098000981009820098300984009850098600987009880098900990009910099200993009940099500996009970099800999010000100101002010030100401005010060100701008010090101001011010120101301014010150101601017010180101901020010210102201023010240102501026010270102801029010300103101032010330103401035010360103701038010390104001041010420104301044010450104601047010480104901050010510105201053010540105501056010570105801059010600106101062010630106401065010660106701068010690107001071010720107301074010750107601077010780107901080010810108201083010840108501086010870108801089010900109101092010930109401095010960109701098010990110001101011020110301104011050110601107011080110901110011110111201113011140111501116011170111801119011200112101122011230');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '7', '1', E'\\x3c95749fba46a12cbb189af61f960fe9', '1124011250112601127011280112901130011310113201133011340113501136011370113801139011400114101142011430114401145011460114701148011490115001151011520115301154011550115601157011580115901160011610116201163011640116501166011670116801169011700117101172011730117401175011760117701178011790118001181011820118301184011850118601187011880118901190011910119201193011940119501196011970119801199012000120101202012030120401205012060120701208012090121001211012120121301214012150121601217012180121901220012210122201223012240122501226012270122801229012300123101232012330123401235012360123701238012390124001241012420124301244012450124601247012480124901250012510125201253012540125501256012570125801259012600126101262012630126401265012660126701268012690127001271012720127301274012750127601277012780127901280012810128201283012840128501286012870128801289012900129101292012930129401295012960129701298012990130001301013020130301304013050130601307013080130901310013110131201313013140131501316013170131801319013200132101322013230132401325013260132701328013290133001331013320133301334013350133601337013380133901340013410134201343013440134501346013470134801349013500135101352013530135401355013560135701358013590136001361013620136301364013650136601367013680136901370013710137201373013740137501376');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '8', '1', E'\\xfeb9080163dd13ac98878d85cdf9f7e2', '01377013780137901380013810138201383013840138501386013870138801389013900139101392013930139401395013960139701398013990140001401014020140301404014050140601407014080140901410014110141201413014140141501416014170141801419014200142101422014230142401425014260142701428014290143001431014320143301434014350143601437014380143901440014410144201443014440144501446014470144801449014500145101452014530145401455014560145701458014590146001461014620146301464014650146601467014680146901470014710147201473014740147501476014770147801479014800148101482014830148401485014860148701488014890149001491014920149301494014950149601497014980149901500015010150201503015040150501506015070150801509015100151101512015130151401515015160151701518015');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '9', '1', E'\\xf1c2a5efef72b15564b309de95f3f418', '190152001521015220152301524015250152601527015280152901530015310153201533015340153501536015370153801539015400154101542015430154401545015460154701548015490155001551015520155301554015550155601557015580155901560015610156201563015640156501566015670156801569015700157101572015730157401575015760157701578015790158001581015820158301584015850158601587015880158901590015910159201593015940159501596015970159801599016000160101602016030160401605016060160701608016090161001611016120161301614016150161601617016180161901620016210162201623016240162501626016270162801629016300163101632016330163401635016360163');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '10', '1', E'\\x510c52d90fb5016aaf7634af7cd9f932', '7016380163901640016410164201643016440164501646016470164801649016500165101652016530165401655016560165701658016590166001661016620166301664016650166601667016680166901670016710167201673016740167501676016770167801679016800168101682016830168401685016860168701688016890169001691016920169301694016950169601697016980169901700017010170201703017040170501706017070170801709017100171101712017130171401715017160171701718017190172001721017220172301724017250172601727017280172901730017310173201733017340173501736017370173801739017400174101742017430174401745017460174701748017490175001751017520175301754017550175601757017580175901760017610176201763017640176501766017670176801769017700177101772017730177401775017760177701778017790178001781017820178301784017850178601787017880178901790017910179201793017940179501796017970179801799018000180101802018030180401805018060180701808018090181001811018120181301814018150181601817018180181901820018210182201823018240182501826018270182801829018300183101832018330183401835018360183701838018390184001841018420184301844018450184601847018480184901850018510185201853018540185');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '11', '1', E'\\xdc5cfcfc197db5fe5e6440a2946c95d2', '5018560185701858018590186001861018620186301864018650186601867018680186901870018710187201873018740187501876018770187801879018800188101882018830188401885018860188701888018890189001891018920189301894018950189601897018980189901900019010190201903019040190501906019070190801909019100191101912019130191401915019160191701918019190192001921019220192301924019250192601927019280192901930019310193201933019340193501936019370193801939019400194101942019430194401945019460194701948019490195001951019520195301954019550195601957019580195901960019610196201963019640196501966019670196801969019700197101972019730197401975019760197701978019790198001981019820198301984019850198601987019880198901990019910199201993019940199501996019970199801999","first","second"]');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('12', '12', '1', E'\\xab58fb9d532d820c930090dd74d7b7f1', '5018560185701858018590186001861018620186301864018650186601867018680186901870018710187201873018740187501876018770187801879018800188101882018830188401885018860188701888018890189001891018920189301894018950189601897018980189901900019010190201903019040190501906019070190801909019100191101912019130191401915019160191701918019190192001921019220192301924019250192601927019280192901930019310193201933019340193501936019370193801939019400194101942019430194401945019460194701948019490195001951019520195301954019550195601957019580195901960019610196201963019640196501966019670196801969019700197101972019730197401975019760197701978019790198001981019820198301984019850198601987019880198901990019910199201993019940199501996019970199801999","first","second","third"]');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '1', '1', E'\\xb86a9922909a4d0fa537f53b6dfe710e', '["00000000010000200003000040000500006000070000800009000100001100012000130001400015000160001700018000190002000021000220002300024000250002600027000280002900030000310003200033000340003500036000370003800039000400004100042000430004400045000460004700048000490005000051000520005300054000550005600057000580005900060000610006200063000640006500066000670006800069000700007100072000730007400075000760007700078000790008000081000820008300084000850008600087000880008900090000910009200093000940009500096000970009800099001000010100102001030010400105001060010700108001090011000111001120011300114001150011600117001180011900120001210012200123001240012500126001270012800129001300013100132001330013400135001360013700138001390014000141001420014300144001450014600147001480014900150001510015200153001540015500156001570015800159001600016100162001630016400165001660016700168001690017000171001720017300174001');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '2', '1', E'\\x7fb0f538a9cd7c53d8d492b9e8311114', '75001760017700178001790018000181001820018300184001850018600187001880018900190001910019200193001940019500196001970019800199002000020100202002030020400205002060020700208002090021000211002120021300214002150021600217002180021900220002210022200223002240022500226002270022800229002300023100232002330023400235002360023700238002390024000241002420024300244002450024600247002480024900250002510025200253002540025500256002570025800259002600026100262002630026400265002660026700268002690027000271002720027300274002750027600277002780027900280002810028200283002840028500286002870028800289002900029100292002930029400295002960029700298002990030000301003020030300304003050030600307003080030900310003110031200313003140031500316003170031800319003200032100322003230032400325003260032700328003290033000331003320033300334003350033600337003380033900340003410034200343003440034500346003470034800349003500035100352003530035400355003560035700358003590036000361003620036300364003650036600367003680036900370003710037200373003740037500376003770037800379003800038100382003830038400385003860038700388003890039000391003920039300394003950039600397003980039900400004010040200403004040040500406004070040800409004100041100412004130041400415004160041700418004190042000421004220042300424004250042600427004280042900430004310043200433004340043500436004370043800439004400044100442004430044400');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '3', '1', E'\\x67c621b9ca1af92213602c7e5098a940', '44500446004470044800449004500045100452004530045400455004560045700458004590046000461004620046300464004650046600467004680046900470004710047200473004740047500476004770047800479004800048100482004830048400485004860048700488004890049000491004920049300494004950049600497004980049900500005010050200503005040050500506005070050800509005100051100512005130051400515005160051700518005190052000521005220052300524005250052600527005280052900530005310053200533005340053500536005370053800539005400054100542005430054400545005460054700548005490055000551005');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '4', '1', E'\\x93d40959df607edc4e18947f73ced779', '520055300554005550055600557005580055900560005610056200563005640056500566005670056800569005700057100572005730057400575005760057700578005790058000581005820058300584005850058600587005880058900590005910059200593005940059500596005970059800599006000060100602006030060400605006060060700608006090061000611006120061300614006150061600617006180061900620006210062200623006240062500626006270062800629006300063100632006330063400635006360063700638006390064000641006420064300644006450064600647006480064900650006510065200653006540065500656006570065800659006600066100662006630066400665006660066700668006690067000671006720067300674006750067600677006780067900680006810068200683006840068500686006870068800689006900069100692006930069400695');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '5', '1', E'\\xd359050bc0853ddc2bdb87237dda535a', '0069600697006980069900700007010070200703007040070500706007070070800709007100071100712007130071400715007160071700718007190072000721007220072300724007250072600727007280072900730007310073200733007340073500736007370073800739007400074100742007430074400745007460074700748007490075000751007520075300754007550075600757007580075900760007610076200763007640076500766007670076800769007700077100772007730077400775007760077700778007790078000781007820078300784007850078600787007880078900790007910079200793007940079500796007970079800799008000080100802008030080');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '6', '1', E'\\xbf2360c167fa280d0309dec19d07e7b5', '4008050080600807008080080900810008110081200813008140081500816008170081800819008200082100822008230082400825008260082700828008290083000831008320083300834008350083600837008380083900840008410084200843008440084500846008470084800849008500085100852008530085400855008560085700858008590086000861008620086300864008650086600867008680086900870008710087200873008740087500876008770087800879008800088100882008830088400885008860088700888008890089000891008920089300894008950089600897008980089900900009010090200903009040090500906009070090800909009100091100912009130091400915009160091700918009190092000921009220092300924009250092600927009280092900930009310093200933009340093500936009370093800939009400094100942009430094400945009460094700948009490095000951009520095300954009550095600957009580095900960009610096200963009640096500966009670096800969009700097100972009730097400975009760097700978009790098000981009820098300984009850098600987009880098900990009910099200993009940099500996009970099800999010000100101002010030100401005010060100701008010090101001011010120101301014010150101601017010180101901020010210102201023010240102501026010270102801029010300103101032010330103401035010360103701038010390104001041010420104301044010450104601047010480104901050010510105201053010540105501056010570105801059010600106101062010630106401065010660106701068010690107001071010720107301074010750107601077010780107901080010810108201083010840108501086010870108801089010900109101092010930109401095010960109701098010990110001101011020110301104011050110601107011080110901110011110111201113011140111501116011170111801119011200112101122011230');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '7', '1', E'\\x3c95749fba46a12cbb189af61f960fe9', '1124011250112601127011280112901130011310113201133011340113501136011370113801139011400114101142011430114401145011460114701148011490115001151011520115301154011550115601157011580115901160011610116201163011640116501166011670116801169011700117101172011730117401175011760117701178011790118001181011820118301184011850118601187011880118901190011910119201193011940119501196011970119801199012000120101202012030120401205012060120701208012090121001211012120121301214012150121601217012180121901220012210122201223012240122501226012270122801229012300123101232012330123401235012360123701238012390124001241012420124301244012450124601247012480124901250012510125201253012540125501256012570125801259012600126101262012630126401265012660126701268012690127001271012720127301274012750127601277012780127901280012810128201283012840128501286012870128801289012900129101292012930129401295012960129701298012990130001301013020130301304013050130601307013080130901310013110131201313013140131501316013170131801319013200132101322013230132401325013260132701328013290133001331013320133301334013350133601337013380133901340013410134201343013440134501346013470134801349013500135101352013530135401355013560135701358013590136001361013620136301364013650136601367013680136901370013710137201373013740137501376');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '8', '1', E'\\xfeb9080163dd13ac98878d85cdf9f7e2', '01377013780137901380013810138201383013840138501386013870138801389013900139101392013930139401395013960139701398013990140001401014020140301404014050140601407014080140901410014110141201413014140141501416014170141801419014200142101422014230142401425014260142701428014290143001431014320143301434014350143601437014380143901440014410144201443014440144501446014470144801449014500145101452014530145401455014560145701458014590146001461014620146301464014650146601467014680146901470014710147201473014740147501476014770147801479014800148101482014830148401485014860148701488014890149001491014920149301494014950149601497014980149901500015010150201503015040150501506015070150801509015100151101512015130151401515015160151701518015');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '9', '1', E'\\xf1c2a5efef72b15564b309de95f3f418', '190152001521015220152301524015250152601527015280152901530015310153201533015340153501536015370153801539015400154101542015430154401545015460154701548015490155001551015520155301554015550155601557015580155901560015610156201563015640156501566015670156801569015700157101572015730157401575015760157701578015790158001581015820158301584015850158601587015880158901590015910159201593015940159501596015970159801599016000160101602016030160401605016060160701608016090161001611016120161301614016150161601617016180161901620016210162201623016240162501626016270162801629016300163101632016330163401635016360163');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '10', '1', E'\\x510c52d90fb5016aaf7634af7cd9f932', '7016380163901640016410164201643016440164501646016470164801649016500165101652016530165401655016560165701658016590166001661016620166301664016650166601667016680166901670016710167201673016740167501676016770167801679016800168101682016830168401685016860168701688016890169001691016920169301694016950169601697016980169901700017010170201703017040170501706017070170801709017100171101712017130171401715017160171701718017190172001721017220172301724017250172601727017280172901730017310173201733017340173501736017370173801739017400174101742017430174401745017460174701748017490175001751017520175301754017550175601757017580175901760017610176201763017640176501766017670176801769017700177101772017730177401775017760177701778017790178001781017820178301784017850178601787017880178901790017910179201793017940179501796017970179801799018000180101802018030180401805018060180701808018090181001811018120181301814018150181601817018180181901820018210182201823018240182501826018270182801829018300183101832018330183401835018360183701838018390184001841018420184301844018450184601847018480184901850018510185201853018540185');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '11', '1', E'\\xdc5cfcfc197db5fe5e6440a2946c95d2', '5018560185701858018590186001861018620186301864018650186601867018680186901870018710187201873018740187501876018770187801879018800188101882018830188401885018860188701888018890189001891018920189301894018950189601897018980189901900019010190201903019040190501906019070190801909019100191101912019130191401915019160191701918019190192001921019220192301924019250192601927019280192901930019310193201933019340193501936019370193801939019400194101942019430194401945019460194701948019490195001951019520195301954019550195601957019580195901960019610196201963019640196501966019670196801969019700197101972019730197401975019760197701978019790198001981019820198301984019850198601987019880198901990019910199201993019940199501996019970199801999","first","second"]');
INSERT INTO towpath.piece (run_pk, number, generation, hash, text) OVERRIDING SYSTEM VALUE VALUES ('13', '12', '1', E'\\xab58fb9d532d820c930090dd74d7b7f1', '5018560185701858018590186001861018620186301864018650186601867018680186901870018710187201873018740187501876018770187801879018800188101882018830188401885018860188701888018890189001891018920189301894018950189601897018980189901900019010190201903019040190501906019070190801909019100191101912019130191401915019160191701918019190192001921019220192301924019250192601927019280192901930019310193201933019340193501936019370193801939019400194101942019430194401945019460194701948019490195001951019520195301954019550195601957019580195901960019610196201963019640196501966019670196801969019700197101972019730197401975019760197701978019790198001981019820198301984019850198601987019880198901990019910199201993019940199501996019970199801999","first","second","third"]');
INSERT INTO towpath.plan (pk, tenant, id, name, status, queue, priority, items, steps, digest, headers, run_pk, state, epoch, note, owner, job_id, due_at, created_at, finished_at, line_pk, turn, turn_at, unknown_at, checked_at, check_owner, check_until, break_pk, lost_step, lost_step_break, lost_step_lands_by, check_answer, labels, watched, erased_at) OVERRIDING SYSTEM VALUE VALUES ('1', 'default', 'has the turn', 'in.turn', 'running', 'effects', '1', '["has the turn"]', '1', E'\\x28af35ab6621f8736fe86473e5145241d241a748e0804ba66a2215e0ff9a1b6d', NULL, NULL, '{"revision":1,"status":"running","steps":1,"done":0,"attempt":1,"begun":true,"deadline":"2024-04-05T23:20:58.603071359Z","digest":"d17bd86bbe7a99b5649d073f1aa88600","holder":7525232201996599,"since":"2024-04-05T23:15:58.603071359Z"}', '2', NULL, 'worker-1-zhay2rxj.2', NULL, NULL, '2024-04-05 23:15:58.586809+00', NULL, '8', 'taken', NULL, NULL, NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.plan (pk, tenant, id, name, status, queue, priority, items, steps, digest, headers, run_pk, state, epoch, note, owner, job_id, due_at, created_at, finished_at, line_pk, turn, turn_at, unknown_at, checked_at, check_owner, check_until, break_pk, lost_step, lost_step_break, lost_step_lands_by, check_answer, labels, watched, erased_at) OVERRIDING SYSTEM VALUE VALUES ('2', 'default', 'waits its turn', 'in.turn', 'pending', 'effects', '1', '["waits its turn"]', '1', E'\\xfe535ca2a6dc95953d07a23569d3f3906878ff175a7d5e606ff3efbb1736a6ae', NULL, NULL, '{"revision":1,"status":"pending","steps":1,"done":0,"digest":"027d6ec15b79d5db2eb75ef59272fe26"}', '2', 'waiting for its turn under the limit of "in.turn"', NULL, NULL, NULL, '2024-04-05 23:15:58.608906+00', NULL, '8', 'waiting', '2024-04-05 23:15:58.620351+00', NULL, NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.plan (pk, tenant, id, name, status, queue, priority, items, steps, digest, headers, run_pk, state, epoch, note, owner, job_id, due_at, created_at, finished_at, line_pk, turn, turn_at, unknown_at, checked_at, check_owner, check_until, break_pk, lost_step, lost_step_break, lost_step_lands_by, check_answer, labels, watched, erased_at) OVERRIDING SYSTEM VALUE VALUES ('8', 'default', 'completed', 'batch', 'completed', 'effects', '1', '["completed, first","plan completed"]', '2', E'\\xf646e3f187fb6e19ad338aeee5b5d48b0b037d389d4f87d35dc7d118932497df', NULL, NULL, '{"revision":4,"status":"completed","steps":2,"done":2,"digest":"6560f7b3795bec231ae791d078d7abc1","since":"2024-04-05T23:15:59.150305885Z"}', '5', NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.14012+00', '2024-04-05 23:15:59.15171+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.plan (pk, tenant, id, name, status, queue, priority, items, steps, digest, headers, run_pk, state, epoch, note, owner, job_id, due_at, created_at, finished_at, line_pk, turn, turn_at, unknown_at, checked_at, check_owner, check_until, break_pk, lost_step, lost_step_break, lost_step_lands_by, check_answer, labels, watched, erased_at) OVERRIDING SYSTEM VALUE VALUES ('3', 'default', 'paused', 'batch', 'paused', 'effects', '1', '["paused, first","plan paused"]', '2', E'\\x167f47c650c1df1b64d67a4bef68b6a926367b42fecfbe1108d678c74de15c0d', NULL, '28', '{"revision":3,"status":"paused","steps":2,"done":1,"reason":"funding","digest":"110c3d86071d53d64eb429621af32128","since":"2024-04-05T23:15:58.93626046Z"}', '4', NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.898518+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.plan (pk, tenant, id, name, status, queue, priority, items, steps, digest, headers, run_pk, state, epoch, note, owner, job_id, due_at, created_at, finished_at, line_pk, turn, turn_at, unknown_at, checked_at, check_owner, check_until, break_pk, lost_step, lost_step_break, lost_step_lands_by, check_answer, labels, watched, erased_at) OVERRIDING SYSTEM VALUE VALUES ('4', 'default', 'pending', 'batch', 'pending', 'effects', '1', '["pending, first","plan pending"]', '2', E'\\x2874f00e7621a6024cadb34fbf41a02f0be8cda9be9ce73c1094915be1554d57', NULL, NULL, NULL, '0', NULL, NULL, '91', '2024-04-06 00:15:59.078509+00', '2024-04-05 23:15:59.079493+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.plan (pk, tenant, id, name, status, queue, priority, items, steps, digest, headers, run_pk, state, epoch, note, owner, job_id, due_at, created_at, finished_at, line_pk, turn, turn_at, unknown_at, checked_at, check_owner, check_until, break_pk, lost_step, lost_step_break, lost_step_lands_by, check_answer, labels, watched, erased_at) OVERRIDING SYSTEM VALUE VALUES ('6', 'default', 'unknown', 'batch', 'unknown', 'effects', '1', '["unknown, first","plan unknown"]', '2', E'\\x811eb91d4423766f63f172968e4a9db0966f06a282ecb77f31c302790e1b7226', NULL, NULL, '{"revision":4,"status":"unknown","steps":2,"done":1,"attempt":1,"begun":true,"error":{"code":"unknown","message":"no answer"},"digest":"d1085c7463d8004b1c6855b2fc58ec22","since":"2024-04-05T23:15:59.115537402Z"}', '5', NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.101319+00', NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.11671+00', NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.plan (pk, tenant, id, name, status, queue, priority, items, steps, digest, headers, run_pk, state, epoch, note, owner, job_id, due_at, created_at, finished_at, line_pk, turn, turn_at, unknown_at, checked_at, check_owner, check_until, break_pk, lost_step, lost_step_break, lost_step_lands_by, check_answer, labels, watched, erased_at) OVERRIDING SYSTEM VALUE VALUES ('5', 'default', 'running', 'batch', 'running', 'effects', '1', '["running, first","plan running"]', '2', E'\\x28b5fe860e1b456ebd040dd5f761025b8116ec3ef00df07c6a9179395ae32161', NULL, NULL, '{"revision":3,"status":"running","steps":2,"done":1,"attempt":1,"begun":true,"deadline":"2024-04-05T23:20:59.109490254Z","digest":"95fc8f7dac58f6efba971d062509a0d4","holder":7526253067612668,"since":"2024-04-05T23:15:59.109490254Z"}', '4', NULL, 'worker-1-zhay2rxj.2', NULL, NULL, '2024-04-05 23:15:59.081344+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.plan (pk, tenant, id, name, status, queue, priority, items, steps, digest, headers, run_pk, state, epoch, note, owner, job_id, due_at, created_at, finished_at, line_pk, turn, turn_at, unknown_at, checked_at, check_owner, check_until, break_pk, lost_step, lost_step_break, lost_step_lands_by, check_answer, labels, watched, erased_at) OVERRIDING SYSTEM VALUE VALUES ('7', 'default', 'stopped', 'batch', 'stopped', 'effects', '1', '["stopped, first","plan stopped"]', '2', E'\\xa9aeef0ab5c0cb004daa862905140dfc0e28bcef6c5b70ba905fe9f394861734', NULL, NULL, '{"revision":3,"status":"stopped","steps":2,"done":1,"reason":"ceiling","digest":"5a59375ad64f2cc09e2fcfcd87c80fd0","since":"2024-04-05T23:15:59.12379676Z"}', '4', NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.12096+00', '2024-04-05 23:15:59.129741+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.plan (pk, tenant, id, name, status, queue, priority, items, steps, digest, headers, run_pk, state, epoch, note, owner, job_id, due_at, created_at, finished_at, line_pk, turn, turn_at, unknown_at, checked_at, check_owner, check_until, break_pk, lost_step, lost_step_break, lost_step_lands_by, check_answer, labels, watched, erased_at) OVERRIDING SYSTEM VALUE VALUES ('9', 'default', 'failed', 'batch', 'failed', 'effects', '1', '["failed, first","plan failed"]', '2', E'\\x7c2784db0219eeb32cc36e17a99a2a2ee9f01f0dd19c626944605cc0ecf72ebc', NULL, NULL, '{"revision":4,"status":"failed","steps":2,"done":1,"attempt":1,"error":{"code":"declined","message":"it was declined"},"digest":"d7c35b3bc2e5b8a034efb79b150a8d79","since":"2024-04-05T23:15:59.160039838Z"}', '5', NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.154334+00', '2024-04-05 23:15:59.16102+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.plan (pk, tenant, id, name, status, queue, priority, items, steps, digest, headers, run_pk, state, epoch, note, owner, job_id, due_at, created_at, finished_at, line_pk, turn, turn_at, unknown_at, checked_at, check_owner, check_until, break_pk, lost_step, lost_step_break, lost_step_lands_by, check_answer, labels, watched, erased_at) OVERRIDING SYSTEM VALUE VALUES ('10', 'default', 'veteran/batch-3ddfddfab694669f', 'batch', 'completed', 'effects', '1', '["planned"]', '1', E'\\xd575155e606f82259b77361116788a9ccb326a13c05ef012f2ae745093031abe', NULL, '36', '{"revision":2,"status":"completed","steps":1,"done":1,"digest":"af2b6357658dee0d43e55655973f92ff","since":"2024-04-05T23:15:59.363922467Z"}', '3', NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.354501+00', '2024-04-05 23:15:59.365624+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.plan_result (plan_pk, number, result) OVERRIDING SYSTEM VALUE VALUES ('3', '1', '"paused, first done"');
INSERT INTO towpath.plan_result (plan_pk, number, result) OVERRIDING SYSTEM VALUE VALUES ('5', '1', '"running, first done"');
INSERT INTO towpath.plan_result (plan_pk, number, result) OVERRIDING SYSTEM VALUE VALUES ('6', '1', '"unknown, first done"');
INSERT INTO towpath.plan_result (plan_pk, number, result) OVERRIDING SYSTEM VALUE VALUES ('7', '1', '"stopped, first done"');
INSERT INTO towpath.plan_result (plan_pk, number, result) OVERRIDING SYSTEM VALUE VALUES ('8', '1', '"completed, first done"');
INSERT INTO towpath.plan_result (plan_pk, number, result) OVERRIDING SYSTEM VALUE VALUES ('8', '2', '"plan completed done"');
INSERT INTO towpath.plan_result (plan_pk, number, result) OVERRIDING SYSTEM VALUE VALUES ('9', '1', '"failed, first done"');
INSERT INTO towpath.plan_result (plan_pk, number, result) OVERRIDING SYSTEM VALUE VALUES ('10', '1', '"planned done"');
INSERT INTO towpath.reconcile_schedule (pk, every, chosen_at, actor, reason, next_at, holder, held_since, shares, unserved, last_pass, queue, priority, job_id, due_at) OVERRIDING SYSTEM VALUE VALUES ('1', '01:00:00', '2024-04-05 23:15:59.187941+00', '', '', '2024-04-06 00:15:59.187941+00', '', NULL, NULL, '0', '{"code":"unserved","worker":"worker-1-zhay2rxj.2","started_at":"2024-04-05T23:15:59.194512Z","ended_at":"2024-04-05T23:15:59.194512Z","succeeded":0,"not_applied":0,"undecided":0,"skipped":0,"unserved":5}', 'maintenance', '1', '101', '2024-04-06 00:15:59.187941+00');
INSERT INTO towpath.resolution (pk, tenant, effect_pk, plan_pk, step, subject_id, attempt, outcome, actor, source, evidence, reference, note, from_status, to_status, flagged, resolved_at) OVERRIDING SYSTEM VALUE VALUES ('1', 'default', '25', NULL, NULL, 'unanswered 3', '1', 'succeeded', 'support', 'console', 'a statement', '', 'it is on the statement', 'unknown', 'succeeded', 'false', '2024-04-05 23:15:58.683827+00');
INSERT INTO towpath.resolution (pk, tenant, effect_pk, plan_pk, step, subject_id, attempt, outcome, actor, source, evidence, reference, note, from_status, to_status, flagged, resolved_at) OVERRIDING SYSTEM VALUE VALUES ('2', 'default', '39', NULL, NULL, 'unwinding/charge-8277b0945581f421', '1', 'succeeded', 'operator', 'test', 'ticket 7', '', 'looked it up', 'unknown', 'succeeded', 'false', '2024-04-05 23:15:59.473883+00');
INSERT INTO towpath.resolution (pk, tenant, effect_pk, plan_pk, step, subject_id, attempt, outcome, actor, source, evidence, reference, note, from_status, to_status, flagged, resolved_at) OVERRIDING SYSTEM VALUE VALUES ('3', 'default', '43', NULL, NULL, 'given up', '1', 'dead_letter', 'operator', 'test', 'ticket 7', '', 'looked it up', 'unknown', 'dead_letter', 'false', '2024-04-05 23:15:59.574803+00');
INSERT INTO towpath.resolution (pk, tenant, effect_pk, plan_pk, step, subject_id, attempt, outcome, actor, source, evidence, reference, note, from_status, to_status, flagged, resolved_at) OVERRIDING SYSTEM VALUE VALUES ('4', 'default', '44', NULL, NULL, 'flagged', '1', 'succeeded', 'hmac', 'bank', 'the bank''s log', 'ch_1', 'paid', 'dead_letter', 'dead_letter', 'true', '2024-04-05 23:15:59.595347+00');
INSERT INTO towpath.retention_rule (kind, name, keep, declared) OVERRIDING SYSTEM VALUE VALUES ('towpath_run', 'fleeting', '00:00:01', 'true');
INSERT INTO towpath.retention_rule (kind, name, keep, declared) OVERRIDING SYSTEM VALUE VALUES ('towpath_effect', 'marked', '00:00:01', 'true');
INSERT INTO towpath.retention_rule (kind, name, keep, declared) OVERRIDING SYSTEM VALUE VALUES ('', '', '2562047:47:16.854776', 'true');
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('1', 'completed', '1', '1', '2024-04-05 23:15:55.192775+00', '2024-04-05 23:15:55.188545+00', '2024-04-05 23:15:55.209804+00', '2024-04-05 23:15:55.18901+00', '1', '{"id": 1, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('14', 'completed', '1', '1', '2024-04-05 23:15:55.942452+00', '2024-04-05 23:15:55.935534+00', '2024-04-05 23:15:55.950074+00', '2024-04-05 23:15:55.936566+00', '1', '{"id": 10, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('7', 'completed', '1', '1', '2024-04-05 23:15:55.718537+00', '2024-04-05 23:15:55.718056+00', '2024-04-05 23:15:55.80223+00', '2024-04-05 23:15:55.718166+00', '1', '{"id": 6, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('5', 'completed', '1', '1', '2024-04-05 23:15:55.718537+00', '2024-04-05 23:15:55.714832+00', '2024-04-05 23:15:55.803818+00', '2024-04-05 23:15:55.714962+00', '1', '{"id": 4, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('3', 'completed', '1', '1', '2024-04-05 23:15:55.718537+00', '2024-04-05 23:15:55.710409+00', '2024-04-05 23:15:55.836683+00', '2024-04-05 23:15:55.710788+00', '1', '{"id": 2, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('4', 'completed', '1', '1', '2024-04-05 23:15:55.718537+00', '2024-04-05 23:15:55.71359+00', '2024-04-05 23:15:55.85136+00', '2024-04-05 23:15:55.713689+00', '1', '{"id": 3, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('9', 'completed', '1', '1', '2024-04-05 23:15:55.890302+00', '2024-04-05 23:15:55.884939+00', '2024-04-05 23:15:55.900321+00', '2024-04-05 23:15:55.887151+00', '1', '{"id": 7, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('16', 'completed', '1', '1', '2024-04-05 23:15:55.955059+00', '2024-04-05 23:15:55.941848+00', '2024-04-05 23:15:55.974109+00', '2024-04-05 23:15:55.944815+00', '1', '{"id": 9, "flow": 3533504743490478258, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('17', 'completed', '1', '1', '2024-04-05 23:15:55.955059+00', '2024-04-05 23:15:55.950757+00', '2024-04-05 23:15:55.974327+00', '2024-04-05 23:15:55.951544+00', '1', '{"id": 10, "flow": 3533504743490478258, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('6', 'completed', '1', '1', '2024-04-05 23:15:55.718537+00', '2024-04-05 23:15:55.715918+00', '2024-04-05 23:15:55.803749+00', '2024-04-05 23:15:55.71601+00', '1', '{"id": 5, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('2', 'completed', '1', '1', '2024-04-05 23:15:55.709689+00', '2024-04-05 23:15:55.700552+00', '2024-04-05 23:15:55.831393+00', '2024-04-05 23:15:55.701079+00', '1', '{"id": 1, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('15', 'completed', '1', '1', '2024-04-05 23:15:55.942452+00', '2024-04-05 23:15:55.935534+00', '2024-04-05 23:15:55.99091+00', '2024-04-05 23:15:55.938494+00', '1', '{"id": 10, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('12', 'completed', '1', '1', '2024-04-05 23:15:55.939211+00', '2024-04-05 23:15:55.924786+00', '2024-04-05 23:15:55.99306+00', '2024-04-05 23:15:55.926929+00', '1', '{"id": 9, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('75', 'completed', '1', '1', '2024-04-05 23:15:58.732299+00', '2024-04-05 23:15:58.727523+00', '2024-04-05 23:15:58.919911+00', '2024-04-05 23:15:58.727647+00', '1', '{"id": 28, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('78', 'completed', '1', '1', '2024-04-05 23:15:58.754902+00', '2024-04-05 23:15:58.746639+00', '2024-04-05 23:15:58.884231+00', '2024-04-05 23:15:58.746742+00', '1', '{"id": 31, "flow": 3533504741342994610, "name": "in.line", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('85', 'completed', '1', '1', '2024-04-05 23:15:58.909238+00', '2024-04-05 23:15:58.867336+00', '2024-04-05 23:15:58.949439+00', '2024-04-05 23:15:58.898518+00', '1', '{"id": 3, "flow": 3533504740354668516, "name": "batch", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_plan', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('77', 'completed', '1', '1', '2024-04-05 23:15:58.744437+00', '2024-04-05 23:15:58.741578+00', '2024-04-05 23:15:58.876293+00', '2024-04-05 23:15:58.741696+00', '1', '{"id": 30, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('76', 'completed', '1', '1', '2024-04-05 23:15:58.744437+00', '2024-04-05 23:15:58.735985+00', '2024-04-05 23:15:58.900358+00', '2024-04-05 23:15:58.736092+00', '1', '{"id": 29, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('107', 'completed', '1', '1', '2024-04-05 23:15:59.264245+00', '2024-04-05 23:15:59.254404+00', '2024-04-05 23:15:59.273514+00', '2024-04-05 23:15:59.257606+00', '1', '{"id": 1}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_event', '{}', 'maintenance', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('135', 'running', '1', '1', '2024-04-05 23:15:59.738048+00', '2024-04-05 23:15:59.730166+00', NULL, '2024-04-05 23:15:59.730284+00', '1', '{"id": 54, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('8', 'completed', '1', '1', '2024-04-05 23:15:55.83803+00', '2024-04-05 23:15:55.82948+00', '2024-04-05 23:15:55.868607+00', '2024-04-05 23:15:55.830152+00', '1', '{"id": 2, "flow": 3533504743490478258, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('11', 'completed', '1', '1', '2024-04-05 23:15:55.913233+00', '2024-04-05 23:15:55.90285+00', '2024-04-05 23:15:55.920025+00', '2024-04-05 23:15:55.911597+00', '1', '{"id": 8, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('10', 'completed', '1', '1', '2024-04-05 23:15:55.913233+00', '2024-04-05 23:15:55.90285+00', '2024-04-05 23:15:55.925936+00', '2024-04-05 23:15:55.906125+00', '1', '{"id": 8, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('13', 'completed', '1', '1', '2024-04-05 23:15:55.939211+00', '2024-04-05 23:15:55.924786+00', '2024-04-05 23:15:55.943304+00', '2024-04-05 23:15:55.933364+00', '1', '{"id": 9, "flow": 3533504741342994610, "name": "entity", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('32', 'completed', '1', '1', '2024-04-05 23:15:57.375871+00', '2024-04-05 23:15:57.366028+00', '2024-04-05 23:15:57.414898+00', '2024-04-05 23:15:57.371036+00', '1', '{"id": 14, "flow": 3533504741342994610, "name": "chat", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('35', 'completed', '1', '1', '2024-04-05 23:15:57.446512+00', '2024-04-05 23:15:57.443577+00', '2024-04-05 23:15:57.454701+00', '2024-04-05 23:15:57.443717+00', '1', '{"id": 16, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('37', 'completed', '1', '1', '2024-04-05 23:15:57.457791+00', '2024-04-05 23:15:57.455347+00', '2024-04-05 23:15:57.463964+00', '2024-04-05 23:15:57.455476+00', '1', '{"id": 17, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('39', 'completed', '1', '1', '2024-04-05 23:15:57.469488+00', '2024-04-05 23:15:57.466507+00', '2024-04-05 23:15:57.474411+00', '2024-04-05 23:15:57.466613+00', '1', '{"id": 18, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('29', 'completed', '1', '1', '2024-04-05 23:15:57.309646+00', '2024-04-05 23:15:57.299995+00', '2024-04-05 23:15:57.319602+00', '2024-04-05 23:15:57.306301+00', '1', '{"id": 13, "flow": 3533504741275267885, "name": "ask", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('33', 'completed', '1', '1', '2024-04-05 23:15:57.424441+00', '2024-04-05 23:15:57.417745+00', '2024-04-05 23:15:57.433886+00', '2024-04-05 23:15:57.41784+00', '1', '{"id": 15, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('18', 'completed', '1', '1', '2024-04-05 23:15:55.99646+00', '2024-04-05 23:15:55.994434+00', '2024-04-05 23:15:56.002173+00', '2024-04-05 23:15:55.994526+00', '1', '{"id": 6, "flow": 3533504741411350942, "name": "marked", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('19', 'completed', '1', '1', '2024-04-05 23:15:56.008761+00', '2024-04-05 23:15:56.005956+00', '2024-04-05 23:15:56.029299+00', '2024-04-05 23:15:56.006081+00', '1', '{"id": 11, "flow": 3533504741342994610, "name": "fleeting", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('20', 'completed', '1', '1', '2024-04-05 23:15:57.092003+00', '2024-04-05 23:15:57.084132+00', '2024-04-05 23:15:57.106422+00', '2024-04-05 23:15:57.084574+00', '1', '{"id": 12, "flow": 3533504741342994610, "name": "chat", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('21', 'completed', '1', '1', '2024-04-05 23:15:57.106253+00', '2024-04-05 23:15:57.09849+00', '2024-04-05 23:15:57.125091+00', '2024-04-05 23:15:57.099512+00', '1', '{"id": 7, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('22', 'completed', '1', '1', '2024-04-05 23:15:57.124035+00', '2024-04-05 23:15:57.121146+00', '2024-04-05 23:15:57.127394+00', '2024-04-05 23:15:57.121491+00', '1', '{"id": 12, "flow": 3533504743490478258, "name": "chat", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('23', 'completed', '1', '1', '2024-04-05 23:15:57.124035+00', '2024-04-05 23:15:57.121146+00', '2024-04-05 23:15:57.196744+00', '2024-04-05 23:15:57.122932+00', '1', '{"id": 12, "flow": 3533504743490478258, "name": "chat", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('24', 'completed', '1', '1', '2024-04-05 23:15:57.189766+00', '2024-04-05 23:15:57.180375+00', '2024-04-05 23:15:57.215947+00', '2024-04-05 23:15:57.186352+00', '1', '{"id": 9, "flow": 3533504741275267885, "name": "ask", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('26', 'running', '1', '1', '2024-04-05 23:15:57.23897+00', '2024-04-05 23:15:57.233839+00', NULL, '2024-04-05 23:15:57.236502+00', '1', '{"id": 10, "flow": 3533504741275267885, "name": "ask", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('31', 'running', '1', '1', '2024-04-05 23:15:57.342067+00', '2024-04-05 23:15:57.33637+00', NULL, '2024-04-05 23:15:57.337954+00', '1', '{"id": 14, "flow": 3533504741275267885, "name": "ask", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('34', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:57.432451+00', NULL, '2024-04-06 00:15:57.427895+00', '1', '{"id": 15, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', NULL, NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('36', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:57.452199+00', NULL, '2024-04-06 00:15:57.451131+00', '1', '{"id": 16, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', NULL, NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('38', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:57.463147+00', NULL, '2024-04-06 00:15:57.462602+00', '1', '{"id": 17, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', NULL, NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('40', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:57.47347+00', NULL, '2024-04-06 00:15:57.472695+00', '1', '{"id": 18, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', NULL, NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('25', 'completed', '1', '1', '2024-04-05 23:15:57.217175+00', '2024-04-05 23:15:57.214464+00', '2024-04-05 23:15:57.240272+00', '2024-04-05 23:15:57.214845+00', '1', '{"id": 12, "flow": 3533504743490478258, "name": "chat", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('27', 'completed', '1', '1', '2024-04-05 23:15:57.259994+00', '2024-04-05 23:15:57.258403+00', '2024-04-05 23:15:57.313121+00', '2024-04-05 23:15:57.258555+00', '1', '{"id": 13, "flow": 3533504741342994610, "name": "chat", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('30', 'completed', '1', '1', '2024-04-05 23:15:57.322887+00', '2024-04-05 23:15:57.318599+00', '2024-04-05 23:15:57.342493+00', '2024-04-05 23:15:57.318847+00', '1', '{"id": 13, "flow": 3533504743490478258, "name": "chat", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('44', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:57.50471+00', NULL, '2024-04-06 00:15:57.48332+00', '1', '{"id": 20, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', NULL, NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('49', 'completed', '1', '1', '2024-04-05 23:15:57.573089+00', '2024-04-05 23:15:57.57103+00', '2024-04-05 23:15:57.581117+00', '2024-04-05 23:15:57.571128+00', '1', '{"id": 25, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('55', 'completed', '1', '1', '2024-04-05 23:15:57.638356+00', '2024-04-05 23:15:57.6319+00', '2024-04-05 23:15:57.64999+00', '2024-04-05 23:15:57.632+00', '1', '{"id": 31, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('52', 'completed', '1', '1', '2024-04-05 23:15:57.622308+00', '2024-04-05 23:15:57.616431+00', '2024-04-05 23:15:57.642259+00', '2024-04-05 23:15:57.616581+00', '1', '{"id": 28, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('53', 'completed', '1', '1', '2024-04-05 23:15:57.622308+00', '2024-04-05 23:15:57.617855+00', '2024-04-05 23:15:57.643463+00', '2024-04-05 23:15:57.617968+00', '1', '{"id": 29, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('54', 'completed', '1', '1', '2024-04-05 23:15:57.631457+00', '2024-04-05 23:15:57.629734+00', '2024-04-05 23:15:57.649252+00', '2024-04-05 23:15:57.629857+00', '1', '{"id": 30, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('41', 'completed', '1', '1', '2024-04-05 23:15:57.47897+00', '2024-04-05 23:15:57.476025+00', '2024-04-05 23:15:57.492245+00', '2024-04-05 23:15:57.476143+00', '1', '{"id": 19, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('47', 'completed', '1', '1', '2024-04-05 23:15:57.551238+00', '2024-04-05 23:15:57.547896+00', '2024-04-05 23:15:57.556822+00', '2024-04-05 23:15:57.548067+00', '1', '{"id": 23, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('42', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:57.491112+00', NULL, '2024-04-06 00:15:57.49039+00', '1', '{"id": 19, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', NULL, NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('50', 'completed', '1', '1', '2024-04-05 23:15:57.586235+00', '2024-04-05 23:15:57.584216+00', '2024-04-05 23:15:57.602858+00', '2024-04-05 23:15:57.584375+00', '1', '{"id": 26, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('51', 'completed', '1', '1', '2024-04-05 23:15:57.615362+00', '2024-04-05 23:15:57.613097+00', '2024-04-05 23:15:57.643576+00', '2024-04-05 23:15:57.613259+00', '1', '{"id": 27, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('43', 'completed', '1', '1', '2024-04-05 23:15:57.500867+00', '2024-04-05 23:15:57.499216+00', '2024-04-05 23:15:57.517134+00', '2024-04-05 23:15:57.49934+00', '1', '{"id": 20, "flow": 3533504741866669703, "name": "down", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('45', 'completed', '1', '1', '2024-04-05 23:15:57.517391+00', '2024-04-05 23:15:57.515559+00', '2024-04-05 23:15:57.522097+00', '2024-04-05 23:15:57.515688+00', '1', '{"id": 21, "flow": 3533504740400149993, "name": "suspended", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('48', 'completed', '1', '1', '2024-04-05 23:15:57.559985+00', '2024-04-05 23:15:57.558196+00', '2024-04-05 23:15:57.567269+00', '2024-04-05 23:15:57.558314+00', '1', '{"id": 24, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('46', 'completed', '1', '1', '2024-04-05 23:15:57.534607+00', '2024-04-05 23:15:57.530084+00', '2024-04-05 23:15:57.54504+00', '2024-04-05 23:15:57.5305+00', '1', '{"id": 22, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('59', 'running', '1', '1', '2024-04-05 23:15:58.592907+00', '2024-04-05 23:15:58.585901+00', NULL, '2024-04-05 23:15:58.586809+00', '1', '{"id": 1, "flow": 3533504740569973358, "name": "in.turn", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_plan', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('62', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:58.694811+00', NULL, '2024-04-06 00:15:58.694344+00', '1', '{"id": 15, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', NULL, NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('63', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:58.696798+00', NULL, '2024-04-06 00:15:58.696461+00', '1', '{"id": 16, "flow": 1274730274431197362, "name": "order", "tenant": "acme"}', NULL, NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('64', 'running', '1', '1', '2024-04-05 23:15:58.704439+00', '2024-04-05 23:15:58.697796+00', NULL, '2024-04-05 23:15:58.697889+00', '1', '{"id": 17, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('56', 'completed', '1', '1', '2024-04-05 23:15:58.561772+00', '2024-04-05 23:15:57.62581+00', '2024-04-05 23:15:58.574906+00', '2024-04-05 23:15:58.546738+00', '1', '{"id": 27, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('60', 'completed', '1', '1', '2024-04-05 23:15:58.611257+00', '2024-04-05 23:15:58.608175+00', '2024-04-05 23:15:58.625645+00', '2024-04-05 23:15:58.608906+00', '1', '{"id": 2, "flow": 3533504740569973358, "name": "in.turn", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_plan', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('66', 'completed', '1', '1', '2024-04-05 23:15:58.704439+00', '2024-04-05 23:15:58.70047+00', '2024-04-05 23:15:58.716785+00', '2024-04-05 23:15:58.700562+00', '1', '{"id": 19, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('84', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:58.892916+00', NULL, '2024-04-06 00:15:58.876705+00', '1', '{"id": 29, "flow": 3533504743490478258, "name": "order", "tenant": "default"}', NULL, NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('79', 'completed', '1', '1', '2024-04-05 23:15:58.774589+00', '2024-04-05 23:15:58.764911+00', '2024-04-05 23:15:58.845092+00', '2024-04-05 23:15:58.76507+00', '1', '{"id": 32, "flow": 3533504741342994610, "name": "in.line", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('71', 'completed', '1', '1', '2024-04-05 23:15:58.726064+00', '2024-04-05 23:15:58.716862+00', '2024-04-05 23:15:58.916795+00', '2024-04-05 23:15:58.716933+00', '1', '{"id": 24, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('72', 'completed', '1', '1', '2024-04-05 23:15:58.726064+00', '2024-04-05 23:15:58.717619+00', '2024-04-05 23:15:58.919956+00', '2024-04-05 23:15:58.717684+00', '1', '{"id": 25, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('69', 'completed', '1', '1', '2024-04-05 23:15:58.726064+00', '2024-04-05 23:15:58.712019+00', '2024-04-05 23:15:58.895627+00', '2024-04-05 23:15:58.712103+00', '1', '{"id": 22, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('65', 'completed', '1', '1', '2024-04-05 23:15:58.704439+00', '2024-04-05 23:15:58.699122+00', '2024-04-05 23:15:58.769239+00', '2024-04-05 23:15:58.699461+00', '1', '{"id": 18, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('68', 'completed', '1', '1', '2024-04-05 23:15:58.726064+00', '2024-04-05 23:15:58.705596+00', '2024-04-05 23:15:58.919356+00', '2024-04-05 23:15:58.705701+00', '1', '{"id": 21, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('67', 'completed', '1', '1', '2024-04-05 23:15:58.704439+00', '2024-04-05 23:15:58.70124+00', '2024-04-05 23:15:58.765905+00', '2024-04-05 23:15:58.701332+00', '1', '{"id": 20, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('70', 'completed', '1', '1', '2024-04-05 23:15:58.726064+00', '2024-04-05 23:15:58.714345+00', '2024-04-05 23:15:58.884798+00', '2024-04-05 23:15:58.714396+00', '1', '{"id": 23, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('57', 'running', '1', '1', '2024-04-05 23:15:58.572612+00', '2024-04-05 23:15:58.567546+00', NULL, '2024-04-05 23:15:58.568333+00', '1', '{"id": 28, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('58', 'running', '1', '1', '2024-04-05 23:15:58.580462+00', '2024-04-05 23:15:58.573206+00', NULL, '2024-04-05 23:15:58.573903+00', '1', '{"id": 29, "flow": 3533504741643407678, "name": "mending", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('82', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:58.881892+00', NULL, '2024-04-06 00:15:58.870821+00', '1', '{"id": 23, "flow": 3533504743490478258, "name": "order", "tenant": "default"}', NULL, NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('74', 'completed', '1', '1', '2024-04-05 23:15:58.726064+00', '2024-04-05 23:15:58.720849+00', '2024-04-05 23:15:58.901988+00', '2024-04-05 23:15:58.720921+00', '1', '{"id": 27, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('87', 'completed', '1', '1', '2024-04-05 23:15:58.952355+00', '2024-04-05 23:15:58.951487+00', '2024-04-05 23:15:58.962872+00', '2024-04-05 23:15:58.952074+00', '1', '{"id": 32, "flow": 3533504741342994610, "name": "in.line", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('86', 'completed', '1', '1', '2024-04-05 23:15:58.952355+00', '2024-04-05 23:15:58.945656+00', '2024-04-05 23:15:58.966893+00', '2024-04-05 23:15:58.946584+00', '1', '{"id": 18, "flow": 3533504743490478258, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('80', 'completed', '1', '1', '2024-04-05 23:15:58.841879+00', '2024-04-05 23:15:58.81696+00', '2024-04-05 23:15:58.861676+00', '2024-04-05 23:15:58.818693+00', '1', '{"id": 27, "flow": 3533504743490478258, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('81', 'completed', '1', '1', '2024-04-05 23:15:58.88652+00', '2024-04-05 23:15:58.868781+00', '2024-04-05 23:15:58.941621+00', '2024-04-05 23:15:58.86912+00', '1', '{"id": 30, "flow": 3533504743490478258, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('73', 'completed', '1', '1', '2024-04-05 23:15:58.726064+00', '2024-04-05 23:15:58.719436+00', '2024-04-05 23:15:58.915758+00', '2024-04-05 23:15:58.719519+00', '1', '{"id": 26, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('83', 'completed', '1', '1', '2024-04-05 23:15:58.903725+00', '2024-04-05 23:15:58.884254+00', '2024-04-05 23:15:58.951297+00', '2024-04-05 23:15:58.885529+00', '1', '{"id": 33, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('91', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:59.078766+00', NULL, '2024-04-06 00:15:59.078509+00', '1', '{"id": 4, "flow": 3533504740354668516, "name": "batch", "tenant": "default"}', NULL, NULL, 'towpath_plan', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('92', 'running', '1', '1', '2024-04-05 23:15:59.092618+00', '2024-04-05 23:15:59.081067+00', NULL, '2024-04-05 23:15:59.081344+00', '1', '{"id": 5, "flow": 3533504740354668516, "name": "batch", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_plan', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('97', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:59.168674+00', NULL, '2025-01-01 01:30:00.83609+00', '1', '{"id": 1}', NULL, NULL, 'towpath_schedule', '{}', 'maintenance', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('98', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:59.175039+00', NULL, '2024-04-06 00:15:59+00', '1', '{"id": 2}', NULL, NULL, 'towpath_schedule', '{}', 'maintenance', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('99', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:59.182656+00', NULL, '2124-03-12 23:15:59+00', '1', '{"id": 4}', NULL, NULL, 'towpath_schedule', '{}', 'maintenance', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('101', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:59.192085+00', NULL, '2024-04-06 00:15:59.187941+00', '1', '{"id": 1}', NULL, NULL, 'towpath_reconcile_tick', '{}', 'maintenance', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('88', 'completed', '1', '1', '2024-04-05 23:15:58.957145+00', '2024-04-05 23:15:58.953937+00', '2024-04-05 23:15:59.004674+00', '2024-04-05 23:15:58.954189+00', '1', '{"id": 21, "flow": 3533504743490478258, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('89', 'completed', '1', '1', '2024-04-05 23:15:58.98453+00', '2024-04-05 23:15:58.967804+00', '2024-04-05 23:15:59.01439+00', '2024-04-05 23:15:58.97799+00', '1', '{"id": 36, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('93', 'completed', '1', '1', '2024-04-05 23:15:59.107835+00', '2024-04-05 23:15:59.098439+00', '2024-04-05 23:15:59.117095+00', '2024-04-05 23:15:59.101319+00', '1', '{"id": 6, "flow": 3533504740354668516, "name": "batch", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_plan', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('108', 'completed', '1', '1', '2024-04-05 23:15:59.271583+00', '2024-04-05 23:15:59.264196+00', '2024-04-05 23:15:59.276888+00', '2024-04-05 23:15:59.266006+00', '1', '{"id": 36, "flow": 3533504743490478258, "name": "veteran", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('125', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:59.606053+00', NULL, '2024-04-06 00:15:59.604656+00', '1', '{"id": 45, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', NULL, NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('126', 'running', '1', '1', '2024-04-05 23:15:59.613469+00', '2024-04-05 23:15:59.609252+00', NULL, '2024-04-05 23:15:59.609359+00', '1', '{"id": 46, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('128', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:59.630305+00', NULL, '2024-04-06 00:15:59.628232+00', '1', '{"id": 47, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', NULL, NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('134', 'running', '1', '1', '2024-04-05 23:15:59.726718+00', '2024-04-05 23:15:59.719207+00', NULL, '2024-04-05 23:15:59.722383+00', '1', '{"id": 53, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('136', 'scheduled', '0', '1', NULL, '2024-04-05 23:15:59.731542+00', NULL, '2024-04-06 00:15:59.730899+00', '1', '{"id": 53, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', NULL, NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('127', 'completed', '1', '1', '2024-04-05 23:15:59.624951+00', '2024-04-05 23:15:59.619692+00', '2024-04-05 23:15:59.631352+00', '2024-04-05 23:15:59.619799+00', '1', '{"id": 47, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('130', 'completed', '1', '1', '2024-04-05 23:15:59.658156+00', '2024-04-05 23:15:59.65508+00', '2024-04-05 23:15:59.667399+00', '2024-04-05 23:15:59.655327+00', '1', '{"id": 49, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('133', 'completed', '1', '1', '2024-04-05 23:15:59.712559+00', '2024-04-05 23:15:59.709052+00', '2024-04-05 23:15:59.717788+00', '2024-04-05 23:15:59.709178+00', '1', '{"id": 52, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('138', 'running', '1', '1', '2024-04-05 23:15:59.764532+00', '2024-04-05 23:15:59.763029+00', NULL, '2024-04-05 23:15:59.763146+00', '1', '{"id": 56, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('139', 'running', '1', '1', '2024-04-05 23:15:59.782558+00', '2024-04-05 23:15:59.770306+00', NULL, '2024-04-05 23:15:59.773578+00', '1', '{"id": 57, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('140', 'running', '1', '1', '2024-04-05 23:15:59.81098+00', '2024-04-05 23:15:59.80949+00', NULL, '2024-04-05 23:15:59.809668+00', '1', '{"id": 58, "flow": 3533504741405186636, "name": "pay", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('141', 'available', '0', '1', NULL, '2024-04-05 23:15:59.816439+00', NULL, '2024-04-05 23:16:00.680554+00', '1', '{"id": 58, "flow": 3533504741405186636, "name": "pay", "tenant": "default"}', NULL, NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('94', 'completed', '1', '1', '2024-04-05 23:15:59.122122+00', '2024-04-05 23:15:59.119169+00', '2024-04-05 23:15:59.130154+00', '2024-04-05 23:15:59.12096+00', '1', '{"id": 7, "flow": 3533504740354668516, "name": "batch", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_plan', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('95', 'completed', '1', '1', '2024-04-05 23:15:59.141581+00', '2024-04-05 23:15:59.139859+00', '2024-04-05 23:15:59.157786+00', '2024-04-05 23:15:59.14012+00', '1', '{"id": 8, "flow": 3533504740354668516, "name": "batch", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_plan', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('96', 'discarded', '1', '1', '2024-04-05 23:15:59.15554+00', '2024-04-05 23:15:59.15405+00', '2024-04-05 23:15:59.161322+00', '2024-04-05 23:15:59.154334+00', '1', '{"id": 9, "flow": 3533504740354668516, "name": "batch", "tenant": "default"}', '{worker-1-zhay2rxj.2}', E'{"{\\"at\\": \\"2026-12-31T23:15:59.156522763Z\\", \\"error\\": \\"it was declined\\", \\"trace\\": \\"\\", \\"attempt\\": 1}"}', 'towpath_plan', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('100', 'completed', '1', '1', '2024-04-05 23:15:59.190883+00', '2024-04-05 23:15:59.186807+00', '2024-04-05 23:15:59.198906+00', '2024-04-05 23:15:59.187941+00', '1', '{"id": 1}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_reconcile_tick', '{}', 'maintenance', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('103', 'completed', '1', '1', '2024-04-05 23:15:59.215913+00', '2024-04-05 23:15:59.200464+00', '2024-04-05 23:15:59.228991+00', '2024-04-05 23:15:59.21179+00', '1', '{"id": 35, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('90', 'completed', '1', '1', '2024-04-05 23:15:59.014795+00', '2024-04-05 23:15:59.010769+00', '2024-04-05 23:15:59.040706+00', '2024-04-05 23:15:59.011098+00', '1', '{"id": 21, "flow": 3533504743490478258, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('102', 'completed', '1', '1', '2024-04-05 23:15:59.201499+00', '2024-04-05 23:15:59.189428+00', '2024-04-05 23:15:59.213882+00', '2024-04-05 23:15:59.197878+00', '1', '{"id": 34, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('105', 'completed', '1', '1', '2024-04-05 23:15:59.228934+00', '2024-04-05 23:15:59.22555+00', '2024-04-05 23:15:59.231441+00', '2024-04-05 23:15:59.226288+00', '1', '{"id": 36, "flow": 3533504741342994610, "name": "veteran", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('104', 'completed', '1', '1', '2024-04-05 23:15:59.228934+00', '2024-04-05 23:15:59.22391+00', '2024-04-05 23:15:59.302711+00', '2024-04-05 23:15:59.224269+00', '1', '{"id": 36, "flow": 3533504741342994610, "name": "veteran", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('113', 'completed', '1', '1', '2024-04-05 23:15:59.366965+00', '2024-04-05 23:15:59.365525+00', '2024-04-05 23:15:59.389409+00', '2024-04-05 23:15:59.365688+00', '1', '{"id": 36, "flow": 3533504743490478258, "name": "veteran", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('115', 'completed', '1', '1', '2024-04-05 23:15:59.421824+00', '2024-04-05 23:15:59.416618+00', '2024-04-05 23:15:59.442346+00', '2024-04-05 23:15:59.416716+00', '1', '{"id": 38, "flow": 3533504741342994610, "name": "unwinding", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('116', 'completed', '1', '1', '2024-04-05 23:15:59.442134+00', '2024-04-05 23:15:59.439101+00', '2024-04-05 23:15:59.450344+00', '2024-04-05 23:15:59.439431+00', '1', '{"id": 38, "flow": 3533504743490478258, "name": "unwinding", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('117', 'completed', '1', '1', '2024-04-05 23:15:59.449765+00', '2024-04-05 23:15:59.448733+00', '2024-04-05 23:15:59.473592+00', '2024-04-05 23:15:59.448919+00', '1', '{"id": 38, "flow": 3533504743490478258, "name": "unwinding", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('106', 'completed', '1', '1', '2024-04-05 23:15:59.232433+00', '2024-04-05 23:15:59.229112+00', '2024-04-05 23:15:59.237496+00', '2024-04-05 23:15:59.229294+00', '1', '{"id": 36, "flow": 3533504741342994610, "name": "veteran", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('109', 'completed', '1', '1', '2024-04-05 23:15:59.288495+00', '2024-04-05 23:15:59.285821+00', '2024-04-05 23:15:59.29457+00', '2024-04-05 23:15:59.287291+00', '1', '{"id": 37, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('110', 'completed', '1', '1', '2024-04-05 23:15:59.302452+00', '2024-04-05 23:15:59.298017+00', '2024-04-05 23:15:59.320033+00', '2024-04-05 23:15:59.298778+00', '1', '{"id": 37, "flow": 3533504741342994610, "name": "order", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('111', 'completed', '1', '1', '2024-04-05 23:15:59.328147+00', '2024-04-05 23:15:59.318587+00', '2024-04-05 23:15:59.358718+00', '2024-04-05 23:15:59.319392+00', '1', '{"id": 36, "flow": 3533504743490478258, "name": "veteran", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('112', 'completed', '1', '1', '2024-04-05 23:15:59.356024+00', '2024-04-05 23:15:59.353332+00', '2024-04-05 23:15:59.370333+00', '2024-04-05 23:15:59.354501+00', '1', '{"id": 10, "flow": 3533504740354668516, "name": "batch", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_plan', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('114', 'completed', '1', '1', '2024-04-05 23:15:59.407381+00', '2024-04-05 23:15:59.405612+00', '2024-04-05 23:15:59.413622+00', '2024-04-05 23:15:59.405937+00', '1', '{"id": 36, "flow": 3533504743490478258, "name": "veteran", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('118', 'completed', '1', '1', '2024-04-05 23:15:59.477205+00', '2024-04-05 23:15:59.466957+00', '2024-04-05 23:15:59.513037+00', '2024-04-05 23:15:59.471377+00', '1', '{"id": 38, "flow": 3533504743490478258, "name": "unwinding", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('143', 'running', '1', '1', '2024-04-05 23:15:59.864232+00', '2024-04-05 23:15:59.860252+00', NULL, '2024-04-05 23:15:59.85884+00', '1', '{"id": 59, "flow": 3533504741405186636, "name": "pay", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('121', 'running', '1', '1', '2024-04-05 23:15:59.542053+00', '2024-04-05 23:15:59.53646+00', NULL, '2024-04-05 23:15:59.536836+00', '1', '{"id": 41, "flow": 3533504741631088763, "name": "safe.for.ever", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('119', 'completed', '1', '1', '2024-04-05 23:15:59.507948+00', '2024-04-05 23:15:59.490562+00', '2024-04-05 23:15:59.521079+00', '2024-04-05 23:15:59.502729+00', '1', '{"id": 40, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('122', 'running', '1', '1', '2024-04-05 23:15:59.542053+00', '2024-04-05 23:15:59.541138+00', NULL, '2024-04-05 23:15:59.54159+00', '1', '{"id": 42, "flow": 3533504740533776949, "name": "safe.for.an.hour", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('124', 'discarded', '1', '1', '2024-04-05 23:15:59.579726+00', '2024-04-05 23:15:59.57674+00', '2024-04-05 23:15:59.58639+00', '2024-04-05 23:15:59.576826+00', '1', '{"id": 44, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', E'{"{\\"at\\": \\"2026-12-31T23:15:59.580450982Z\\", \\"error\\": \\"it was declined\\", \\"trace\\": \\"\\", \\"attempt\\": 1}"}', 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('129', 'completed', '1', '1', '2024-04-05 23:15:59.636179+00', '2024-04-05 23:15:59.634858+00', '2024-04-05 23:15:59.647446+00', '2024-04-05 23:15:59.634947+00', '1', '{"id": 48, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('120', 'completed', '1', '1', '2024-04-05 23:15:59.522354+00', '2024-04-05 23:15:59.519737+00', '2024-04-05 23:15:59.531083+00', '2024-04-05 23:15:59.520064+00', '1', '{"id": 38, "flow": 3533504743490478258, "name": "unwinding", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('123', 'completed', '1', '1', '2024-04-05 23:15:59.557506+00', '2024-04-05 23:15:59.544502+00', '2024-04-05 23:15:59.564801+00', '2024-04-05 23:15:59.544581+00', '1', '{"id": 43, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('131', 'discarded', '1', '1', '2024-04-05 23:15:59.676809+00', '2024-04-05 23:15:59.674497+00', '2024-04-05 23:15:59.687144+00', '2024-04-05 23:15:59.674589+00', '1', '{"id": 50, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', E'{"{\\"at\\": \\"2026-12-31T23:15:59.677657414Z\\", \\"error\\": \\"it was declined\\", \\"trace\\": \\"\\", \\"attempt\\": 1}"}', 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('137', 'running', '1', '1', '2024-04-05 23:15:59.756607+00', '2024-04-05 23:15:59.749563+00', NULL, '2024-04-05 23:15:59.753094+00', '1', '{"id": 55, "flow": 3533504741038899746, "name": "call", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('142', 'running', '1', '1', '2024-04-05 23:15:59.82836+00', '2024-04-05 23:15:59.826809+00', NULL, '2024-04-05 23:15:59.826938+00', '1', '{"id": 59, "flow": 3533504741405186636, "name": "pay", "tenant": "default"}', '{worker-1-zhay2rxj.2}', NULL, 'towpath_effect', '{}', 'effects', '{}', NULL, NULL);
INSERT INTO towpath.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) OVERRIDING SYSTEM VALUE VALUES ('144', 'available', '0', '1', NULL, '2024-04-05 23:15:59.876458+00', NULL, '2024-04-05 23:15:59.879408+00', '1', '{"id": 30, "flow": 3533504743490478258, "name": "order", "tenant": "default"}', NULL, NULL, 'towpath_run', '{}', 'workflows', '{}', NULL, NULL);
INSERT INTO towpath.river_leader (elected_at, expires_at, leader_id, name) OVERRIDING SYSTEM VALUE VALUES ('2024-04-05 23:15:54.695643+00', '2024-04-05 23:16:14.703215+00', 'worker-1-zhay2rxj.2', 'default');
INSERT INTO towpath.river_queue (name, created_at, metadata, paused_at, updated_at) OVERRIDING SYSTEM VALUE VALUES ('workflows', '2024-04-05 23:15:54.696901+00', '{}', NULL, '2024-04-05 23:15:54.696901+00');
INSERT INTO towpath.river_queue (name, created_at, metadata, paused_at, updated_at) OVERRIDING SYSTEM VALUE VALUES ('effects', '2024-04-05 23:15:54.702401+00', '{}', NULL, '2024-04-05 23:15:54.702401+00');
INSERT INTO towpath.river_queue (name, created_at, metadata, paused_at, updated_at) OVERRIDING SYSTEM VALUE VALUES ('maintenance', '2024-04-05 23:15:54.705065+00', '{}', NULL, '2024-04-05 23:15:54.705065+00');
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('4', 'default', 'labelled', 'entity', 'completed', 'workflows', '1', '"labelled"', E'\\x7a8895d90241853f25538c297c64f7bd56e81e9cac02e9afe1c7aaf96a783189', NULL, '"charge of labelled done"', NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758955759787', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.714962+00', '2024-04-05 23:15:55.714962+00', '2024-04-05 23:15:55.759787+00', NULL, '2024-04-05 23:15:55.80325+00', NULL, '0', 'false', NULL, '{"stage": "charged", "customer": "labelled"}', NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('1', 'default', 'ticket open', 'entity', 'waiting', 'workflows', '1', '"ticket open"', E'\\xd5240bbe2589426fb3dfe4b3a26485bde3502ac65fd82cba3f8c11d318258db3', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758955743660', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.701079+00', '2024-04-05 23:15:55.701079+00', '2024-04-05 23:15:55.743703+00', NULL, NULL, NULL, '0', 'false', NULL, '{"customer": "ticket open"}', NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('3', 'default', 'ticket timed out', 'entity', 'waiting', 'workflows', '1', '"ticket timed out"', E'\\x9b56079f3dd65c836f43eab78e95397b89ee3ac5cc45e86b8961b9bfc7c993cc', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758955759754', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.713689+00', '2024-04-05 23:15:55.713689+00', '2024-04-05 23:15:55.759755+00', NULL, NULL, NULL, '0', 'false', NULL, '{"customer": "ticket timed out"}', NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('2', 'default', 'ticket answered', 'entity', 'waiting', 'workflows', '1', '"ticket answered"', E'\\x1ec7d5018a020bf51c8d86524b1fa839e7fdc923854a74b6aa056411401812ff', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758955846419', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.710788+00', '2024-04-05 23:15:55.710788+00', '2024-04-05 23:15:55.759537+00', NULL, NULL, NULL, '5', 'false', NULL, '{"customer": "ticket answered"}', NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('5', 'default', 'erased', 'entity', 'completed', 'workflows', '1', 'null', E'\\x973f68194ff020b8f0fcbed1e27e6390a8496b6ba6a88e9c1b395bb39b55f449', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758955759809', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.71601+00', '2024-04-05 23:15:55.71601+00', '2024-04-05 23:15:55.759809+00', NULL, '2024-04-05 23:15:55.80325+00', NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.881411+00');
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('6', 'default', 'reused~6', 'entity', 'completed', 'workflows', '1', '"reused"', E'\\x6a7675dd52d1bc62f0d1ab9e0b51ee25dffe94a1f449edfa96195a4a72fdd299', NULL, '"charge of reused done"', NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758955759828', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.718166+00', '2024-04-05 23:15:55.718166+00', '2024-04-05 23:15:55.759828+00', NULL, '2024-04-05 23:15:55.801511+00', NULL, '0', 'false', NULL, '{"customer": "reused"}', NULL, NULL, 'reused', NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('7', 'default', 'reused', 'entity', 'completed', 'workflows', '1', '"reused again"', E'\\x906b9f386bf4aee461e0809556b0fc2950b4f6e98bd619961182a8e21082c234', NULL, '"charge of reused again done"', NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758955892120', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.887151+00', '2024-04-05 23:15:55.887151+00', '2024-04-05 23:15:55.892124+00', NULL, '2024-04-05 23:15:55.899713+00', NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('8', 'default', 'set aside', 'entity', 'waiting', 'workflows', '1', '"set aside"', E'\\x146667ae422d6ace64531d6a3cec4e1136dd655ae54e2aa093bbfcd5212756b2', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758955917044', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.906125+00', '2024-04-05 23:15:55.906125+00', '2024-04-05 23:15:55.917048+00', NULL, NULL, NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('12', 'default', 'chat', 'chat', 'waiting', 'workflows', '1', '""', E'\\x12ae32cb1ec02d01eda3581b127c1fee3b0dc53572ed6baf239721a03d82e126', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758957221598', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:57.084574+00', '2024-04-05 23:15:57.084574+00', '2024-04-05 23:15:57.093406+00', NULL, NULL, NULL, '23', 'false', NULL, NULL, 'true', NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('10', 'default', 'succeeded', 'entity', 'waiting', 'workflows', '1', '"one edit"', E'\\x0ef59a6dff2bc02dd8bcc916e057fad81a088166f643da9125277103b9521819', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758955946610', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.936566+00', '2024-04-05 23:15:55.936566+00', '2024-04-05 23:15:55.946614+00', NULL, NULL, NULL, '7', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('9', 'default', 'collecting', 'entity', 'waiting', 'workflows', '1', '"collecting"', E'\\xf815b0a15cae7e0b4b66a71966a8e077b1f680cbf9898855191200b684391f96', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758955941551', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:55.926929+00', '2024-04-05 23:15:55.926929+00', '2024-04-05 23:15:55.941555+00', NULL, NULL, NULL, '8', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('19', 'default', 'completed', 'order', 'completed', 'workflows', '1', '"completed"', E'\\x7093fda846e50b267da144f7b3683ee1dd8838506939f6052b7370dd01fa2ad0', NULL, '"step completed done"', NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958706286', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.700562+00', '2024-04-05 23:15:58.700562+00', '2024-04-05 23:15:58.706286+00', NULL, '2024-04-05 23:15:58.716282+00', NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('13', 'default', 'another chat', 'chat', 'waiting', 'workflows', '1', '""', E'\\x12ae32cb1ec02d01eda3581b127c1fee3b0dc53572ed6baf239721a03d82e126', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758957324441', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:57.258555+00', '2024-04-05 23:15:57.258555+00', '2024-04-05 23:15:57.264861+00', NULL, NULL, NULL, '23', 'false', NULL, NULL, 'true', NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('14', 'default', 'fork', 'chat', 'waiting', 'workflows', '1', '""', E'\\x12ae32cb1ec02d01eda3581b127c1fee3b0dc53572ed6baf239721a03d82e126', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758957378528', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:57.371036+00', '2024-04-05 23:15:57.084574+00', '2024-04-05 23:15:57.378531+00', NULL, NULL, NULL, '23', 'false', NULL, NULL, NULL, 'chat', NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('15', 'default', 'pending', 'order', 'pending', 'workflows', '1', '"pending"', E'\\x12adac54ac6f7140109391b670b3cbcd51f083d8f5ee62ce26857c794ed67d36', '{"team":"shop"}', NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '0', NULL, '{}', '0', '62', '2024-04-06 00:15:58.694344+00', '0', '0', NULL, NULL, 'unasked', NULL, NULL, '2024-04-05 23:15:58.694925+00', '2024-04-06 00:15:58.694344+00', NULL, NULL, NULL, NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('16', 'acme', 'pending', 'order', 'pending', 'workflows', '1', '"of acme"', E'\\x240bf40b46a7f182ffca6a79c67f0364ca3b115b5313555b37b7e3ff2837c821', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '0', NULL, '{}', '0', '63', '2024-04-06 00:15:58.696461+00', '0', '0', NULL, NULL, 'unasked', NULL, NULL, '2024-04-05 23:15:58.696892+00', '2024-04-06 00:15:58.696461+00', NULL, NULL, NULL, NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('20', 'default', 'failed', 'order', 'failed', 'workflows', '1', '"failed"', E'\\x33d04bd775e7b6c6436742508b41fa693a15bd2c902fcd994253392abd717740', NULL, NULL, '{"code":"declined","message":"it was declined"}', NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958706101', NULL, '{}', '0', NULL, NULL, '0', '0', '{4}', NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.701332+00', '2024-04-05 23:15:58.701332+00', '2024-04-05 23:15:58.706104+00', NULL, '2024-04-05 23:15:58.760758+00', NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('31', 'default', 'first in line', 'in.line', 'waiting', 'workflows', '1', '"first in line"', E'\\x2df82fe45ef43b3766dd82c20298c14d74f7dad8178163a150d63cdce426ca5a', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958824019', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, '10', 'taken', NULL, NULL, '2024-04-05 23:15:58.746742+00', '2024-04-05 23:15:58.746742+00', '2024-04-05 23:15:58.824022+00', NULL, NULL, NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('26', 'default', 'parent', 'order', 'waiting', 'workflows', '1', '"parent"', E'\\xe31e1f443ba5da4f95255ccebb05e60d51a158d36f5400090fd6c43c9eb42062', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958787000', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.719519+00', '2024-04-05 23:15:58.719519+00', '2024-04-05 23:15:58.787+00', NULL, NULL, NULL, '2', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('29', 'default', 'map', 'order', 'waiting', 'workflows', '1', '"map"', E'\\x33dffa18ca3f56970d9625f0fdb3ab997a1aa5f36539fbb93c76059c850717bb', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958787054', NULL, '{}', '0', '84', '2024-04-06 00:15:58.876705+00', '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.736092+00', '2024-04-05 23:15:58.736092+00', '2024-04-05 23:15:58.787054+00', NULL, NULL, NULL, '16', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('27', 'default', 'effect', 'order', 'waiting', 'workflows', '1', '"effect"', E'\\x9a5e13f69efc348b5cb6292b127326a7726463d80b3e19e4395bfba72db2e4a1', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958744446', NULL, '{}', '1', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.720921+00', '2024-04-05 23:15:58.720921+00', '2024-04-05 23:15:58.744482+00', NULL, NULL, NULL, '2', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('28', 'default', 'plan', 'order', 'waiting', 'workflows', '1', '"plan"', E'\\xdbf9868785714c2519824d5a01bea297a3ef16fa141bec86a4caff8320cdbc4c', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958787038', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.727647+00', '2024-04-05 23:15:58.727647+00', '2024-04-05 23:15:58.787039+00', NULL, NULL, NULL, '2', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('30', 'default', 'continued', 'order', 'waiting', 'workflows', '1', '"tick"', E'\\x8c1deb55536a9bfdc4a6d3858711bd71c471d1945f58c8321682eeda3c3ad4b1', NULL, NULL, NULL, NULL, '2', '3', NULL, NULL, 'false', 'false', '1798758958890721', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.741696+00', '2024-04-05 23:15:58.741696+00', '2024-04-05 23:15:58.787066+00', '2024-04-05 23:15:58.86912+00', NULL, NULL, '2', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('18', 'default', 'blocked', 'order', 'blocked', 'workflows', '1', '"blocked"', E'\\x7b92de7d08814ff2863dbd0239cdcb3cd107364ebf588b5d95693527f066f106', NULL, NULL, E'{"code":"blocked","message":"signal \\"shipped\\" cannot be read: it does not decode as int: json: cannot unmarshal string into Go value of type int. Nothing is lost: change the type so that it decodes, or drop a bad value with `towpath runs discard`, then retry the run","details":{"unreadable":6}}', NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958960220', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.699461+00', '2024-04-05 23:15:58.699461+00', '2024-04-05 23:15:58.706265+00', NULL, NULL, NULL, '2', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('17', 'default', 'running', 'order', 'running', 'workflows', '1', '"running"', E'\\x79d116a0c160c52732ff18be65ce4681d3bdf027cafd522cd1e076e816304379', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958706300', 'worker-1-zhay2rxj.2', '{}', '0', '64', NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.697889+00', '2024-04-05 23:15:58.697889+00', '2024-04-05 23:15:58.706301+00', NULL, NULL, NULL, '0', 'false', '{"epoch":1798758958706300,"steps":[{"name":"step","attempt":1,"since":"2024-04-05T23:15:58.736027274Z","after_seq":3}]}', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('32', 'default', 'second in line', 'in.line', 'pending', 'workflows', '1', '"second in line"', E'\\x4b5f25a77ed74e9aa6b42c960a0d3622bfded05131ebcbfd3ad69b21743fe5c9', NULL, NULL, NULL, 'waiting for its turn under the limit of "in.line"', '1', '0', NULL, NULL, 'false', 'false', '0', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, '10', 'waiting', NULL, NULL, '2024-04-05 23:15:58.76507+00', '2024-04-05 23:15:58.76507+00', NULL, NULL, NULL, NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('23', 'default', 'asleep', 'order', 'waiting', 'workflows', '1', '"asleep"', E'\\x48f6ce3b093b9b0b2e13008004553abfc66b226e7ed3dce40cb731a0dd673318', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958787024', NULL, '{}', '0', '82', '2024-04-06 00:15:58.870821+00', '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.714396+00', '2024-04-05 23:15:58.714396+00', '2024-04-05 23:15:58.787024+00', NULL, NULL, NULL, '2', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('24', 'default', 'signal', 'order', 'waiting', 'workflows', '1', '"signal"', E'\\x66e1120ceeb7dc7ab97c25c8680bd3f3482ee8628959acbb6cf65e6917d6756a', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958744722', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.716933+00', '2024-04-05 23:15:58.716933+00', '2024-04-05 23:15:58.744722+00', NULL, NULL, NULL, '23', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('25', 'default', 'event', 'order', 'waiting', 'workflows', '1', '"event"', E'\\x8f6e29cfb2f0df76f9f90f221edf3a7b4cfc6ba2e409bb0a78a2c031afd78580', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958786762', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.717684+00', '2024-04-05 23:15:58.717684+00', '2024-04-05 23:15:58.786791+00', NULL, NULL, NULL, '46', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('33', 'default', 'child', 'order', 'waiting', 'workflows', '1', '"tick"', E'\\xac3fe12f2763ff95bc66dbeddab82ad5e0860bb1ca29a74597365a8a18086f1c', NULL, NULL, NULL, NULL, '1', '0', '26', NULL, 'false', 'false', '1798758958906221', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.885529+00', '2024-04-05 23:15:58.885529+00', '2024-04-05 23:15:58.906225+00', NULL, NULL, NULL, '2', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('22', 'default', 'terminated', 'order', 'terminated', 'workflows', '1', '"terminated"', E'\\x1855e0f8a4e6f2ace4006c9a48625df5cce6c3c810b31b36399073d219f28b0a', NULL, NULL, '{"code":"terminated","message":"the run was terminated"}', NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758958744738', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.712103+00', '2024-04-05 23:15:58.712103+00', '2024-04-05 23:15:58.744737+00', NULL, '2024-04-05 23:15:58.95634+00', NULL, '27', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('21', 'default', 'cancelled', 'order', 'cancelled', 'workflows', '1', '"cancelled"', E'\\x06234c1cf33df85364aedb5de2e65dc2fcb144ff65a249457c5f140fde7ee1d4', NULL, NULL, '{"code":"cancelled","message":"the run was cancelled"}', NULL, '1', '0', NULL, NULL, 'false', 'true', '1798758959019453', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:58.705701+00', '2024-04-05 23:15:58.705701+00', '2024-04-05 23:15:58.744697+00', NULL, '2024-04-05 23:15:59.037914+00', NULL, '26', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('34', 'default', 'ended@2024-04-05T23:15:59.190275Z', 'order', 'waiting', 'workflows', '1', '"tick"', E'\\xac3fe12f2763ff95bc66dbeddab82ad5e0860bb1ca29a74597365a8a18086f1c', NULL, NULL, NULL, NULL, '1', '0', NULL, 'ended', 'false', 'false', '1798758959202966', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.197878+00', '2024-04-05 23:15:59.190275+00', '2024-04-05 23:15:59.202968+00', NULL, NULL, NULL, '2', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('35', 'default', 'behind@2024-04-05T23:15:59.201871Z', 'order', 'waiting', 'workflows', '1', '"tick"', E'\\xac3fe12f2763ff95bc66dbeddab82ad5e0860bb1ca29a74597365a8a18086f1c', NULL, NULL, NULL, NULL, '1', '0', NULL, 'behind', 'false', 'false', '1798758959217446', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.21179+00', '2024-04-05 23:15:59.201871+00', '2024-04-05 23:15:59.217448+00', NULL, NULL, NULL, '2', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('37', 'default', 'veteran/child-6a2a9db9b39d7705', 'order', 'completed', 'workflows', '1', '"of a child"', E'\\x04f558d2cb845baaca3223958727563132bda67c0291cdcabede70ba47fc729f', NULL, '"step of a child done"', NULL, NULL, '1', '0', '36', NULL, 'false', 'false', '1798758959304538', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.298778+00', '2024-04-05 23:15:59.298778+00', '2024-04-05 23:15:59.304541+00', NULL, '2024-04-05 23:15:59.319272+00', NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('36', 'default', 'veteran', 'veteran', 'waiting', 'workflows', '1', '0', E'\\x5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'false', '1798758959408989', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.224269+00', '2024-04-05 23:15:59.224269+00', '2024-04-05 23:15:59.231099+00', NULL, NULL, NULL, '36', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, headers, output, error, note, generation, journal_from, parent_pk, schedule_id, detached, cancelled, epoch, owner, woken, woken_seen, job_id, due_at, crashes, crash_seq, reopen, line_pk, turn, timeout, deadline, created_at, scheduled_at, started_at, continued_at, finished_at, sealed, largest_result, seeded_by_time, steps_under_way, labels, watched, forked_from, first_id, erased_at) OVERRIDING SYSTEM VALUE VALUES ('38', 'default', 'unwinding', 'unwinding', 'waiting', 'workflows', '1', '0', E'\\x5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9', NULL, NULL, NULL, NULL, '1', '0', NULL, NULL, 'false', 'true', '1798758959523899', NULL, '{}', '0', NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, '2024-04-05 23:15:59.416716+00', '2024-04-05 23:15:59.416716+00', '2024-04-05 23:15:59.425552+00', NULL, NULL, NULL, '0', 'false', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('1', 'token', '"FI5ATISSQTNVORJOI4XIZAKPUW"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('2', 'token', '"5MAW7UENMFLSL5DQ7W4GXX337Q"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('3', 'token', '"7U72Q2FPL4EFMLUYB5KIEDEHEV"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('19', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('18', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('20', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('17', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('27', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('22', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('24', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('23', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('26', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('29', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('25', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('21', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('28', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('30', 'stage', '"begun"', '2', '"begun"');
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('33', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('34', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('35', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.run_state (run_pk, name, value, generation, carried) OVERRIDING SYSTEM VALUE VALUES ('37', 'stage', '"begun"', '1', NULL);
INSERT INTO towpath.schedule (pk, tenant, id, workflow, input, digest, run_queue, run_priority, run_headers, run_timeout, cron, every, zone, starts_at, ends_at, jitter, overlap, catch_up, catch_up_window, paused, next_tick, last_run_pk, last_run_id, queue, priority, job_id, due_at) OVERRIDING SYSTEM VALUE VALUES ('1', 'default', 'active', 'order', '"tick"', E'\\xac3fe12f2763ff95bc66dbeddab82ad5e0860bb1ca29a74597365a8a18086f1c', 'workflows', '1', NULL, '00:00:00', '30 2 1 1 *', '00:00:00', 'Europe/Paris', NULL, NULL, '00:00:01', 'skip', 'latest', '00:00:00', 'false', '2025-01-01 01:30:00+00', NULL, '', 'maintenance', '1', '97', '2025-01-01 01:30:00.83609+00');
INSERT INTO towpath.schedule (pk, tenant, id, workflow, input, digest, run_queue, run_priority, run_headers, run_timeout, cron, every, zone, starts_at, ends_at, jitter, overlap, catch_up, catch_up_window, paused, next_tick, last_run_pk, last_run_id, queue, priority, job_id, due_at) OVERRIDING SYSTEM VALUE VALUES ('2', 'default', 'paused', 'order', '"tick"', E'\\xac3fe12f2763ff95bc66dbeddab82ad5e0860bb1ca29a74597365a8a18086f1c', 'workflows', '1', NULL, '00:00:00', '', '01:00:00', 'UTC', '2024-04-06 00:15:59+00', NULL, '00:00:00', 'skip', 'latest', '00:00:00', 'true', '2024-04-06 00:15:59+00', NULL, '', 'maintenance', '1', '98', '2024-04-06 00:15:59+00');
INSERT INTO towpath.schedule (pk, tenant, id, workflow, input, digest, run_queue, run_priority, run_headers, run_timeout, cron, every, zone, starts_at, ends_at, jitter, overlap, catch_up, catch_up_window, paused, next_tick, last_run_pk, last_run_id, queue, priority, job_id, due_at) OVERRIDING SYSTEM VALUE VALUES ('3', 'default', 'ended', 'order', '"tick"', E'\\xac3fe12f2763ff95bc66dbeddab82ad5e0860bb1ca29a74597365a8a18086f1c', 'workflows', '1', NULL, '00:00:00', '', '01:00:00', 'UTC', NULL, '2024-04-05 23:15:59+00', '00:00:00', 'skip', 'latest', '00:00:00', 'false', NULL, '34', 'ended@2024-04-05T23:15:59.190275Z', 'maintenance', '1', NULL, NULL);
INSERT INTO towpath.schedule (pk, tenant, id, workflow, input, digest, run_queue, run_priority, run_headers, run_timeout, cron, every, zone, starts_at, ends_at, jitter, overlap, catch_up, catch_up_window, paused, next_tick, last_run_pk, last_run_id, queue, priority, job_id, due_at) OVERRIDING SYSTEM VALUE VALUES ('4', 'default', 'behind', 'order', '"tick"', E'\\xac3fe12f2763ff95bc66dbeddab82ad5e0860bb1ca29a74597365a8a18086f1c', 'workflows', '1', NULL, '00:00:00', '', '876000:00:00', 'UTC', '2124-03-12 23:15:59+00', NULL, '00:00:00', 'keep_all', 'latest', '00:00:00', 'false', '2124-03-12 23:15:59+00', '35', 'behind@2024-04-05T23:15:59.201871Z', 'maintenance', '1', '99', '2124-03-12 23:15:59+00');
INSERT INTO towpath.schedule_action (pk, tenant, schedule_id, action, detail, actor, reason, recorded_at) OVERRIDING SYSTEM VALUE VALUES ('1', 'default', 'active', 'set', '', '', '', '2024-04-05 23:15:59.171718+00');
INSERT INTO towpath.schedule_action (pk, tenant, schedule_id, action, detail, actor, reason, recorded_at) OVERRIDING SYSTEM VALUE VALUES ('2', 'default', 'paused', 'set', '', '', '', '2024-04-05 23:15:59.176527+00');
INSERT INTO towpath.schedule_action (pk, tenant, schedule_id, action, detail, actor, reason, recorded_at) OVERRIDING SYSTEM VALUE VALUES ('3', 'default', 'ended', 'set', '', '', '', '2024-04-05 23:15:59.181707+00');
INSERT INTO towpath.schedule_action (pk, tenant, schedule_id, action, detail, actor, reason, recorded_at) OVERRIDING SYSTEM VALUE VALUES ('4', 'default', 'behind', 'set', '', '', '', '2024-04-05 23:15:59.184009+00');
INSERT INTO towpath.schedule_action (pk, tenant, schedule_id, action, detail, actor, reason, recorded_at) OVERRIDING SYSTEM VALUE VALUES ('5', 'default', 'paused', 'pause', '', '', '', '2024-04-05 23:15:59.186286+00');
INSERT INTO towpath.schedule_action (pk, tenant, schedule_id, action, detail, actor, reason, recorded_at) OVERRIDING SYSTEM VALUE VALUES ('6', 'default', 'ended', 'trigger', 'ended@2024-04-05T23:15:59.190275Z', '', '', '2024-04-05 23:15:59.193122+00');
INSERT INTO towpath.schedule_action (pk, tenant, schedule_id, action, detail, actor, reason, recorded_at) OVERRIDING SYSTEM VALUE VALUES ('7', 'default', 'behind', 'trigger', 'behind@2024-04-05T23:15:59.201871Z', '', '', '2024-04-05 23:15:59.209635+00');
INSERT INTO towpath.schedule_action (pk, tenant, schedule_id, action, detail, actor, reason, recorded_at) OVERRIDING SYSTEM VALUE VALUES ('8', 'default', 'behind', 'trigger', 'behind@2024-04-05T23:15:59.216243Z', '', '', '2024-04-05 23:15:59.221078+00');
INSERT INTO towpath.schedule_waiting (schedule_pk, tick, backlog, held) OVERRIDING SYSTEM VALUE VALUES ('4', '2024-04-05 23:15:59.216243+00', 'false', 'false');
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('1', '8', 'signal', 'weighed', '', NULL, '"heavy"', NULL, NULL, '2024-04-05 23:15:55.911096+00', '2024-04-05 23:15:55.922491+00', 'true', NULL, 'it does not decode as int: json: cannot unmarshal string into Go value of type int', NULL, NULL);
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('5', '10', 'signal', 'edited', '', NULL, '"second"', NULL, NULL, '2024-04-05 23:15:55.951322+00', NULL, 'false', NULL, NULL, E'{"workflow":"entity","queue":"workflows","priority":1,"input":"\\"one edit\\"","digest":"0ef59a6dff2bc02dd8bcc916e057fad81a088166f643da9125277103b9521819","timeout":0}', 'default	succeeded');
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('2', '9', 'signal', 'edited', '', 'first', '"first"', NULL, NULL, '2024-04-05 23:15:55.926929+00', '2024-04-05 23:15:55.953098+00', 'false', NULL, NULL, E'{"workflow":"entity","queue":"workflows","priority":1,"input":"\\"collecting\\"","digest":"f815b0a15cae7e0b4b66a71966a8e077b1f680cbf9898855191200b684391f96","timeout":0}', 'default	collecting');
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('3', '10', 'signal', 'edited', '', NULL, '"first"', NULL, NULL, '2024-04-05 23:15:55.936566+00', '2024-04-05 23:15:55.981162+00', 'false', NULL, NULL, E'{"workflow":"entity","queue":"workflows","priority":1,"input":"\\"one edit\\"","digest":"0ef59a6dff2bc02dd8bcc916e057fad81a088166f643da9125277103b9521819","timeout":0}', 'default	succeeded');
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('4', '9', 'signal', 'edited', '', 'second', '"second"', NULL, NULL, '2024-04-05 23:15:55.943518+00', '2024-04-05 23:15:55.982001+00', 'false', NULL, NULL, E'{"workflow":"entity","queue":"workflows","priority":1,"input":"\\"collecting\\"","digest":"f815b0a15cae7e0b4b66a71966a8e077b1f680cbf9898855191200b684391f96","timeout":0}', 'default	collecting');
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('6', '18', 'signal', 'shipped', '', NULL, '"not a number"', NULL, NULL, '2024-04-05 23:15:58.946461+00', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('7', '32', 'signal', 'shipped', '', NULL, '"sent early"', NULL, NULL, '2024-04-05 23:15:58.952029+00', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('8', '36', 'signal', 'shipped', 'early', 'once', '"early"', NULL, NULL, '2024-04-05 23:15:59.226228+00', '2024-04-05 23:15:59.248448+00', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('9', '36', 'update', 'asked', '', 'once', '"question"', '"answer"', NULL, '2024-04-05 23:15:59.229249+00', '2024-04-05 23:15:59.25235+00', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('10', '36', 'signal', 'shipped', 'own', NULL, '"sent"', NULL, NULL, '2024-04-05 23:15:59.265956+00', '2024-04-05 23:15:59.275136+00', NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('11', '36', 'signal', 'shipped', 'late', NULL, '"late"', NULL, NULL, '2024-04-05 23:15:59.405886+00', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, reply, reply_error, sent_at, consumed_at, untyped, shape_hash, set_aside, starts, addressee) OVERRIDING SYSTEM VALUE VALUES ('12', '30', 'signal', 'shipped', '', NULL, '"shipped"', NULL, NULL, '2024-04-05 23:15:59.879226+00', NULL, 'true', NULL, NULL, NULL, NULL);
INSERT INTO towpath.stream (run_pk, name, length, bytes) OVERRIDING SYSTEM VALUE VALUES ('12', 'tokens', '4', '29');
INSERT INTO towpath.stream (run_pk, name, length, bytes) OVERRIDING SYSTEM VALUE VALUES ('13', 'tokens', '4', '29');
INSERT INTO towpath.stream (run_pk, name, length, bytes) OVERRIDING SYSTEM VALUE VALUES ('14', 'tokens', '3', '22');
INSERT INTO towpath.stream_writer (token, run_pk, name, step, attempt, kind, ref, item, written, whole) OVERRIDING SYSTEM VALUE VALUES ('435888084538982871', '12', 'tokens', 'ask#2', '1', 'effect', '10', '0', '1', 'false');
INSERT INTO towpath.stream_writer (token, run_pk, name, step, attempt, kind, ref, item, written, whole) OVERRIDING SYSTEM VALUE VALUES ('4478710670011914374', '13', 'tokens', 'ask#2', '1', 'effect', '14', '0', '1', 'false');
INSERT INTO towpath.used_run_id (hash, uses) OVERRIDING SYSTEM VALUE VALUES ('-8079160103132819990', '1');
INSERT INTO towpath.used_run_id (hash, uses) OVERRIDING SYSTEM VALUE VALUES ('-7389879181553911635', '1');
INSERT INTO towpath.wake (pk, run_pk, topic, queue, priority, job_id, due_at) OVERRIDING SYSTEM VALUE VALUES ('26', '30', 'signal:shipped	', 'workflows', '1', '144', '2024-04-05 23:15:59.879408+00');
INSERT INTO towpath.work_limit (kind, name, at_once, rate, period, keyed) OVERRIDING SYSTEM VALUE VALUES ('towpath_plan', 'in.turn', '1', NULL, NULL, 'false');
INSERT INTO towpath.work_limit (kind, name, at_once, rate, period, keyed) OVERRIDING SYSTEM VALUE VALUES ('towpath_run', 'in.line', '1', NULL, NULL, 'false');
INSERT INTO towpath.worker_lease (id, handles, started_at, expires_at, renewed_at) OVERRIDING SYSTEM VALUE VALUES ('worker-1-zhay2rxj.2', '{towpath_run:entity,towpath_run:fleeting,towpath_run:chat,towpath_run:order,towpath_run:veteran,towpath_run:unwinding,towpath_run:in.line,towpath_effect:mending,towpath_effect:pay,settles:pay,towpath_effect:call,towpath_effect:ask,towpath_effect:down,towpath_effect:safe.for.ever,towpath_effect:safe.for.an.hour,towpath_effect:marked,towpath_effect:suspended,towpath_plan:batch,towpath_plan:in.turn,towpath_reconcile:plan:in.turn}', '2024-04-05 23:15:54.665577+00', '2024-04-05 23:16:29.170074+00', '2024-04-05 23:15:59.170074+00');
SELECT setval('towpath.action_pk_seq', 10);
SELECT setval('towpath.adapter_action_pk_seq', 4);
SELECT setval('towpath.break_action_pk_seq', 3);
SELECT setval('towpath.break_pk_seq', 2);
SELECT setval('towpath.breaker_action_pk_seq', 1);
SELECT setval('towpath.effect_pk_seq', 59);
SELECT setval('towpath.event_pk_seq', 1);
SELECT setval('towpath.evidence_pk_seq', 1);
SELECT setval('towpath.line_pk_seq', 10);
SELECT setval('towpath.plan_pk_seq', 10);
SELECT setval('towpath.resolution_pk_seq', 4);
SELECT setval('towpath.river_job_id_seq', 144);
SELECT setval('towpath.run_pk_seq', 38);
SELECT setval('towpath.schedule_action_pk_seq', 8);
SELECT setval('towpath.schedule_pk_seq', 4);
SELECT setval('towpath.signal_pk_seq', 12);
SELECT setval('towpath.wake_pk_seq', 26);

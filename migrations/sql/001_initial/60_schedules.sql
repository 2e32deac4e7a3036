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

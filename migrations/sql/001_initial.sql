-- The tables are private. The views at the end of this file are the stable way to read them.
--
-- There is no foreign key anywhere: one would make an application's insert lock a row that
-- workers lock and delete. Payloads are json, since jsonb rejects \u0000 and rewrites numbers.
-- A row that needs a job has job_id and due_at set, which is what the sweep looks for.

-- How far the clock is ahead of the server's. Only the test kit replaces this function.
CREATE FUNCTION towpath.clock_skip() RETURNS interval LANGUAGE sql STABLE
AS $$ SELECT interval '0' $$;

CREATE FUNCTION towpath.clock() RETURNS timestamptz LANGUAGE sql
AS $$ SELECT clock_timestamp() + towpath.clock_skip() $$;

-- Workers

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
    PRIMARY KEY (kind, name)
);

-- Runs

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
    timeout      interval,
    deadline     timestamptz,
    created_at   timestamptz NOT NULL,
    scheduled_at timestamptz NOT NULL,
    started_at   timestamptz,
    finished_at  timestamptz,
    UNIQUE (tenant, id)
);
CREATE INDEX run_status ON towpath.run (status, pk) WHERE status <> 'completed';
CREATE INDEX run_due ON towpath.run (due_at, pk) WHERE due_at IS NOT NULL;
CREATE INDEX run_parent ON towpath.run (parent_pk) WHERE parent_pk IS NOT NULL;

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
    PRIMARY KEY (run_pk, seq, name, key)
);
CREATE INDEX event_waiter_event ON towpath.event_waiter (tenant, name, key);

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
    action    text NOT NULL,
    actor     text NOT NULL,
    reason    text NOT NULL,
    taken_at  timestamptz NOT NULL DEFAULT towpath.clock()
);
CREATE INDEX action_run ON towpath.action (run_pk) WHERE run_pk IS NOT NULL;
CREATE INDEX action_effect ON towpath.action (effect_pk) WHERE effect_pk IS NOT NULL;

-- Effects

CREATE TABLE towpath.effect (
    pk              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant          text NOT NULL,
    id              text NOT NULL,
    name            text NOT NULL,
    status          text NOT NULL DEFAULT 'pending',
    queue           text NOT NULL,
    priority        smallint NOT NULL,
    input           json NOT NULL,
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
    UNIQUE (tenant, id)
);
CREATE INDEX effect_status ON towpath.effect (status, pk) WHERE status <> 'succeeded';
CREATE INDEX effect_due ON towpath.effect (due_at, pk) WHERE due_at IS NOT NULL;
CREATE INDEX effect_run ON towpath.effect (run_pk) WHERE run_pk IS NOT NULL;
CREATE INDEX effect_unchecked ON towpath.effect (name, greatest(checked_at, unknown_since)) WHERE status = 'unknown';
CREATE INDEX effect_flagged ON towpath.effect (pk) WHERE flagged;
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
    reference   text NOT NULL,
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

CREATE FUNCTION towpath.refuse_edit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'audit records cannot be changed or removed' USING ERRCODE = 'insufficient_privilege';
END $$;

CREATE TRIGGER resolution_is_final BEFORE UPDATE OR DELETE OR TRUNCATE ON towpath.resolution
FOR EACH STATEMENT EXECUTE FUNCTION towpath.refuse_edit();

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
CREATE INDEX pass_due ON towpath.pass (due_at, pk) WHERE due_at IS NOT NULL;
CREATE INDEX pass_over ON towpath.pass (created_at) WHERE due_at IS NULL;

-- Plans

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

-- Jobs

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

-- Views

CREATE VIEW towpath.runs AS
SELECT r.tenant, r.id, r.workflow, r.status, r.input, r.output, r.error, r.note, r.queue, r.priority, r.headers,
       (SELECT p.id FROM towpath.run p WHERE p.pk = r.parent_pk) AS parent_id, r.generation, r.owner AS worker,
       r.created_at, r.scheduled_at, r.started_at, r.finished_at
FROM towpath.run r;

CREATE VIEW towpath.effects AS
SELECT e.tenant, e.id, e.name AS effect, e.status, e.input, e.output, e.error, e.note, e.queue, e.priority,
       e.headers, (SELECT r.id FROM towpath.run r WHERE r.pk = e.run_pk) AS run_id,
       (SELECT o.id FROM towpath.effect o WHERE o.pk = e.compensates) AS compensates,
       e.attempt AS attempts, e.reference, e.action_id, e.flagged,
       e.created_at, e.due_at AS next_attempt_at, e.unknown_since, e.finished_at
FROM towpath.effect e;

CREATE VIEW towpath.history AS
SELECT r.tenant, r.id AS run_id, h.* FROM towpath.run r CROSS JOIN LATERAL (
    SELECT j.generation, j.seq, j.branch, j.name, j.occurrence, j.kind, j.status, j.attempt, j.output, j.error,
           j.worker, NULL AS actor, NULL AS note, j.due_at, j.started_at, j.recorded_at
    FROM towpath.journal j WHERE j.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, e.name, NULL, 'attempt', coalesce(a.outcome, 'running'), a.number, NULL, a.error,
           a.worker, NULL, e.id, a.deadline, a.started_at, coalesce(a.ended_at, a.started_at)
    FROM towpath.effect e JOIN towpath.attempt a ON a.effect_pk = e.pk WHERE e.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, e.name, NULL, 'resolution', s.outcome, s.attempt, NULL, NULL,
           NULL, s.actor, s.note, NULL, s.resolved_at, s.resolved_at
    FROM towpath.effect e JOIN towpath.resolution s ON s.effect_pk = e.pk WHERE e.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, p.name, s.step, 'resolution', s.outcome, s.attempt, NULL, NULL,
           NULL, s.actor, s.note, NULL, s.resolved_at, s.resolved_at
    FROM towpath.plan p JOIN towpath.resolution s ON s.plan_pk = p.pk WHERE p.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, a.action, NULL, 'action', 'completed', NULL, NULL, NULL,
           NULL, a.actor, a.reason, NULL, a.taken_at, a.taken_at
    FROM towpath.action a WHERE a.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, s.name || CASE WHEN s.key <> '' THEN '[' || s.key || ']' ELSE '' END, NULL, s.kind,
           CASE WHEN r.finished_at IS NULL THEN 'queued' ELSE 'undelivered' END, NULL, s.payload, NULL,
           NULL, NULL, NULL, NULL, s.sent_at, s.sent_at
    FROM towpath.signal s WHERE s.run_pk = r.pk AND s.consumed_at IS NULL
) h;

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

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

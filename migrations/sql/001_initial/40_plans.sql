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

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

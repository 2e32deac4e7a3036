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

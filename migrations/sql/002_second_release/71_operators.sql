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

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

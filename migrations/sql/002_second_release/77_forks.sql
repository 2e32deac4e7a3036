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

-- How long finished work is kept. The row with an empty kind and name is for all that has none of its own.
CREATE TABLE towpath.retention (
    kind text NOT NULL,
    name text NOT NULL,
    keep interval NOT NULL,
    PRIMARY KEY (kind, name)
);

-- A deleted run or plan whose other rows are still being deleted. It goes first, since a run that
-- was retried with half of its journal gone would repeat what it had done.
CREATE TABLE towpath.remains (
    kind   text NOT NULL,
    row_pk bigint NOT NULL,
    PRIMARY KEY (kind, row_pk)
);

CREATE INDEX run_finished ON towpath.run (workflow, finished_at, pk) WHERE finished_at IS NOT NULL;
CREATE INDEX run_continued ON towpath.run (workflow, continued_at, pk) WHERE continued_at IS NOT NULL;
CREATE INDEX effect_finished ON towpath.effect (name, finished_at, pk)
    WHERE status IN ('succeeded', 'cancelled', 'compensated') AND input IS NOT NULL;
CREATE INDEX plan_finished ON towpath.plan (name, finished_at, pk) WHERE finished_at IS NOT NULL;
CREATE INDEX event_finished ON towpath.event (name, emitted_at, pk) WHERE due_at IS NULL;
CREATE INDEX resolution_resolved ON towpath.resolution (resolved_at, pk);

-- Whether a run may yet read, revive or compensate something that it started at the given time.
-- One that can be retried counts as live, so a retry cannot race a clean-up. So does one with a
-- failed compensation, which its note tells of: an operator may have to finish the job.
CREATE FUNCTION towpath.run_needs(target bigint, started timestamptz) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM towpath.run
        WHERE pk = target AND (finished_at IS NULL OR reopen IS NOT NULL OR note IS NOT NULL)
          AND (started < continued_at) IS NOT TRUE);
END $$;

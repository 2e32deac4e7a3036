-- The topics of mailboxes that refuse messages, since their run has emptied them and is about to end.
ALTER TABLE towpath.run ADD COLUMN sealed text[];

-- Whether a run that waits for a slot can never get one, because a run that waits for it holds
-- one, and every other holder is in the same trap. A holder with a timer of its own may yet give up.
CREATE FUNCTION towpath.starved(child bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    waiting record;
    ancestors bigint[];
    holds_slot boolean;
BEGIN
    SELECT line_pk, parent_pk INTO waiting FROM towpath.run WHERE pk = child;
    WITH RECURSIVE above AS (
        SELECT pk, parent_pk, detached, line_pk, turn FROM towpath.run WHERE pk = waiting.parent_pk AND finished_at IS NULL
      UNION ALL
        SELECT r.* FROM above, LATERAL (
            SELECT pk, parent_pk, detached, line_pk, turn FROM towpath.run WHERE pk = above.parent_pk AND finished_at IS NULL LIMIT 1) r
        WHERE NOT above.detached)
    SELECT array_agg(pk), bool_or(line_pk = waiting.line_pk AND turn = 'taken') INTO ancestors, holds_slot FROM above;
    IF holds_slot IS NOT TRUE THEN
        RETURN false;
    END IF;
    RETURN NOT EXISTS (
        SELECT FROM towpath.run holder
        WHERE line_pk = waiting.line_pk AND turn = 'taken' AND finished_at IS NULL AND pk <> waiting.parent_pk
          AND (cancelled OR (status = 'waiting' AND due_at IS NOT NULL AND due_at IS DISTINCT FROM deadline)
               OR (pk <> ALL (ancestors) AND NOT EXISTS (
                   WITH RECURSIVE below AS (
                       SELECT holder.pk, holder.line_pk, holder.turn
                     UNION ALL
                       SELECT r.* FROM below, LATERAL (
                           SELECT pk, line_pk, turn FROM towpath.run
                           WHERE parent_pk = below.pk AND NOT detached AND finished_at IS NULL OFFSET 0) r)
                   SELECT FROM below WHERE line_pk = waiting.line_pk AND turn = 'waiting'))));
END $$;

-- Whether a blocked run's error says that its child is starved. The text is searched, since -> fails on some stored errors.
CREATE FUNCTION towpath.blocked_for_a_slot(error json) RETURNS boolean LANGUAGE sql IMMUTABLE
AS $$ SELECT coalesce(strpos(error::text, '"details":{"starved":true}') > 0, false) $$;

-- Puts a run in a line: with a turn it keeps its job, and without it only a timer for its deadline.
-- One that is being cancelled stays out, since it needs its job and would never be given a turn.
-- The result is whether it joined, or null if its row is locked.
CREATE OR REPLACE FUNCTION towpath.seat_run(member bigint, target bigint, has_turn boolean, why text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    r record;
BEGIN
    SELECT turn = 'unasked' AND status = 'pending' AND NOT cancelled AS unasked, job_id, parent_pk INTO r
    FROM towpath.run WHERE pk = member FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN CASE WHEN NOT EXISTS (SELECT FROM towpath.run WHERE pk = member) THEN false END;
    ELSIF r.unasked IS NOT TRUE THEN
        RETURN false;
    ELSIF has_turn THEN
        UPDATE towpath.run SET line_pk = target, turn = 'taken' WHERE pk = member;
    ELSE
        UPDATE towpath.run
        SET line_pk = target, turn = 'waiting', note = why, due_at = deadline,
            job_id = CASE WHEN deadline IS NOT NULL THEN towpath.add_job('towpath_run', pk, queue, priority, deadline) END
        WHERE pk = member;
        PERFORM towpath.drop_job(r.job_id);
        -- Only the parent's code knows whether it depends on this child.
        IF r.parent_pk IS NOT NULL AND towpath.starved(member) THEN
            PERFORM towpath.wake_run(r.parent_pk, 'child:' || member);
        END IF;
    END IF;
    RETURN true;
END $$;

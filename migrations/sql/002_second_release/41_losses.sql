-- What a break means for one call. Nothing is marked when the break is judged, since that would take time in step
-- with all stored work. Each effect and each plan's step is looked at when its next attempt is due instead.

-- An attempt that a worker remembers, and whose own row was lost. Its effect or plan may be lost too, and be made again.
CREATE TABLE towpath.lost_attempt (
    tenant      text NOT NULL,
    id          text NOT NULL,
    step        integer NOT NULL, -- of a plan; -1 for an effect
    token       bigint NOT NULL,
    break_pk    bigint NOT NULL,
    digest      bytea NOT NULL,
    worker      text NOT NULL,
    started_at  timestamptz NOT NULL,
    deadline    timestamptz NOT NULL,
    outcome     text, -- null while the attempt is under way
    output      json,
    error       json,
    reference   text NOT NULL,
    recorded_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (tenant, id, step, token)
);
CREATE INDEX lost_attempt_break ON towpath.lost_attempt (break_pk, recorded_at);

-- The last break that each has been looked at for. A plan also notes the step that a break last made unknown.
ALTER TABLE towpath.effect ADD COLUMN break_pk bigint NOT NULL DEFAULT 0;
ALTER TABLE towpath.plan ADD COLUMN break_pk bigint NOT NULL DEFAULT 0,
                         ADD COLUMN lost_step integer, ADD COLUMN lost_step_break bigint NOT NULL DEFAULT 0,
                         ADD COLUMN lost_step_lands_by timestamptz;

-- Whether a run could have come to the entry that started something, in the time that a break has lost. Lost signals and
-- cancellations can move any run. It cannot have passed a sleep that outlasts that time, nor a call that has since been made for the first time.
CREATE FUNCTION towpath.could_have_reached(b towpath.break, target bigint, entry_kinds text[], entry_ref bigint)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    r record;
    in_branch text;
    before_seq bigint;
BEGIN
    SELECT created_at, scheduled_at, schedule_id, parent_pk INTO r FROM towpath.run WHERE pk = target;
    IF NOT FOUND OR NOT (
        CASE WHEN r.created_at <= b.kept_until OR r.schedule_id IS NOT NULL THEN r.scheduled_at <= b.lost_until
             ELSE r.parent_pk IS NOT NULL AND towpath.could_have_reached(b, r.parent_pk, '{child}', target) END) THEN
        RETURN false;
    END IF;
    SELECT branch, seq INTO in_branch, before_seq FROM towpath.journal
    WHERE run_pk = target AND kind = ANY (entry_kinds) AND ref = entry_ref AND status IN ('started', 'completed')
    ORDER BY seq DESC LIMIT 1;
    -- Through the entry's branch, and then through those around it.
    WHILE in_branch IS NOT NULL LOOP
        PERFORM FROM towpath.journal j
        WHERE run_pk = target AND seq < before_seq AND branch = in_branch AND status = 'completed' AND CASE kind
            WHEN 'sleep' THEN due_at > b.lost_until AND (started_at <= b.kept_until OR due_at - started_at > b.lost_until - b.lost_from)
            WHEN 'effect' THEN recorded_at > b.lost_until AND EXISTS (
                SELECT FROM towpath.effect e, LATERAL (
                    SELECT FROM towpath.attempt WHERE effect_pk = e.pk AND number = e.attempt AND worker <> '' AND outcome = 'succeeded' LIMIT 1) sent
                WHERE e.pk = j.ref AND e.break_pk >= b.pk AND e.policy ->> 'repeat_safe' IS NULL)
            END
        ORDER BY seq DESC LIMIT 1;
        IF FOUND THEN
            RETURN false;
        END IF;
        EXIT WHEN in_branch = '';
        SELECT seq INTO before_seq FROM towpath.journal
        WHERE run_pk = target AND seq > (SELECT journal_from FROM towpath.run WHERE pk = target) AND starts_with(branch, in_branch)
        ORDER BY seq LIMIT 1;
        in_branch := regexp_replace(in_branch, '/[^/]*$', '');
    END LOOP;
    RETURN true;
END $$;

-- Whether an effect could have been sent in the time that a break has lost.
CREATE FUNCTION towpath.could_have_sent(b towpath.break, target bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    e record;
BEGIN
    SELECT created_at, due_at, status, line_pk, run_pk, compensates, reported_at, revived_at INTO e FROM towpath.effect WHERE pk = target;
    IF e.created_at <= b.kept_until THEN
        -- A hold or a limit moves the due time. A failure, a retry or evidence that was saved since may have been saved in the
        -- lost time too, and have led to an attempt then.
        RETURN e.due_at <= b.lost_until OR e.status = 'held' OR e.line_pk IS NOT NULL OR e.due_at IS NULL
            OR greatest(e.reported_at, e.revived_at) > b.kept_until IS TRUE
            OR EXISTS (SELECT FROM towpath.resolution WHERE effect_pk = target AND resolved_at > b.kept_until);
    ELSIF e.compensates IS NOT NULL THEN
        RETURN EXISTS (
            SELECT FROM towpath.effect o
            WHERE pk = e.compensates AND run_pk IS NOT NULL
              AND (created_at <= b.kept_until OR towpath.could_have_reached(b, run_pk, '{effect}', o.pk)));
    END IF;
    RETURN e.run_pk IS NOT NULL AND towpath.could_have_reached(b, e.run_pk, '{effect,enqueue}', target);
END $$;

-- Describes a loss for package losses. Of the attempts that workers remember, a success counts, and otherwise the last.
-- For a day after a break that left doubt, any new work may be lost work that has been started again, so its Check is asked first.
CREATE FUNCTION towpath.describe_loss(doubt towpath.break, its_tenant text, its_id text, its_step integer, its_digest bytea, seen bigint)
RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN json_build_object(
        'break', (SELECT last_break FROM towpath.server WHERE only_row), 'from', doubt.lost_from, 'until', doubt.lost_until,
        'ask', EXISTS (
            SELECT FROM towpath.break WHERE pk > seen AND verdict = 'doubt' AND dismissed_at IS NULL AND lost_until > clock_timestamp() - interval '1 day'),
        'recalled', (
            SELECT json_build_object('break', break_pk, 'worker', worker, 'started_at', started_at, 'deadline', deadline, 'outcome', outcome,
                                     'output', output::text, 'error', error::text, 'reference', reference, 'same_input', digest = its_digest)
            FROM towpath.lost_attempt WHERE tenant = its_tenant AND id = its_id AND step = its_step AND (break_pk > seen OR step >= 0)
            ORDER BY outcome = 'succeeded' IS TRUE DESC, started_at DESC LIMIT 1));
END $$;

CREATE FUNCTION towpath.effect_loss(target bigint, its_tenant text, its_id text, its_digest bytea, seen bigint)
RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
    doubt towpath.break;
BEGIN
    SELECT * INTO doubt FROM towpath.break b
    WHERE pk > seen AND CASE WHEN verdict = 'doubt' AND dismissed_at IS NULL THEN towpath.could_have_sent(b, target) END ORDER BY pk DESC LIMIT 1;
    RETURN towpath.describe_loss(doubt, its_tenant, its_id, -1, its_digest, seen);
END $$;

CREATE FUNCTION towpath.plan_loss(target bigint, its_step integer) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
    p record;
    doubt towpath.break;
BEGIN
    SELECT tenant, id, digest, run_pk, created_at, break_pk INTO p FROM towpath.plan WHERE pk = target;
    SELECT * INTO doubt FROM towpath.break b
    WHERE pk > p.break_pk AND CASE WHEN verdict = 'doubt' AND dismissed_at IS NULL
        THEN p.created_at <= kept_until OR (p.run_pk IS NOT NULL AND towpath.could_have_reached(b, p.run_pk, '{plan}', target)) END
    ORDER BY pk DESC LIMIT 1;
    RETURN towpath.describe_loss(doubt, p.tenant, p.id, its_step, p.digest, p.break_pk);
END $$;

-- What follows when a row that is watched changes: its followers are woken, and the attempts that it ends stop writing to streams.
-- These are triggers so that it happens in the very commit, whoever makes that: a worker, the reaper or an operator.

CREATE FUNCTION towpath.wake_followers(its_kind text, target bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM towpath.announce(towpath.wake_run(run_pk, its_kind || ':' || target)) FROM towpath.follower f
    WHERE kind = its_kind AND row_pk = target AND EXISTS (SELECT FROM towpath.run WHERE pk = f.run_pk AND finished_at IS NULL);
END $$;

-- A run that leaves its worker has no step under way. Once it has ended, its effects and plans cannot write either.
CREATE FUNCTION towpath.run_has_changed() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM towpath.close_writer(token, kind = 'step' AND (
        SELECT true FROM towpath.journal j
        WHERE run_pk = w.run_pk AND seq > w.ref AND j.kind = 'step' AND status = 'completed' AND attempt = w.attempt
          AND towpath.step_label(generation, branch, name, occurrence, j.kind) = w.step ORDER BY seq LIMIT 1))
    FROM towpath.stream_writer w WHERE run_pk = NEW.pk AND (kind = 'step' OR NEW.finished_at IS NOT NULL);
    IF NEW.finished_at IS NOT NULL AND OLD.finished_at IS NULL THEN
        PERFORM towpath.wake_followers('child', NEW.pk);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER run_is_watched AFTER UPDATE OF owner ON towpath.run
FOR EACH ROW WHEN (NEW.watched AND NEW.owner IS NULL) EXECUTE FUNCTION towpath.run_has_changed();

CREATE FUNCTION towpath.effect_has_changed() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF OLD.status = 'running' THEN
        PERFORM towpath.close_writer(token, NEW.status IN ('succeeded', 'settling')) FROM towpath.stream_writer
        WHERE kind = 'effect' AND ref = NEW.pk AND run_pk + 0 = NEW.run_pk; -- the + 0 keeps the planner to stream_writer_ref
    END IF;
    IF NEW.status = 'unknown' OR (NEW.finished_at IS NOT NULL AND OLD.finished_at IS NULL) THEN
        PERFORM towpath.wake_followers('effect', NEW.pk);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER effect_is_watched AFTER UPDATE OF status ON towpath.effect
FOR EACH ROW WHEN (NEW.watched AND NEW.status <> OLD.status) EXECUTE FUNCTION towpath.effect_has_changed();

-- Whether a plan's step is making the given attempt. The replace is there since -> fails on a stored \u0000.
CREATE FUNCTION towpath.plan_is_attempting(p towpath.plan, its_step integer, its_attempt integer) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p.status = 'running' AND replace(p.state::text, E'\\u0000', E'\\u0020')::jsonb @> ('{"begun": true, "done": ' || its_step::text || ', "attempt": ' || its_attempt::text || '}')::jsonb
$$;

CREATE FUNCTION towpath.plan_has_changed() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM towpath.close_writer(token, (replace(NEW.state::text, E'\\u0000', E'\\u0020')::json ->> 'done')::integer > item) FROM towpath.stream_writer
    WHERE kind = 'plan' AND ref = NEW.pk AND run_pk + 0 = NEW.run_pk AND NOT towpath.plan_is_attempting(NEW, item, attempt);
    IF NEW.finished_at IS NOT NULL AND OLD.finished_at IS NULL THEN
        PERFORM towpath.wake_followers('plan', NEW.pk);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER plan_is_watched AFTER UPDATE OF state ON towpath.plan
FOR EACH ROW WHEN (NEW.watched) EXECUTE FUNCTION towpath.plan_has_changed();

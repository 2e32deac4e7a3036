-- The ids of schedules' runs that have been deleted, so that a backfill does not run their ticks again.
-- They outlive the schedule, since one that is set again under the same id has the same run ids.
CREATE TABLE towpath.expired_tick (
    tenant text NOT NULL,
    run_id text NOT NULL,
    PRIMARY KEY (tenant, run_id)
);

CREATE FUNCTION towpath.note_expired_tick() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO towpath.expired_tick (tenant, run_id) VALUES (OLD.tenant, coalesce(OLD.first_id, OLD.id)) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

-- A trigger, so that it holds whatever deletes the run.
CREATE TRIGGER run_notes_expired_tick AFTER DELETE ON towpath.run
FOR EACH ROW WHEN (OLD.schedule_id IS NOT NULL) EXECUTE FUNCTION towpath.note_expired_tick();

-- Runs that were deleted before this migration left no trace. These are the times at which a
-- schedule may have had such a run. A tick in them that has no run counts as expired.
CREATE TABLE towpath.expired_period (
    tenant      text NOT NULL,
    schedule_id text NOT NULL,
    times       tstzmultirange NOT NULL,
    PRIMARY KEY (tenant, schedule_id)
);

-- That is its life so far, less the ticks that it skipped, plus the ranges that were backfilled.
-- A schedule keeps only 1,000 actions, so with that many any earlier time may have been backfilled.
INSERT INTO towpath.expired_period (tenant, schedule_id, times)
SELECT tenant, schedule_id, past * CASE WHEN actions >= 1000 THEN past
       ELSE tstzmultirange(tstzrange(first_set, NULL)) - coalesce(skipped, '{}') + coalesce(backfilled, '{}') END
FROM (
    SELECT tenant, schedule_id, count(*) AS actions, min(recorded_at) AS first_set,
           -- A backfill's detail is "FROM to TO", in whole seconds.
           range_agg(tstzrange(split_part(detail, ' ', 1)::timestamptz, split_part(detail, ' ', 3)::timestamptz + interval '1 s'))
               FILTER (WHERE action = 'backfill') AS backfilled
    FROM towpath.schedule_action GROUP BY tenant, schedule_id) history
LEFT JOIN (
    -- Other reasons can share one record among ticks that had others, which ran, between them.
    SELECT tenant, schedule_id, range_agg(tstzrange(first_tick, last_tick, '[]')) AS skipped
    FROM towpath.schedule_skip WHERE ticks = 1 OR reason IN ('missed', 'paused', 'overlap', 'backlog')
    GROUP BY tenant, schedule_id) skips USING (tenant, schedule_id),
tstzmultirange(tstzrange(NULL, towpath.clock())) AS past;

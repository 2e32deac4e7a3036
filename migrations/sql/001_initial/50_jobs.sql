-- These serve only searches of jobs by kind, args or metadata, which still work without them, and
-- would be written three times for every job.
DROP INDEX IF EXISTS towpath.river_job_kind, towpath.river_job_args_index, towpath.river_job_metadata_index;

-- River's leader looks for jobs that are nearly due every 5 s, and would otherwise walk past every sleeping run's.
CREATE INDEX river_job_later ON towpath.river_job (scheduled_at) WHERE state IN ('retryable', 'scheduled');

CREATE FUNCTION towpath.next_job_id() RETURNS bigint LANGUAGE sql
AS $$ SELECT nextval('towpath.river_job_id_seq') $$;

-- Gives rows their River jobs. River's leader promotes scheduled jobs only every 5 s, so one that
-- is due soon goes in as available: a fetch honours its time. A later one must not, since every
-- fetch would walk past it. Towpath counts attempts on its own rows, so a job has just one.
CREATE FUNCTION towpath.add_jobs(job_kind text, ids bigint[], pks bigint[], queues text[], priorities smallint[],
                                 dues timestamptz[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO towpath.river_job (id, kind, args, queue, priority, max_attempts, scheduled_at, state)
    SELECT id, job_kind, jsonb_build_object('id', pk), queue, priority, 1, due - towpath.clock_skip(),
           CASE WHEN due > towpath.clock() + interval '10 s' THEN 'scheduled'::towpath.river_job_state ELSE 'available' END
    FROM unnest(ids, pks, queues, priorities, dues) AS job(id, pk, queue, priority, due);
    RETURN FOUND;
END $$;

-- The same for one row. Most of the cost is per call, so the busiest statements use add_jobs.
CREATE FUNCTION towpath.add_job(kind text, pk bigint, queue text, priority smallint, due timestamptz,
                                job_id bigint DEFAULT NULL) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    job_id := coalesce(job_id, towpath.next_job_id());
    RETURN CASE WHEN towpath.add_jobs(kind, ARRAY[job_id], ARRAY[pk], ARRAY[queue], ARRAY[priority], ARRAY[due]) THEN job_id END;
END $$;

-- Removes a job that is no longer needed, unless a worker has it already.
CREATE FUNCTION towpath.drop_job(job_id bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM towpath.river_job WHERE id = (
        SELECT id FROM towpath.river_job
        WHERE id = job_id AND finalized_at IS NULL AND state <> 'running' FOR UPDATE SKIP LOCKED);
END $$;

-- Tells a run that there is news on a topic, and returns its queue. It only inserts.
CREATE FUNCTION towpath.wake_run(target bigint, about text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    run_queue text;
    run_priority smallint;
    due timestamptz := towpath.clock();
BEGIN
    SELECT queue, priority INTO run_queue, run_priority FROM towpath.run WHERE pk = target;
    IF FOUND THEN
        INSERT INTO towpath.wake (run_pk, topic, queue, priority, due_at, job_id)
        VALUES (target, about, run_queue, run_priority, due,
                towpath.add_job('towpath_run', target, run_queue, run_priority, due));
    END IF;
    RETURN run_queue;
END $$;

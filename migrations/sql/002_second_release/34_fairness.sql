-- River fetches a queue's jobs by priority, and then by scheduled_at. While a queue has a backlog from more than one
-- source, its workers move the jobs that should go next to the front, by giving them a time early in 1970.
--
-- A job's flow names its source. The high bits stand for its tenant. Bit 31 is set for a run that has begun, and
-- the rest stand for its fair key and, for an effect or a plan, its name. Two sources that collide only share a flow.
CREATE FUNCTION towpath.flow_of(tenant text, begun boolean, lane text, headers json) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT ((hashtext(tenant COLLATE "C") & 1073741823)::bigint << 32) + (begun::integer::bigint << 31)
         -- The text is searched, since ->> fails on some stored headers.
         + (hashtext(concat(lane, ' ', substring(headers::text COLLATE "C" FROM E'"towpath-fair-key":\\s*"((?:[^"\\\\]|\\\\.)*)"')) COLLATE "C") & 2147483647)
$$;

CREATE FUNCTION towpath.job_flow(args jsonb) RETURNS bigint LANGUAGE sql IMMUTABLE
AS $$ SELECT coalesce((args ->> 'flow')::bigint, 0) $$;

-- When a job fell due, even if it has been moved.
CREATE FUNCTION towpath.job_due(scheduled_at timestamptz, metadata jsonb) RETURNS timestamptz LANGUAGE sql STABLE
AS $$ SELECT coalesce(CASE WHEN scheduled_at < '1971-01-01' THEN (metadata ->> 'due')::timestamptz END, scheduled_at) $$;

-- The expression is job_flow's.
CREATE INDEX river_job_flow ON towpath.river_job (queue, priority, coalesce((args ->> 'flow')::bigint, 0), scheduled_at, id)
WHERE state = 'available' AND kind IN ('towpath_run', 'towpath_effect', 'towpath_plan');

-- That of 001_initial/50_jobs.sql, which also says in each job whose it is.
CREATE OR REPLACE FUNCTION towpath.add_jobs(job_kind text, ids bigint[], pks bigint[], queues text[], priorities smallint[],
                                            dues timestamptz[]) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO towpath.river_job (id, kind, args, queue, priority, max_attempts, scheduled_at, state)
    SELECT id, job_kind, coalesce(CASE job_kind
               WHEN 'towpath_run' THEN (
                   SELECT jsonb_build_object('id', pk, 'tenant', tenant, 'name', workflow, 'flow', towpath.flow_of(tenant, started_at IS NOT NULL, '', headers))
                   FROM towpath.run WHERE pk = job.pk)
               WHEN 'towpath_effect' THEN (
                   SELECT jsonb_build_object('id', pk, 'tenant', tenant, 'name', name, 'flow', towpath.flow_of(tenant, false, name, headers))
                   FROM towpath.effect WHERE pk = job.pk)
               WHEN 'towpath_plan' THEN (
                   SELECT jsonb_build_object('id', pk, 'tenant', tenant, 'name', name, 'flow', towpath.flow_of(tenant, false, name, headers))
                   FROM towpath.plan WHERE pk = job.pk)
           END, jsonb_build_object('id', pk)), queue, priority, 1, due - towpath.clock_skip(),
           CASE WHEN due > towpath.clock() + interval '10 s' THEN 'scheduled'::towpath.river_job_state ELSE 'available' END
    FROM unnest(ids, pks, queues, priorities, dues) AS job(id, pk, queue, priority, due);
    RETURN FOUND;
END $$;

-- A number from 0 up to 1 that is the same for the same arguments, and otherwise as good as random.
CREATE FUNCTION towpath.lot(seed bigint, of_what bigint) RETURNS float8 LANGUAGE sql IMMUTABLE
AS $$ SELECT (hashint8extended(of_what, seed) & 1048575) / 1048576::float8 $$;

-- Returns the first flow of each unit-sized range, within a span, that has a job due. Where there are more
-- than at_most, the seed says where to begin, so that each has its chance. Each costs one probe of the index.
CREATE FUNCTION towpath.waiting_flows(its_queue text, level integer, low bigint, span bigint, unit bigint, at_most integer, seed bigint)
RETURNS SETOF bigint LANGUAGE plpgsql STABLE ROWS 4 AS $$
DECLARE
    first bigint := low + floor(towpath.lot(seed, low) * (span / unit))::bigint * unit;
    next bigint := first;
    until bigint := low + span;
    flow bigint;
BEGIN
    WHILE at_most > 0 LOOP
        SELECT towpath.job_flow(args) INTO flow FROM towpath.river_job
        WHERE state = 'available' AND kind IN ('towpath_run', 'towpath_effect', 'towpath_plan') AND queue = its_queue AND priority = level
          AND towpath.job_flow(args) >= next AND towpath.job_flow(args) < until AND scheduled_at <= now()
        ORDER BY towpath.job_flow(args) LIMIT 1;
        IF FOUND THEN
            RETURN NEXT flow - flow % unit;
            next := flow - flow % unit + unit;
            at_most := at_most - 1;
        ELSE
            EXIT WHEN until = first;
            next := low;
            until := first;
        END IF;
    END LOOP;
END $$;

-- Returns the flows of one priority that have a job due, or a sample of them.
CREATE FUNCTION towpath.flows_at(its_queue text, level integer, seed bigint) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT flow FROM towpath.waiting_flows(its_queue, level, 0, 1::bigint << 62, 1::bigint << 32, 128, seed) AS tenant,
                         generate_series(0, 1) AS begun,
                         towpath.waiting_flows(its_queue, level, tenant + (begun::bigint << 31), 1::bigint << 31, 1, 32, seed) AS flow
        LIMIT 1024)
$$;

-- River never reaches a lower priority while a higher one has a backlog. So for the slots that a worker keeps
-- for other sources, this raises the next jobs of flows that have none ahead of them, and hold next to nothing.
CREATE FUNCTION towpath.raise_to_kept_slots(its_queue text, spare integer, running bigint[], seed bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    top integer;
    ahead bigint[];
    flow bigint;
    raised integer;
BEGIN
    FOR level IN 1 .. 4 LOOP
        IF top IS NULL THEN
            ahead := towpath.flows_at(its_queue, level, seed);
            top := CASE WHEN ahead <> '{}' THEN level END;
            CONTINUE;
        END IF;
        FOREACH flow IN ARRAY towpath.flows_at(its_queue, level, seed) LOOP
            CONTINUE WHEN flow = ANY (ahead) OR cardinality(array_positions(running, flow)) >= 8;
            UPDATE towpath.river_job SET priority = top WHERE id = ANY (ARRAY(
                SELECT id FROM towpath.river_job
                WHERE state = 'available' AND kind IN ('towpath_run', 'towpath_effect', 'towpath_plan') AND queue = its_queue
                  AND priority = level AND towpath.job_flow(args) = flow AND scheduled_at <= now()
                ORDER BY scheduled_at, id LIMIT (spare + 3) / 4 FOR UPDATE SKIP LOCKED));
            GET DIAGNOSTICS raised = ROW_COUNT;
            spare := spare - raised;
            IF spare <= 0 THEN
                RETURN;
            END IF;
        END LOOP;
    END LOOP;
END $$;

-- Puts about room jobs of each priority at the front of a queue, in the order that evens out the slots held: first among
-- tenants, and then among each one's flows. A flow of runs that have begun counts four times. Ties are drawn by lot,
-- anew whenever a job has been taken. It returns how many of those jobs come from flows that hold next to nothing.
-- Spare is how many of the worker's kept slots are free, if all its others are taken.
CREATE FUNCTION towpath.share_queue(its_queue text, room integer, spare integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    running bigint[];
    seed bigint;
    flows bigint[];
    newcomers integer := 0;
BEGIN
    SELECT array_agg(towpath.job_flow(args)), coalesce(sum(id) % 1000000007, 0) INTO running, seed FROM towpath.river_job
    WHERE state = 'running' AND queue = its_queue AND kind IN ('towpath_run', 'towpath_effect', 'towpath_plan');
    room := least(greatest(room, cardinality(running)), 4096);
    IF spare > 0 THEN
        PERFORM towpath.raise_to_kept_slots(its_queue, spare, running, seed);
    END IF;
    FOR level IN 1 .. 4 LOOP
        flows := towpath.flows_at(its_queue, level, seed);
        CONTINUE WHEN cardinality(flows) < 2;

        WITH counted AS (
            SELECT flow, flow >> 32 AS tenant, bool_or(waits) AS waits, count(*) FILTER (WHERE NOT waits) AS held
            FROM (SELECT unnest(flows), true UNION ALL SELECT unnest(running), false) AS seen(flow, waits) GROUP BY flow),
        sized AS (
            SELECT *, sum(held) OVER mine AS tenant_held, count(*) FILTER (WHERE waits) OVER mine AS lanes,
                   (SELECT count(DISTINCT tenant) FROM counted WHERE waits) AS tenants
            FROM counted WINDOW mine AS (PARTITION BY tenant)),
        due AS (
            SELECT s.*, job.id, (held + job.n - towpath.lot(seed, flow)) * CASE WHEN flow & (1::bigint << 31) = 0 THEN 4 ELSE 1 END AS in_tenant
            FROM (SELECT * FROM sized WHERE waits OFFSET 0) s, LATERAL (
                SELECT id, row_number() OVER (ORDER BY scheduled_at, id) AS n FROM (
                    SELECT id, scheduled_at FROM towpath.river_job
                    WHERE state = 'available' AND kind IN ('towpath_run', 'towpath_effect', 'towpath_plan') AND queue = its_queue
                      AND priority = level AND towpath.job_flow(args) = s.flow AND scheduled_at <= now()
                    ORDER BY scheduled_at, id LIMIT 1 + 2 * room / tenants / lanes) oldest) job),
        placed AS MATERIALIZED (
            SELECT id, flow, held, tenant_held + row_number() OVER (PARTITION BY tenant ORDER BY in_tenant) - towpath.lot(seed + 1, tenant) AS place
            FROM due ORDER BY place LIMIT room),
        -- The largest flow needs no help past the last job of any other.
        chosen AS MATERIALIZED (
            SELECT id, held, timestamptz 'epoch' + place * interval '1 s' AS at FROM placed
            WHERE place <= coalesce((SELECT max(place) FROM placed WHERE flow <> (SELECT mode() WITHIN GROUP (ORDER BY flow) FROM placed)), room)),
        wanted AS (
            SELECT id, max(at) AS at FROM (
                SELECT id, at FROM chosen
                UNION ALL -- any other that was moved goes back
                SELECT id, NULL FROM towpath.river_job
                WHERE state = 'available' AND queue = its_queue AND priority = level AND scheduled_at < '1971-01-01' AND metadata ? 'due') listed
            GROUP BY id),
        moved AS (
            UPDATE towpath.river_job j
            SET scheduled_at = coalesce(w.at, towpath.job_due(j.scheduled_at, j.metadata)),
                metadata = j.metadata || jsonb_build_object('due', towpath.job_due(j.scheduled_at, j.metadata))
            FROM wanted w, LATERAL (
                SELECT id FROM towpath.river_job
                WHERE id = w.id AND state::text = 'available' AND scheduled_at IS DISTINCT FROM w.at FOR UPDATE SKIP LOCKED) locked
            WHERE j.id = ANY (ARRAY[locked.id]))
        SELECT newcomers + count(*) INTO newcomers FROM chosen WHERE held < 8;
    END LOOP;
    RETURN newcomers;
END $$;

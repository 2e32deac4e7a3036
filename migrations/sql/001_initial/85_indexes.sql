-- What operators' lists read; see package listing. Work that is pending or running is left to the status
-- indexes, so a run or an effect that goes straight through adds one entry here.
--
-- The last two keys filter inside the index, where passing over a million entries takes milliseconds.
-- The key is pk + 0 so that the primary key cannot give a list's order: the planner would be tempted to
-- walk it, which is slow when few rows match.
CREATE INDEX run_list ON towpath.run (status, tenant, workflow, (pk + 0), created_at, id COLLATE "C") INCLUDE (pk)
WHERE status NOT IN ('pending', 'running');
CREATE INDEX effect_list ON towpath.effect (status, tenant, name, (pk + 0), created_at, id COLLATE "C") INCLUDE (pk)
WHERE status NOT IN ('pending', 'running');
CREATE INDEX plan_list ON towpath.plan (status, tenant, name, (pk + 0), created_at, id COLLATE "C") INCLUDE (pk)
WHERE status NOT IN ('pending', 'running');
CREATE INDEX event_list ON towpath.event (tenant, name, (pk + 0), emitted_at, key COLLATE "C") INCLUDE (pk) WHERE due_at IS NULL;

-- Runs that ended with a compensation that failed.
CREATE INDEX run_noted ON towpath.run (tenant, pk) WHERE note IS NOT NULL AND finished_at IS NOT NULL;

-- What operators' lists read; see package listing. Running work is left out, since there is never much of it.
-- The condition is spelled so that no working statement implies it, and none can be planned with these.
-- An id's prefix needs an index of its own: the unique one is in the database's collation, where a prefix is no range.
CREATE INDEX run_by_age ON towpath.run (status, tenant, workflow, created_at, pk) INCLUDE (id) WHERE status || '' <> 'running';
CREATE INDEX run_by_id ON towpath.run (status, tenant, workflow, id COLLATE "C") INCLUDE (created_at, pk) WHERE status || '' <> 'running';
CREATE INDEX effect_by_age ON towpath.effect (status, tenant, name, created_at, pk) INCLUDE (id) WHERE status || '' <> 'running';
CREATE INDEX effect_by_id ON towpath.effect (status, tenant, name, id COLLATE "C") INCLUDE (created_at, pk) WHERE status || '' <> 'running';
CREATE INDEX plan_by_age ON towpath.plan (status, tenant, name, created_at, pk) INCLUDE (id) WHERE status || '' <> 'running';
CREATE INDEX plan_by_id ON towpath.plan (status, tenant, name, id COLLATE "C") INCLUDE (created_at, pk) WHERE status || '' <> 'running';
CREATE INDEX event_by_age ON towpath.event (tenant, name, emitted_at, pk) INCLUDE (key) WHERE due_at IS NULL;

-- Runs that ended with a compensation that failed.
CREATE INDEX run_noted ON towpath.run (tenant, pk) WHERE note IS NOT NULL AND finished_at IS NOT NULL;

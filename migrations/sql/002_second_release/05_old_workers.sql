-- A worker checks the schema's version only as it starts. Those of the first release that are still running do not know
-- this release's rules, so the database refuses them any more work.
-- Until their leases run out, they can still report the calls that they have begun.

CREATE FUNCTION towpath.refuse_old_worker() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RAISE EXCEPTION 'the schema has been migrated to version 2, and this build of Towpath is too old to work on it: deploy a newer one'
    USING ERRCODE = 'object_not_in_prerequisite_state';
END $$;

-- They can neither renew a lease nor take work from a worker that has lost its own.
ALTER TABLE towpath.lease RENAME TO worker_lease;
CREATE VIEW towpath.lease AS
SELECT id, handles, started_at, expires_at FROM towpath.worker_lease WHERE towpath.refuse_old_worker() WITH CHECK OPTION;

-- Their clean-up, which a client can run too, would delete what forks, shared effects and successors need. It reads this before each batch.
ALTER TABLE towpath.retention RENAME TO retention_rule;
CREATE VIEW towpath.retention AS SELECT kind, name, keep FROM towpath.retention_rule WHERE towpath.refuse_old_worker() WITH CHECK OPTION;

-- This ends the claims that they hold.
UPDATE towpath.run SET epoch = epoch + 1 WHERE status = 'running';

-- They trust their last renewal for a while, so they must not get jobs or runs either.
-- Their ids end in a dash and eight characters. A later worker's ends in a dot and the version of its schema.
CREATE FUNCTION towpath.old_worker_takes_work() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM towpath.refuse_old_worker();
    RETURN NULL;
END $$;

CREATE TRIGGER job_refuses_old_worker AFTER UPDATE OF attempted_by ON towpath.river_job
FOR EACH ROW WHEN (NEW.attempted_by[cardinality(NEW.attempted_by)] LIKE '%-________' AND NEW.state = 'running' AND NEW.kind ^@ 'towpath_')
EXECUTE FUNCTION towpath.old_worker_takes_work();

CREATE TRIGGER run_refuses_old_worker AFTER UPDATE OF epoch ON towpath.run
FOR EACH ROW WHEN (NEW.owner LIKE '%-________') EXECUTE FUNCTION towpath.old_worker_takes_work();

-- A database that is in use may have been migrated before, and then restored from an older backup. Only a worker that
-- lived through that can tell, so calls wait 3 s for one to report. This comes last, so that the wait begins at the commit.
SELECT towpath.open_inquiry('upgrade', false, false, clock_timestamp())
WHERE EXISTS (SELECT FROM towpath.definition) OR EXISTS (SELECT FROM towpath.run)
   OR EXISTS (SELECT FROM towpath.effect) OR EXISTS (SELECT FROM towpath.plan);

-- The first release's workers cannot report, and the only sign of life that it is sure to have left is its own migration.
UPDATE towpath.break SET live = '{}', awaited = '{earlier workers}', due_back = '{}', alive_at = applied_at, lost_from = applied_at
FROM towpath.towpath_migration WHERE version = 1;

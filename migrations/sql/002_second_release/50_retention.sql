-- False once a worker has started whose definition gives no retention. The rule then only
-- lengthens the default, so that leaving it out never deletes anything sooner.
ALTER TABLE towpath.retention_rule ADD COLUMN declared boolean NOT NULL DEFAULT true;

-- The tables are private. The views are the stable way to read them.
--
-- There is no foreign key anywhere: one would make an application's insert lock a row that
-- workers lock and delete. Payloads are json, since jsonb rejects \u0000 and rewrites numbers.
-- A row that needs a job has job_id and due_at set, which is what the sweep looks for.

-- How far the clock is ahead of the server's. Only the test kit replaces this function.
CREATE FUNCTION towpath.clock_skip() RETURNS interval LANGUAGE sql STABLE
AS $$ SELECT interval '0' $$;

CREATE FUNCTION towpath.clock() RETURNS timestamptz LANGUAGE sql
AS $$ SELECT clock_timestamp() + towpath.clock_skip() $$;

-- Returns the oldest message in a mailbox, if there is one. It reads only that row, however many the run has had.
--
-- Left to itself, the planner can prefer the smaller index signal_run, and read all of a run's signals each time.
-- Here it may not sort, and BETWEEN keeps the key in the ORDER BY. Only signal_mailbox has that order.
CREATE FUNCTION towpath.mailbox_head(its_run bigint, its_kind text, its_name text, its_key text) RETURNS SETOF towpath.signal
LANGUAGE plpgsql STABLE ROWS 1 SET enable_sort = off AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM towpath.signal
    WHERE run_pk = its_run AND kind = its_kind AND name = its_name AND key BETWEEN its_key AND its_key AND consumed_at IS NULL
    ORDER BY key, pk LIMIT 1;
END $$;

-- These find one signal by reading only that row, however many its run has had.
--
-- Left to itself, the planner can prefer a smaller index, such as signal_run, and read all of a run's signals each time.
-- Here it may not sort, and BETWEEN keeps a column in the ORDER BY. Only the exact index has that order.

-- Returns the oldest message in a mailbox, if there is one.
CREATE FUNCTION towpath.mailbox_head(its_run bigint, its_kind text, its_name text, its_key text) RETURNS SETOF towpath.signal
LANGUAGE plpgsql STABLE ROWS 1 SET enable_sort = off AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM towpath.signal
    WHERE run_pk = its_run AND kind = its_kind AND name = its_name AND key BETWEEN its_key AND its_key AND consumed_at IS NULL
    ORDER BY key, pk LIMIT 1;
END $$;

-- Returns the pk of the message that a run was sent under a duplicate key, or null.
CREATE FUNCTION towpath.sent_to_run(its_run bigint, its_kind text, its_name text, its_key text, once text) RETURNS bigint
LANGUAGE plpgsql STRICT SET enable_sort = off AS $$
BEGIN
    RETURN (SELECT pk FROM towpath.signal
            WHERE run_pk = its_run AND kind = its_kind AND name = its_name AND key = its_key AND dedupe BETWEEN once AND once
            ORDER BY dedupe LIMIT 1);
END $$;

-- The same for a message that was sent with OrStart, to whichever run had the id.
CREATE FUNCTION towpath.sent_to_id(to_whom text, its_kind text, its_name text, its_key text, once text) RETURNS bigint
LANGUAGE plpgsql STRICT SET enable_sort = off AS $$
BEGIN
    RETURN (SELECT pk FROM towpath.signal
            WHERE addressee = to_whom AND kind = its_kind AND name = its_name AND key = its_key AND dedupe BETWEEN once AND once
            ORDER BY dedupe LIMIT 1);
END $$;

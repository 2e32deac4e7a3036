-- A commit whose wait for a synchronous standby was cancelled is visible, though no standby has it. A call that finds
-- its rows there already writes nothing, so its own commit would not wait, and it would vouch for what a failover can lose.
-- It therefore writes to this sequence, which takes no lock and leaves no garbage. Its commit then waits for all before it.
CREATE SEQUENCE towpath.durability;

CREATE FUNCTION towpath.await_durable() RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('synchronous_standby_names') <> '' THEN
        PERFORM setval('towpath.durability', 1);
    END IF;
END $$;

GRANT EXECUTE ON FUNCTION towpath.await_durable TO PUBLIC;

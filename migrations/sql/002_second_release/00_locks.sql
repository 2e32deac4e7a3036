-- Takes every lock that this migration needs, before it changes anything. Taken one at a time as it went, they could
-- deadlock with an application's transaction, and one long reader would keep all writers queued behind the migration.
DO $$
DECLARE
    -- Writers come to river_job last, and so must this.
    tables CONSTANT text[] := '{run,journal,signal,run_state,effect,evidence,plan,pass,line_start,work_limit,retention,queue_action,action,definition,lease,river_job}';
    views CONSTANT text[] := '{runs,effects,history,lapsed_reservation}';
    given CONSTANT text := current_setting('lock_timeout');
    gives_up CONSTANT timestamptz := clock_timestamp() + coalesce(nullif(given::interval, '0'), '5 min');
    try integer := 0;
    budget interval;
    try_ends timestamptz;
    relation text;
BEGIN
    -- This mode stops no writer. So it may wait for all the time that is left, which is what makes autovacuum give way.
    FOREACH relation IN ARRAY tables LOOP
        PERFORM set_config('lock_timeout', greatest(1, extract(epoch FROM gives_up - clock_timestamp()) * 1000)::integer::text, true);
        EXECUTE 'LOCK towpath.' || relation || ' IN SHARE UPDATE EXCLUSIVE MODE';
    END LOOP;
    LOOP
        -- From 25 to 800 ms, and round again. That is less than the default deadlock_timeout, so it is the migration that backs off.
        budget := interval '25 ms' * 2 ^ (try % 6);
        try_ends := clock_timestamp() + budget;
        BEGIN
            -- Locking a view locks its tables too, so the views come second.
            FOREACH relation IN ARRAY tables || views LOOP
                PERFORM set_config('lock_timeout', greatest(1, extract(epoch FROM try_ends - clock_timestamp()) * 1000)::integer::text, true);
                EXECUTE 'LOCK towpath.' || relation;
            END LOOP;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN -- which releases this try's locks
            IF clock_timestamp() > gives_up THEN
                RAISE EXCEPTION 'lock timeout: other transactions keep using %. End the long ones, such as a dump, and migrate again', relation
                USING ERRCODE = 'lock_not_available';
            END IF;
        END;
        PERFORM pg_sleep_for(budget * 2); -- writers catch up
        try := try + 1;
    END LOOP;
    PERFORM set_config('lock_timeout', given, true);
END $$;

-- How many of the jobs that the clean-up has deleted were due, and not yet taken, at each whole minute of the last day.
-- The console's chart of the backlog adds these to what it works out from the jobs that are still there.
CREATE TABLE towpath.past_backlog (
    minute timestamptz PRIMARY KEY,
    jobs   bigint NOT NULL
);

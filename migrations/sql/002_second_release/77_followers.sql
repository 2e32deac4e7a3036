-- An effect, a plan or a child wakes the run that started it. A follower is any other run that waits for it: a fork, or
-- a run that shares an effect by its id. Only a row that is watched pays for followers or for streams: see 79_watched.sql.
ALTER TABLE towpath.run ADD COLUMN watched boolean;
ALTER TABLE towpath.effect ADD COLUMN watched boolean;
ALTER TABLE towpath.plan ADD COLUMN watched boolean;

CREATE TABLE towpath.follower (
    kind   text NOT NULL, -- effect, plan or child
    row_pk bigint NOT NULL,
    run_pk bigint NOT NULL, -- 0 stands for whoever made an effect without sharing it
    wants  boolean,         -- of a run that shares an effect: whether it still wants the call made, and not undone
    PRIMARY KEY (kind, row_pk, run_pk)
);
CREATE INDEX follower_run ON towpath.follower ((run_pk + 0)); -- the + 0 keeps a search for one row to the primary key

-- Whether a follower may yet read a row.
CREATE FUNCTION towpath.followers_need(its_kind text, target bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (SELECT FROM towpath.follower WHERE kind = its_kind AND row_pk = target AND towpath.run_needs(run_pk, NULL));
END $$;

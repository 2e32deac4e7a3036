-- A marker is what retention leaves of an effect, for ever, so it stores as little as it can.
--
-- The marker of a success stores no status. That keeps it out of effect_by_age and effect_by_id, which would take more
-- room than the row itself, and it has two narrower indexes instead. Read a status that may be a marker's as
-- coalesce(status, 'succeeded'). A marker's queue is null if it was the default one, and the other columns here are read as zero.
ALTER TABLE towpath.effect
    ALTER COLUMN status DROP NOT NULL,
    ALTER COLUMN queue DROP NOT NULL,
    ALTER COLUMN revived_after DROP NOT NULL,
    ALTER COLUMN doubt_from DROP NOT NULL,
    ALTER COLUMN token DROP NOT NULL,
    ALTER COLUMN break_pk DROP NOT NULL;

-- See package listing. No row has a null status yet, so building these only reads the table.
CREATE INDEX marker_by_age ON towpath.effect (tenant, name, created_at) WITH (fillfactor = 100) WHERE status IS NULL;
CREATE INDEX marker_by_id ON towpath.effect (tenant, name, left(id, 24) COLLATE "C") WITH (fillfactor = 100) WHERE status IS NULL;

-- What an effect's note reads as. A marker stores none.
CREATE FUNCTION towpath.effect_note(note text, is_marker boolean) RETURNS text LANGUAGE sql IMMUTABLE
AS $$ SELECT coalesce(note, CASE WHEN is_marker THEN 'retention has deleted its input, result and attempts' END) $$;

CREATE OR REPLACE VIEW towpath.lapsed_reservation AS
SELECT l.tenant, l.mandate, l.effect_id, l.amount FROM towpath.ledger_entry l
WHERE l.state = 'reserved' AND NOT EXISTS (
    SELECT FROM towpath.effect e WHERE e.tenant = l.tenant AND e.id = l.effect_id
    AND (coalesce(e.status, 'succeeded') NOT IN ('dead_letter', 'cancelled') OR e.doubt_from <> 0 OR e.flagged) OFFSET 0);

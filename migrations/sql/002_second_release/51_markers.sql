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

-- The union lets a test of the status use an index, as coalesce would not. Its own conditions stand outside it, so that
-- a join can too. It calls no function, since its readers may have the right to none.
CREATE OR REPLACE VIEW towpath.effects AS
SELECT e.tenant, e.id, e.name AS effect, e.shown_status AS status, e.input, e.output, e.error,
       coalesce(e.note, CASE WHEN e.input IS NULL THEN 'retention has deleted its input, result and attempts' END) AS note,
       coalesce(e.queue, 'effects') AS queue, e.priority, e.headers, (SELECT r.id FROM towpath.run r WHERE r.pk = e.run_pk) AS run_id,
       (SELECT o.id FROM towpath.effect o WHERE o.pk = e.compensates) AS compensates,
       e.attempt AS attempts, e.reference, e.action_id, e.flagged, e.acknowledged,
       e.created_at, e.due_at AS next_attempt_at, e.unknown_since, e.finished_at
FROM (SELECT *, status AS shown_status, status IS NOT NULL AS shown FROM towpath.effect
      UNION ALL
      SELECT *, 'succeeded', status IS NULL FROM towpath.effect) e
WHERE e.shown;

CREATE OR REPLACE VIEW towpath.lapsed_reservation AS
SELECT l.tenant, l.mandate, l.effect_id, l.amount FROM towpath.ledger_entry l
WHERE l.state = 'reserved' AND NOT EXISTS (
    SELECT FROM towpath.effect e WHERE e.tenant = l.tenant AND e.id = l.effect_id
    AND (coalesce(e.status, 'succeeded') NOT IN ('dead_letter', 'cancelled') OR e.doubt_from <> 0 OR e.flagged) OFFSET 0);

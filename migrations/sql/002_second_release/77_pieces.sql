-- The large inputs of a run's calls often repeat each other, as a conversation's do. They are cut into pieces, and a run stores each piece once.
CREATE TABLE towpath.piece (
    run_pk     bigint NOT NULL,
    number     integer NOT NULL,
    generation integer NOT NULL,
    hash       bytea NOT NULL,
    text       text NOT NULL,
    PRIMARY KEY (run_pk, number)
);

-- Pairs of a first and a last number. Where this is set, the column input holds only the size in bytes.
ALTER TABLE towpath.effect ADD COLUMN pieces integer[];

-- The view effects spells this out too.
CREATE FUNCTION towpath.join_pieces(its_run bigint, pieces integer[]) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT string_agg(p.text, '' ORDER BY i, p.number) FROM generate_series(1, cardinality(pieces), 2) AS i, LATERAL (
        SELECT number, text FROM towpath.piece WHERE run_pk = its_run AND number BETWEEN pieces[i] AND pieces[i + 1] OFFSET 0) p);
END $$;

-- Deletes the pieces of a run that no effect has any more. A run that is going on adds only to those that its calls have.
CREATE FUNCTION towpath.drop_unused_pieces(its_run bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- Otherwise two clean-ups could each leave a piece to the other.
    PERFORM pg_advisory_xact_lock('towpath.piece'::regclass::integer, its_run::bit(32)::integer);
    DELETE FROM towpath.piece p USING (
        SELECT array_agg(int4range(pieces[i], pieces[i + 1], '[]')) AS used
        FROM towpath.effect, generate_series(1, cardinality(pieces), 2) AS i WHERE run_pk = its_run) kept
    WHERE run_pk = its_run AND (p.number <@ ANY (used)) IS NOT TRUE;
END $$;

-- The first release's console or client would give a compensation the size in place of the input. Its audit record is in the same transaction.
CREATE FUNCTION towpath.check_compensation_input() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM towpath.refuse_old_worker() FROM towpath.effect original JOIN towpath.effect undo ON undo.compensates = NEW.effect_pk
    WHERE original.pk = NEW.effect_pk AND original.pieces IS NOT NULL AND undo.pieces IS NULL AND undo.input IS NOT NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER action_refuses_old_compensation AFTER INSERT ON towpath.action
FOR EACH ROW WHEN (NEW.action = 'compensate') EXECUTE FUNCTION towpath.check_compensation_input();

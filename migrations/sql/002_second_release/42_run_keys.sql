-- A run's idempotency keys, and the ids of all that it starts, come from its id and a seed. The seed must be the same if
-- the run is lost and started again, so it is the database's installation and how often the id has been used before.
-- For a run of the first release it is the run's created_at.
ALTER TABLE towpath.run ADD COLUMN seeded_by_time boolean NOT NULL DEFAULT true;
ALTER TABLE towpath.run ALTER COLUMN seeded_by_time SET DEFAULT false;

-- A row stays for ever, so its hash is short. Ids that share one share a count, which does no harm: their keys differ by the id.
CREATE TABLE towpath.used_run_id (
    hash bigint PRIMARY KEY,
    uses integer NOT NULL -- runs with this id that have been deleted
);

CREATE FUNCTION towpath.run_id_hash(tenant text, id text) RETURNS bigint LANGUAGE sql STABLE
AS $$ SELECT ('x' || encode(substr(sha256(convert_to(tenant || chr(9) || id, 'UTF8')), 1, 8), 'hex'))::bit(64)::bigint $$;

CREATE FUNCTION towpath.note_used_run_id() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO towpath.used_run_id AS u (hash, uses) VALUES (towpath.run_id_hash(OLD.tenant, OLD.id), 1)
    ON CONFLICT (hash) DO UPDATE SET uses = u.uses + 1;
    RETURN NULL;
END $$;

CREATE TRIGGER run_notes_used_id AFTER DELETE ON towpath.run
FOR EACH ROW WHEN (NOT OLD.seeded_by_time) EXECUTE FUNCTION towpath.note_used_run_id();

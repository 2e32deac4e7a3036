-- The bytes in the largest result that a run had recorded when a worker last let go of it. Workers admit large work by bytes.
ALTER TABLE towpath.run ADD COLUMN largest_result integer NOT NULL DEFAULT 0;

-- About how many bytes a stored value takes once it is read. Only a compressed one has to be read to tell.
CREATE FUNCTION towpath.read_size(value json) RETURNS integer LANGUAGE sql STABLE
AS $$ SELECT CASE WHEN pg_column_compression(value) IS NULL THEN pg_column_size(value) ELSE octet_length(value::text) END $$;

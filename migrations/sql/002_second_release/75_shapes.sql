-- Workers publish the JSON Schema of what their definitions take and give. A signal that a run has waited
-- for is a definition too, of the kind 'signal', whose name is the workflow's, a tab and its own.
ALTER TABLE towpath.definition ADD COLUMN input_shape jsonb, ADD COLUMN result_shape jsonb, ADD COLUMN shape_hash text;

-- An untyped signal came through SQL, and shape_hash is that of the shape which was published then. If its run cannot
-- read it though the shape is the same, it counts as consumed, and set_aside says why.
ALTER TABLE towpath.signal ADD COLUMN untyped boolean, ADD COLUMN shape_hash text, ADD COLUMN set_aside text;
CREATE INDEX signal_set_aside ON towpath.signal (pk) WHERE set_aside IS NOT NULL;

-- The rest mirrors Shape.Check of package payload, for a value's top level.

CREATE FUNCTION towpath.json_type(value json) RETURNS text LANGUAGE sql IMMUTABLE
AS $$ SELECT CASE WHEN json_typeof(value) = 'number' AND value::text COLLATE "C" !~ '[.eE]' THEN 'integer' ELSE json_typeof(value) END $$;

-- Says how a value's type is wrong for a shape, or returns null.
CREATE FUNCTION towpath.wrong_type(value json, shape jsonb) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    got text := towpath.json_type(value);
    want text := coalesce(shape -> 'type' ->> 0, shape ->> 'type');
BEGIN
    IF want IS NULL OR got IN ('null', want) OR (got, want) = ('integer', 'number') OR (got = 'array' AND shape ? 'contentEncoding') THEN
        RETURN NULL;
    END IF;
    RETURN format('is %s %s, not %s %s', CASE WHEN got ~ '^[aio]' THEN 'an' ELSE 'a' END, got, CASE WHEN want ~ '^[aio]' THEN 'an' ELSE 'a' END, want);
END $$;

CREATE FUNCTION towpath.looks_zero(doc json) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN CASE json_typeof(doc)
        WHEN 'object' THEN NOT EXISTS (SELECT FROM json_each(doc) WHERE NOT towpath.looks_zero(value))
        WHEN 'array' THEN json_array_length(doc) = 0
        ELSE doc::text IN ('null', 'false', '""', '0', '"0001-01-01T00:00:00Z"') END;
END $$;

-- Says how an object does not fit a struct's shape, or returns null.
CREATE FUNCTION towpath.wrong_keys(doc json, shape jsonb) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    known jsonb := shape -> 'properties';
    problem text;
BEGIN
    WITH given AS MATERIALIZED (
        SELECT key, value, CASE WHEN known ? key THEN key ELSE (SELECT min(k) FROM jsonb_object_keys(known) k WHERE lower(k) = lower(key)) END AS name
        FROM json_each(doc)),
    extra AS MATERIALIZED (SELECT key, value FROM given WHERE name IS NULL AND NOT towpath.looks_zero(value)),
    missing AS MATERIALIZED (SELECT name FROM jsonb_object_keys(known) name EXCEPT SELECT name FROM given)
    SELECT coalesce(
        (SELECT format('its part %s %s', towpath.quoted(key), wrong) FROM given, towpath.wrong_type(value, known -> name) wrong
         WHERE wrong IS NOT NULL ORDER BY key LIMIT 1),
        (SELECT format('it has the unknown key %s and lacks %s, which looks like a rename or a slip', towpath.quoted(left(key, 80)), towpath.quoted(m.name))
         FROM missing m, extra, LATERAL (
             SELECT least(length(key), length(m.name)) >= 3 AND abs(length(key) - length(m.name)) <= 2
                    AND (lower(left(key, 3)) = lower(left(m.name, 3)) OR lower(right(key, 3)) = lower(right(m.name, 3)))) AS a(alike)
         WHERE alike OR shape -> 'required' ? m.name OR NOT EXISTS (SELECT FROM given WHERE name IS NOT NULL)
         ORDER BY alike DESC, towpath.wrong_type(value, known -> m.name) IS NULL DESC, m.name, key LIMIT 1))
    INTO problem;
    RETURN problem;
EXCEPTION WHEN untranslatable_character OR invalid_text_representation OR feature_not_supported THEN
    RETURN NULL; -- Postgres cannot take apart a value with \u0000, say, so this one is left to the worker
END $$;

CREATE FUNCTION towpath.check_shape(what text, doc text, shape jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    problem text;
BEGIN
    IF shape IS NULL THEN
        RETURN;
    END IF;
    problem := 'it ' || towpath.wrong_type(doc::json, shape);
    IF problem IS NULL AND shape ? 'properties' AND starts_with(doc, '{') THEN
        problem := towpath.wrong_keys(doc::json, shape);
    END IF;
    IF problem IS NOT NULL THEN
        PERFORM towpath.refuse('TP400', '%s does not fit: %s. `towpath definitions` shows what is expected', what, problem);
    END IF;
END $$;

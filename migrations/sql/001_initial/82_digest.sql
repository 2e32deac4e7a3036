-- The canonical form of payload.Canonical, for JSON that checked_json has returned. It works on the text,
-- since jsonb rewrites numbers, and Postgres's JSON functions refuse \u0000 and lone surrogates.
--
-- JSON holds no bare control character, so those can stand for other things meanwhile:
--   chr(1) and two hex digits   a control character, which so still sorts first
--   chr(2), chr(3)              a quote and a backslash inside a string
--   chr(4), chr(5)              where the text is cut

-- Leaves each character of a string with one spelling, and no quote but those around it.
CREATE FUNCTION towpath.json_unescaped(given text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    doc text COLLATE "C" := replace(replace(replace(given COLLATE "C", E'\\\\', chr(3)), E'\\"', chr(2)), E'\\/', '/');
    pair text[] COLLATE "C";
BEGIN
    FOREACH pair SLICE 1 IN ARRAY '{{b,08},{t,09},{n,0a},{f,0c},{r,0d}}'::text[] LOOP
        doc := replace(doc, E'\\' || pair[1], chr(1) || pair[2]);
    END LOOP;
    IF strpos(doc, E'\\') = 0 THEN
        RETURN doc;
    END IF;
    doc := replace(replace(replace(doc, E'\\u0022', chr(2)), E'\\u005c', chr(3)), E'\\u005C', chr(3));
    doc := replace(replace(doc, E'\\u000', chr(1) || '0'), E'\\u001', chr(1) || '1');
    IF strpos(doc, chr(1)) > 0 THEN
        FOREACH pair SLICE 1 IN ARRAY '{{A,a},{B,b},{C,c},{D,d},{E,e},{F,f}}'::text[] LOOP
            doc := replace(replace(doc, chr(1) || '0' || pair[1], chr(1) || '0' || pair[2]), chr(1) || '1' || pair[1], chr(1) || '1' || pair[2]);
        END LOOP;
    END IF;
    -- Pairs of surrogates lose their u, which unistr does not need. Those that keep it are alone.
    doc := regexp_replace(doc, E'\\\\u([dD][89abAB]..)\\\\u([dD][c-fC-F]..)', E'\\\\\\1\\\\\\2', 'g');
    RETURN unistr(regexp_replace(doc, E'\\\\u[dD][89a-fA-F]..', E'\\\\fffd', 'g'));
END $$;

CREATE FUNCTION towpath.json_escaped(given text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    doc text COLLATE "C" := given COLLATE "C";
    pair text[] COLLATE "C";
BEGIN
    FOREACH pair SLICE 1 IN ARRAY '{{b,08},{t,09},{n,0a},{f,0c},{r,0d}}'::text[] LOOP
        doc := replace(doc, chr(1) || pair[2], E'\\' || pair[1]);
    END LOOP;
    RETURN replace(replace(replace(doc, chr(1), E'\\u00'), chr(2), E'\\"'), chr(3), E'\\\\');
END $$;

-- Sorts the members of every object, and keeps the last of those that share a key.
--
-- The text is cut before each brace and key. Sorting moves a member by some number of pieces, and all
-- inside it with it, so a running sum gives each piece its place. Building each object from its
-- members would copy the text once for every level that it is deep.
CREATE FUNCTION towpath.json_sorted(given text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    doc text COLLATE "C" := regexp_replace(given COLLATE "C", ',?("[^"]*":)|("[^"]*"|[{}])', chr(4) || E'\\1' || chr(5) || E'\\2', 'g');
BEGIN
    doc := replace(replace(doc, chr(4) || chr(5) || '"', '"'), chr(5), '');
    RETURN (
        WITH pieces AS (
            SELECT n, piece, side, sum(-side) OVER (ORDER BY n) + (side = 1)::integer AS depth,
                   CASE WHEN side = 0 AND n > 1 THEN translate(split_part(piece, '"', 2), chr(2) || chr(3), E'"\\') END AS key
            FROM string_to_table(doc, chr(4)) WITH ORDINALITY AS p(piece, n),
                 LATERAL (SELECT CASE left(piece, 1) WHEN '{' THEN -1 WHEN '}' THEN 1 ELSE 0 END) AS s(side)),
        members AS (
            SELECT n, piece, side, key, coalesce(max(n) FILTER (WHERE side = -1) OVER level, n) AS object,
                   coalesce(lead(n) OVER level - n, 0)::integer AS size
            FROM pieces WINDOW level AS (PARTITION BY depth ORDER BY n)),
        sorted AS (
            SELECT n, object, CASE WHEN side = 0 AND lag(side) OVER by_key = 0 THEN ',' || piece ELSE piece END AS piece,
                   object + sum(size) OVER by_key - size - n AS shift, coalesce(key = lag(key) OVER by_key, false)::integer AS dropped
            FROM members WINDOW by_key AS (PARTITION BY object ORDER BY side, key COLLATE "C", n DESC)),
        changes AS (
            SELECT n, piece, (shift - lag(shift, 1, 0::bigint) OVER written)::integer AS shift, dropped - lag(dropped, 1, 0) OVER written AS dropped
            FROM sorted WINDOW written AS (PARTITION BY object ORDER BY n)),
        placed AS (
            SELECT piece, n + sum(shift) OVER whole AS place, sum(dropped) OVER whole AS dropped
            FROM changes WINDOW whole AS (ORDER BY n))
        SELECT string_agg(piece, '' ORDER BY place) FROM placed WHERE dropped = 0);
END $$;

CREATE FUNCTION towpath.json_canonical(given text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    doc text COLLATE "C" := given COLLATE "C";
    escapes boolean := strpos(doc, E'\\') > 0;
BEGIN
    IF escapes THEN
        doc := towpath.json_unescaped(doc);
    END IF;
    IF strpos(doc, ',"') > 0 AND strpos(doc, '":') > 0 THEN -- else no object has a second member
        doc := towpath.json_sorted(doc);
    END IF;
    RETURN CASE WHEN escapes THEN towpath.json_escaped(doc) ELSE doc END;
END $$;

CREATE FUNCTION towpath.json_digest(doc text) RETURNS bytea LANGUAGE sql
AS $$ SELECT sha256(convert_to(towpath.json_canonical(doc), 'UTF8')) $$;

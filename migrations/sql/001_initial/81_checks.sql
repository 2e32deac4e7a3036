-- What the functions of the SQL interface check and compute. Each mirrors package payload, and runs
-- under its caller's settings.

-- The codes are TP400 (invalid), TP404 (not found), TP409 (conflict) and TP413 (too large).
CREATE FUNCTION towpath.refuse(code text, message text, VARIADIC args text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = code, MESSAGE = format(message, VARIADIC args);
END $$;

CREATE FUNCTION towpath.quoted(name text) RETURNS text LANGUAGE sql STABLE AS $$ SELECT to_json(name)::text $$;

CREATE FUNCTION towpath.checked_name(what text, name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    bytes bytea := convert_to(name, 'UTF8');
BEGIN
    IF coalesce(length(bytes), 0) = 0 THEN
        PERFORM towpath.refuse('TP400', '%s is empty', what);
    ELSIF length(bytes) > 255 THEN
        PERFORM towpath.refuse('TP413', '%s is %s bytes, over the limit of 255: shorten or hash it', what, length(bytes)::text);
    ELSIF encode(bytes, 'hex') ~ '^(?:..)*(?:[01].|7f|c2[89].)' THEN
        PERFORM towpath.refuse('TP400', '%s holds a control character: remove it', what);
    END IF;
    RETURN name;
END $$;

-- An id that sorts by time, which keeps inserts to one end of the index.
CREATE FUNCTION towpath.new_id() RETURNS text LANGUAGE sql AS $$
    SELECT lpad(to_hex((extract(epoch FROM clock_timestamp()) * 1000)::bigint), 11, '0') || '-'
           || left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 20)
$$;

-- The patterns below are written with E'', which reads the same under any setting.
CREATE FUNCTION towpath.json_depth(doc text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    brackets text COLLATE "C" := regexp_replace(doc COLLATE "C", E'"(?:[^"\\\\]|\\\\.)*"|[^][{}"]+', '', 'g');
BEGIN
    -- Between two peaks the level only falls, and then only rises.
    RETURN (SELECT coalesce(max(level) + 1, 0) FROM (
        SELECT sum(2 * length(ltrim(slope, ']')) - length(slope)) OVER (ORDER BY n) AS level
        FROM string_to_table(translate(brackets, '{}', '[]'), '[]') WITH ORDINALITY AS s(slope, n)) peaks);
END $$;

-- Returns a payload as it is stored: valid, within the limits, and with no spacing between its tokens.
CREATE FUNCTION towpath.checked_json(what text, given text, max_bytes integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    doc text COLLATE "C" := given COLLATE "C";
    size bigint := octet_length(doc);
    too_deep boolean := false;
    detail text;
BEGIN
    max_bytes := coalesce(max_bytes, 4194304);
    IF doc IS NULL THEN
        PERFORM towpath.refuse('TP400', '%s is NULL: pass JSON, such as ''{}'' or ''null''', what);
    ELSIF size > 8 * greatest(max_bytes, 4194304)::bigint THEN -- more than indentation explains, so it is not even read
        PERFORM towpath.refuse('TP413', '%s is %s bytes, over the limit of %s: store it elsewhere and pass a reference',
                               what, size::text, max_bytes::text);
    ELSIF ascii(doc) = 65279 THEN -- a byte order mark
        doc := substr(doc, 2);
    END IF;
    -- Spacing does not count, and the exact size takes longer to find than a refusal should.
    IF size > max_bytes THEN
        size := octet_length(replace(replace(replace(replace(doc, ' ', ''), E'\n', ''), E'\r', ''), E'\t', ''));
    END IF;
    IF size <= max_bytes THEN
        BEGIN
            doc := doc::json;
        EXCEPTION
            WHEN statement_too_complex THEN
                too_deep := true;
            WHEN invalid_text_representation THEN
                GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
                PERFORM towpath.refuse('TP400', '%s is not JSON: %s', what, left(detail, 200));
        END;
        IF too_deep OR (size > 2000 AND octet_length(doc) - octet_length(replace(replace(doc, '[', ''), '{', '')) > 1000
                        AND towpath.json_depth(doc) > 1000) THEN
            PERFORM towpath.refuse('TP413', '%s is nested more than the limit of 1000 levels deep: flatten it', what);
        END IF;
        IF doc ~ E'[ \t\r\n]' THEN
            doc := regexp_replace(doc, E'("(?:[^"\\\\]|\\\\.)*")|[ \t\r\n]+', E'\\1', 'g');
        END IF;
        size := octet_length(doc);
    END IF;
    IF size > max_bytes THEN
        PERFORM towpath.refuse('TP413', '%s is at least %s bytes, over the limit of %s: store it elsewhere and pass a reference',
                               what, size::text, max_bytes::text);
    END IF;
    RETURN doc;
END $$;

-- The clock that every due time is read from.
CREATE FUNCTION towpath.now() RETURNS timestamptz LANGUAGE sql AS 'SELECT clock_timestamp()';

-- Labels are an object of strings on their row. The table label is their index, which triggers keep, so
-- that a page of the newest rows with a label costs the same however many have it.
ALTER TABLE towpath.run ADD COLUMN labels jsonb;
ALTER TABLE towpath.effect ADD COLUMN labels jsonb;
ALTER TABLE towpath.plan ADD COLUMN labels jsonb;

CREATE TABLE towpath.label (
    kind       text NOT NULL, -- run, effect or plan
    tenant     text NOT NULL,
    key        text NOT NULL,
    value      text NOT NULL,
    created_at timestamptz NOT NULL, -- the row's
    row_pk     bigint NOT NULL,
    PRIMARY KEY (tenant, key, value, kind, created_at, row_pk)
);

CREATE FUNCTION towpath.index_labels() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    gone record;
BEGIN
    FOR gone IN SELECT * FROM jsonb_each_text(OLD.labels) WHERE value IS DISTINCT FROM NEW.labels ->> key LOOP
        DELETE FROM towpath.label
        WHERE tenant = OLD.tenant AND key = gone.key AND value = gone.value AND kind = TG_TABLE_NAME::text COLLATE "default"
          AND created_at = OLD.created_at AND row_pk = OLD.pk;
    END LOOP;
    INSERT INTO towpath.label
    SELECT TG_TABLE_NAME, NEW.tenant, key, value, NEW.created_at, NEW.pk FROM jsonb_each_text(NEW.labels) WHERE value IS DISTINCT FROM OLD.labels ->> key;
    RETURN NULL;
END $$;

CREATE TRIGGER run_gets_labels AFTER INSERT ON towpath.run FOR EACH ROW WHEN (NEW.labels IS NOT NULL) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER run_changes_labels AFTER UPDATE OF labels ON towpath.run FOR EACH ROW WHEN (OLD.labels IS DISTINCT FROM NEW.labels) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER run_drops_labels AFTER DELETE ON towpath.run FOR EACH ROW WHEN (OLD.labels IS NOT NULL) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER effect_gets_labels AFTER INSERT ON towpath.effect FOR EACH ROW WHEN (NEW.labels IS NOT NULL) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER effect_changes_labels AFTER UPDATE OF labels ON towpath.effect FOR EACH ROW WHEN (OLD.labels IS DISTINCT FROM NEW.labels) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER plan_gets_labels AFTER INSERT ON towpath.plan FOR EACH ROW WHEN (NEW.labels IS NOT NULL) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER plan_changes_labels AFTER UPDATE OF labels ON towpath.plan FOR EACH ROW WHEN (OLD.labels IS DISTINCT FROM NEW.labels) EXECUTE FUNCTION towpath.index_labels();
CREATE TRIGGER plan_drops_labels AFTER DELETE ON towpath.plan FOR EACH ROW WHEN (OLD.labels IS NOT NULL) EXECUTE FUNCTION towpath.index_labels();

-- Mirrors payload.EncodeLabels.
CREATE FUNCTION towpath.checked_labels(given jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    label record;
    total bigint;
BEGIN
    IF given IS NULL THEN
        RETURN NULL;
    ELSIF jsonb_typeof(given) <> 'object' THEN
        PERFORM towpath.refuse('TP400', 'the labels are not an object of strings: write them as %s', '{"customer": "42"}');
    END IF;
    SELECT count(*) INTO total FROM jsonb_object_keys(given);
    IF total > 16 THEN
        PERFORM towpath.refuse('TP413', 'there are %s labels, over the limit of 16: drop some, such as %s',
                               total::text, towpath.quoted(left((SELECT max(key) FROM jsonb_object_keys(given) key), 80)));
    END IF;
    FOR label IN SELECT * FROM jsonb_each(given) LOOP
        PERFORM towpath.checked_name('the name of label ' || towpath.quoted(left(label.key, 40)), label.key);
        IF jsonb_typeof(label.value) <> 'string' OR strpos(label.key, '=') > 0 THEN
            PERFORM towpath.refuse('TP400', 'label %s needs a string as its value, and no = in its name', towpath.quoted(label.key));
        END IF;
        PERFORM towpath.checked_name('the value of label ' || towpath.quoted(label.key), label.value #>> '{}');
    END LOOP;
    RETURN nullif(given, '{}');
END $$;

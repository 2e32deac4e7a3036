-- Who has declared a break, or has said that one lost nothing, and why. The record keeps the lost time
-- itself, since an open inquiry's row is replaced when the next inquiry takes it over.
CREATE TABLE towpath.break_action (
    pk         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    break_pk   bigint NOT NULL,
    lost_from  timestamptz NOT NULL,
    lost_until timestamptz NOT NULL,
    action     text NOT NULL, -- declare or nothing-lost
    actor      text NOT NULL,
    reason     text NOT NULL,
    taken_at   timestamptz NOT NULL DEFAULT towpath.clock()
);

CREATE TRIGGER break_action_is_final BEFORE UPDATE OR DELETE OR TRUNCATE ON towpath.break_action
FOR EACH STATEMENT EXECUTE FUNCTION towpath.refuse_edit();

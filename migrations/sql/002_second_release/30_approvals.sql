-- A definition of the kind 'authorizer' says that only a worker with an authorizer may send the
-- effects of that name. This is the record of who has removed one, and why.
CREATE TABLE towpath.approval_lift (
    pk        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name      text NOT NULL,
    actor     text NOT NULL,
    reason    text NOT NULL,
    lifted_at timestamptz NOT NULL DEFAULT towpath.clock()
);

CREATE TRIGGER approval_lift_is_final BEFORE UPDATE OR DELETE OR TRUNCATE ON towpath.approval_lift
FOR EACH STATEMENT EXECUTE FUNCTION towpath.refuse_edit();

ALTER TABLE towpath.evidence
    ADD COLUMN failure json, -- the provider got the call, and it failed for good with this error
    ADD COLUMN disputed boolean NOT NULL DEFAULT false;

-- A dispute names only the provider's own id for the call.
CREATE INDEX effect_reference ON towpath.effect (reference) WHERE reference IS NOT NULL;

ALTER TABLE towpath.evidence
    ADD COLUMN failure json, -- the provider got the call, and it failed for good with this error
    ADD COLUMN disputed boolean NOT NULL DEFAULT false;

-- A dispute names only the provider's own id for the call. A whole one could be too long for an index.
CREATE INDEX effect_reference ON towpath.effect (left(reference, 200) COLLATE "C") WHERE reference IS NOT NULL;

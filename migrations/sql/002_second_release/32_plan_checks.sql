-- A reconciliation pass asks about unknown plans as it does about unknown effects.
ALTER TABLE towpath.plan
    ADD COLUMN unknown_at  timestamptz, -- its last change, while it is unknown. An attempt that has reported back had done so by then
    ADD COLUMN checked_at  timestamptz, -- when a pass last took it up
    ADD COLUMN check_owner text,        -- the worker that is asking the provider, until check_until
    ADD COLUMN check_until timestamptz;
CREATE INDEX plan_unchecked ON towpath.plan (name, greatest(checked_at, unknown_at, created_at)) WHERE status = 'unknown';

ALTER TABLE towpath.pass ADD COLUMN plans boolean NOT NULL DEFAULT false; -- its name is a plan's

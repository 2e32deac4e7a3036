-- When an effect was last given a fresh set of attempts. Retry.For counts from then, or else from its first attempt.
ALTER TABLE towpath.effect ADD COLUMN revived_at timestamptz;

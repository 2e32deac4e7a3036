-- When the thing that an entry waited for happened, if that was before the entry was recorded.
-- A Select compares these times, so that its winner does not depend on when a worker came to look.
ALTER TABLE towpath.journal ADD COLUMN ready_at timestamptz;

-- When the thing that an entry waited for happened, if that was before the entry was recorded.
-- A Select compares these times, so that its winner does not depend on when a worker came to look.
ALTER TABLE towpath.journal ADD COLUMN ready_at timestamptz;

-- Origin marks a row that a fork has from its source: inherited if from before the cut, and reused if from after it.
-- A fingerprint stands for a large input, and lets replay check that without encoding it.
ALTER TABLE towpath.journal ADD COLUMN origin text, ADD COLUMN fingerprint bytea;

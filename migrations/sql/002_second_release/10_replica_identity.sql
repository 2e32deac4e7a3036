-- Under a publication of all tables, Postgres deletes only from a table that has a replica identity.
-- These rows have no key, so the whole row stands for itself.
ALTER TABLE towpath.line_start REPLICA IDENTITY FULL;

CREATE OR REPLACE VIEW towpath.runs AS
SELECT r.tenant, r.id, r.workflow, r.status, r.input, r.output, r.error, r.note, r.queue, r.priority, r.headers,
       (SELECT p.id FROM towpath.run p WHERE p.pk = r.parent_pk) AS parent_id, r.generation, r.owner AS worker,
       r.created_at, r.scheduled_at, r.started_at, r.finished_at, r.labels, r.forked_from
FROM towpath.run r;

CREATE VIEW towpath.states AS
SELECT r.tenant, r.id AS run_id, s.name, s.value FROM towpath.run r JOIN towpath.run_state s ON s.run_pk = r.pk;

-- The way into the index of labels.
CREATE VIEW towpath.labels AS
SELECT l.tenant, l.key, l.value, l.kind, CASE l.kind
           WHEN 'run' THEN (SELECT id FROM towpath.run WHERE pk = l.row_pk)
           WHEN 'effect' THEN (SELECT id FROM towpath.effect WHERE pk = l.row_pk)
           ELSE (SELECT id FROM towpath.plan WHERE pk = l.row_pk) END AS id, l.created_at
FROM towpath.label l;

-- A marker stores no status: see 51_markers.sql. The union lets a test of the status use an index, as coalesce would not. Its own conditions stand outside it, so that
-- a join can too. It calls no function, since its readers may have the right to none.
CREATE OR REPLACE VIEW towpath.effects AS
SELECT e.tenant, e.id, e.name AS effect, e.shown_status AS status, CASE WHEN e.pieces IS NULL THEN e.input ELSE (
           SELECT string_agg(p.text, '' ORDER BY i, p.number)::json FROM generate_series(1, cardinality(e.pieces), 2) AS i, LATERAL (
               SELECT number, text FROM towpath.piece WHERE run_pk = e.run_pk AND number BETWEEN e.pieces[i] AND e.pieces[i + 1] OFFSET 0) p) END AS input,
       e.output, e.error,
       coalesce(e.note, CASE WHEN e.input IS NULL THEN 'retention has deleted its input, result and attempts' END) AS note,
       coalesce(e.queue, 'effects') AS queue, e.priority, e.headers, (SELECT r.id FROM towpath.run r WHERE r.pk = e.run_pk) AS run_id,
       (SELECT o.id FROM towpath.effect o WHERE o.pk = e.compensates) AS compensates,
       e.attempt AS attempts, e.reference, e.action_id, e.flagged, e.acknowledged,
       e.created_at, e.due_at AS next_attempt_at, e.unknown_since, e.finished_at, e.labels
FROM (SELECT *, status AS shown_status, status IS NOT NULL AS shown FROM towpath.effect
      UNION ALL
      SELECT *, 'succeeded', status IS NULL FROM towpath.effect) e
WHERE e.shown;

CREATE OR REPLACE VIEW towpath.history AS
SELECT r.tenant, r.id AS run_id, h.* FROM towpath.run r CROSS JOIN LATERAL (
    SELECT j.generation, j.seq, j.branch, j.name, j.occurrence, j.kind, j.status, j.attempt, j.output, j.error,
           j.worker, NULL AS actor, j.origin AS note, j.due_at, j.started_at, j.recorded_at,
           NULL AS effect_id, NULL AS plan_id, NULL::integer AS plan_step
    FROM towpath.journal j WHERE j.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, e.name, NULL, 'attempt', coalesce(a.outcome, 'running'), a.number, NULL, a.error,
           a.worker, NULL, NULL, a.deadline, a.started_at, coalesce(a.ended_at, a.started_at), e.id, NULL, NULL
    FROM towpath.effect e JOIN towpath.attempt a ON a.effect_pk = e.pk WHERE e.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, e.name, NULL, 'resolution', s.outcome, s.attempt, NULL, NULL,
           NULL, s.actor, s.note, NULL, s.resolved_at, s.resolved_at, e.id, NULL, NULL
    FROM towpath.effect e JOIN towpath.resolution s ON s.effect_pk = e.pk WHERE e.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, p.name, NULL, 'resolution', s.outcome, s.attempt, NULL, NULL,
           NULL, s.actor, s.note, NULL, s.resolved_at, s.resolved_at, NULL, p.id, s.step
    FROM towpath.plan p JOIN towpath.resolution s ON s.plan_pk = p.pk WHERE p.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, a.action, NULL, 'action', 'completed', NULL, NULL, NULL,
           NULL, a.actor, a.reason, NULL, a.taken_at, a.taken_at, NULL, NULL, NULL
    FROM towpath.action a WHERE a.run_pk = r.pk
  UNION ALL
    SELECT NULL, NULL, NULL, s.name || CASE WHEN s.key <> '' THEN '[' || s.key || ']' ELSE '' END, NULL, s.kind,
           CASE WHEN s.set_aside IS NOT NULL THEN 'set_aside' WHEN r.finished_at IS NULL THEN 'queued' ELSE 'undelivered' END, NULL, s.payload, NULL,
           NULL, NULL, s.set_aside, NULL, s.sent_at, s.sent_at, NULL, NULL, NULL
    FROM towpath.signal s WHERE s.run_pk = r.pk AND (s.consumed_at IS NULL OR s.set_aside IS NOT NULL)
) h;

CREATE OR REPLACE VIEW towpath.history AS
SELECT r.tenant, r.id AS run_id, h.* FROM towpath.run r CROSS JOIN LATERAL (
    SELECT j.generation, j.seq, j.branch, j.name, j.occurrence, j.kind, j.status, j.attempt, j.output, j.error,
           j.worker, NULL AS actor, NULL AS note, j.due_at, j.started_at, j.recorded_at,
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

CREATE VIEW towpath.runs AS
SELECT r.tenant, r.id, r.workflow, r.status, r.input, r.output, r.error, r.note, r.queue, r.priority, r.headers,
       (SELECT p.id FROM towpath.run p WHERE p.pk = r.parent_pk) AS parent_id, r.generation, r.owner AS worker,
       r.created_at, r.scheduled_at, r.started_at, r.finished_at
FROM towpath.run r;

CREATE VIEW towpath.effects AS
SELECT e.tenant, e.id, e.name AS effect, e.status, e.input, e.output, e.error, e.note, e.queue, e.priority,
       e.headers, (SELECT r.id FROM towpath.run r WHERE r.pk = e.run_pk) AS run_id,
       (SELECT o.id FROM towpath.effect o WHERE o.pk = e.compensates) AS compensates,
       e.attempt AS attempts, e.reference, e.action_id, e.flagged, e.acknowledged,
       e.created_at, e.due_at AS next_attempt_at, e.unknown_since, e.finished_at
FROM towpath.effect e;

CREATE VIEW towpath.history AS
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
           CASE WHEN r.finished_at IS NULL THEN 'queued' ELSE 'undelivered' END, NULL, s.payload, NULL,
           NULL, NULL, NULL, NULL, s.sent_at, s.sent_at, NULL, NULL, NULL
    FROM towpath.signal s WHERE s.run_pk = r.pk AND s.consumed_at IS NULL
) h;

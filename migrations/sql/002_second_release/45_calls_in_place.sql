-- Whether a run's new effect is sure to be none that a break has lost, so that its first attempt may begin in the
-- commit that stores it. It errs towards no, which only leaves the effect to a job, and so to effect_loss.
CREATE FUNCTION towpath.untouched_by_breaks(its_run bigint, its_tenant text, its_id text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM towpath.lost_attempt WHERE tenant = its_tenant AND id = its_id) AND NOT EXISTS (
        SELECT FROM towpath.break b, LATERAL (SELECT created_at, schedule_id, parent_pk FROM towpath.run WHERE pk = its_run LIMIT 1) r
        WHERE b.pk > 0 AND CASE WHEN verdict = 'doubt' AND dismissed_at IS NULL THEN
            lost_until > clock_timestamp() - interval '1 day' OR r.created_at <= kept_until
            OR CASE WHEN r.schedule_id IS NOT NULL OR r.parent_pk IS NOT NULL THEN towpath.could_have_reached(b, its_run, '{effect}', 0) END END);
END $$;

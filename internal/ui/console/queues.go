package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

type queueRow struct {
	engine.QueueInfo

	Backlog inspect.Backlog
	Later   []limits.Pause // of others, since it was paused
}

type queuesView []queueRow

func (all queuesView) subjectOf(name string) (s subject) {
	for _, q := range all {
		if q.Name == name {
			s = subject{"queue", name, "active", "", fmt.Sprint(q.Paused, q.ChangedAt, q.Later), map[string]bool{"pause": !q.Paused, "resume": q.Paused}}
		}
		if q.Name == name && q.Paused {
			s.State = strings.TrimSuffix("paused by "+strings.Join(append([]string{q.Actor}, pg.Pluck(q.Later, func(p limits.Pause) string { return p.Actor })...), " and "), " by ")
		}
	}
	return s
}

func showQueues(v *visit) (any, error) {
	queues, err := v.all.ListQueues(v.ctx)
	if err != nil {
		return nil, err
	}
	if v.ID != "" && !slices.ContainsFunc(queues, func(q engine.QueueInfo) bool { return q.Name == v.ID }) {
		return nil, fault.New(fault.NotFound, "there is no queue %.60q", v.ID)
	}
	later, err := store.Of(v.all).Limits.LaterPauses(v.ctx)
	if err != nil {
		return nil, err
	}
	backlogs, err := inspect.Backlogs(v.ctx, v.all)
	rows := make(queuesView, len(queues))
	for i, q := range queues {
		rows[i] = queueRow{QueueInfo: q, Later: later[q.Name]}
		if at := slices.IndexFunc(backlogs, func(b inspect.Backlog) bool { return b.Queue == q.Name }); at >= 0 {
			rows[i].Backlog = backlogs[at]
		}
	}
	return rows, err
}

var queueActions = map[string]action{
	"pause": {
		Label: "Pause", Help: "Workers take no more jobs from it, for any tenant. What they have goes on until it ends or must wait.", leaves: true,
		do: func(v *visit, by operator) (string, error) {
			return "Queue " + v.ID + " was paused.", v.all.PauseQueue(v.ctx, v.ID, by.options()...)
		},
	},
	"resume": {
		Label: "Resume", Tone: "primary", Help: "Workers take its jobs again, for all tenants.", leaves: true, exact: true,
		do: func(v *visit, by operator) (string, error) {
			return "Queue " + v.ID + " was resumed.", v.all.ResumeQueue(v.ctx, v.ID, by.options()...)
		},
	},
}

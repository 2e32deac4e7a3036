package engine

import (
	"maps"

	"github.com/towpath-dev/towpath/internal/replay"
)

// Labels tag work, as in Labels{"customer": "42"}, so that a [RunFilter], [EffectFilter] or [PlanFilter] can find it.
// A run's children, effects and plans inherit those that it has when it starts them.
//
// They add up, and the later value of a name wins. There may be 16, and a name or a value may have 255 bytes.
type Labels map[string]string

func (l Labels) forStart(o *options)   { o.Labels = Headers(l).over(o.Labels) }
func (l Labels) forChild(o *options)   { l.forStart(o) }
func (l Labels) forEnqueue(o *options) { l.forStart(o) }
func (l Labels) forCall(o *options)    { l.forStart(o) }

// SetLabels gives the run some labels, and leaves its others. An empty value removes one.
func SetLabels(w *Context, labels Labels) error {
	return w.branch().Act(replay.KindLabels, replay.KindLabels, func() (replay.Command, error) {
		return replay.SetLabels{Labels: maps.Clone(labels)}, nil
	})
}

package console

import (
	"encoding/json"

	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/store/streams"
)

const maxStreams, maxChunks = 5, 2000

// streamView is the end of a stream.
type streamView struct {
	streams.Head

	From     int64 // the first offset that is shown
	Passages []passage
}

// passage is chunks in a row from one attempt. Strings are joined as text, and any other value has a line.
type passage struct {
	Offset    int64
	Step      string
	Attempt   int
	Text      string
	Withdrawn bool
}

func (v *visit) readStreams(run runs.Key) (all []streamView, _ error) {
	table := store.Of(v.all).Streams
	heads, err := table.Heads(v.ctx, run)
	for _, head := range heads[:min(len(heads), maxStreams)] {
		chunks, err := table.Tail(v.ctx, run, head.Name, maxChunks, maxShown)
		if err != nil {
			return nil, err
		}
		if len(chunks) > 0 {
			head.Length = chunks[len(chunks)-1].Offset
			all = append(all, streamView{head, chunks[0].Offset, passagesOf(chunks)})
		}
	}
	return all, err
}

func passagesOf(chunks []streams.Chunk) (all []passage) {
	for _, c := range chunks {
		same := func(p passage) bool { return p.Step == c.Step && p.Attempt == c.Attempt }
		if c.Void {
			for i, p := range all {
				all[i].Withdrawn = p.Withdrawn || same(p)
			}
			continue
		}
		if n := len(all); n == 0 || !same(all[n-1]) || all[n-1].Withdrawn {
			all = append(all, passage{Offset: c.Offset, Step: c.Step, Attempt: c.Attempt})
		}
		var text string
		if c.Value[0] != '"' || json.Unmarshal(c.Value, &text) != nil {
			text = string(c.Value) + "\n"
		}
		all[len(all)-1].Text += text
	}
	return all
}

package replay

import (
	"encoding/json"
	"fmt"
	"time"
)

// The kinds of entry, as they are stored.
const (
	KindStep         = "step"
	KindSleep        = "sleep"
	KindSelect       = "select"
	KindEffect       = "effect"
	KindEnqueue      = "enqueue"
	KindPlan         = "plan"
	KindChild        = "child"
	KindBranch       = "branch"
	KindMap          = "map"
	KindCompensation = "compensation"
	KindSignal       = "signal"
	KindUpdate       = "update"
	KindEvent        = "event"
	KindSend         = "send"
	KindEmit         = "emit"
	KindReply        = "reply"
	KindState        = "state"
	KindLabels       = "labels"
	KindTicket       = "ticket"
	KindCallback     = "callback"
	KindNow          = "now"
	KindPatch        = "patch"
	KindGet          = "get"
	KindStop         = "stop"
	KindContinue     = "continue"
	KindClear        = "clear"
	KindFailing      = "failing"
	KindUndo         = "undo"
	KindSeal         = "seal"
	KindCancel       = "cancel"
	KindWrite        = "write"
)

// traits are what replay needs to know about a kind of entry.
type traits struct {
	// named kinds get their names from the code. They count their names together, so that a name
	// which changes its kind is caught. Every other kind counts by itself.
	named bool
	// hasSideEffect marks what could cost money if it were done twice, or forgotten.
	hasSideEffect bool
	// hasBranches marks an entry with other entries beneath it.
	hasBranches bool
	// takesTime marks an entry that its branch waits for, and so moves that branch's time on.
	takesTime bool
	// outward marks what others see. It is never done anew at a place that the run has passed.
	outward bool
	// awaitsOthers marks a wait that may need a signal or an event to end.
	awaitsOthers bool
}

// kinds describes every kind of entry.
var kinds = map[string]traits{
	KindStep:         {named: true, takesTime: true},
	KindSleep:        {named: true, takesTime: true},
	KindSelect:       {named: true, takesTime: true, awaitsOthers: true},
	KindEffect:       {named: true, takesTime: true, hasSideEffect: true, outward: true},
	KindEnqueue:      {named: true, hasSideEffect: true, outward: true},
	KindPlan:         {named: true, takesTime: true, hasSideEffect: true, outward: true},
	KindChild:        {named: true, takesTime: true, hasSideEffect: true, outward: true},
	KindBranch:       {named: true, hasBranches: true},
	KindMap:          {named: true, hasBranches: true},
	KindCompensation: {named: true, hasBranches: true},

	KindSignal:   {takesTime: true, awaitsOthers: true},
	KindUpdate:   {takesTime: true, awaitsOthers: true},
	KindEvent:    {takesTime: true, awaitsOthers: true},
	KindCallback: {takesTime: true, awaitsOthers: true},
	KindUndo:     {takesTime: true}, // the compensation of an effect
	KindGet:      {takesTime: true}, // recorded only if it is cancelled
	KindSend:     {outward: true},
	KindEmit:     {outward: true},
	KindCancel:   {outward: true}, // of a branch or a child
	KindWrite:    {outward: true}, // to a stream
	KindReply:    {},
	KindState:    {},
	KindLabels:   {},
	KindTicket:   {outward: true}, // a callback is opened
	KindNow:      {},
	KindPatch:    {},
	KindStop:     {}, // a Map that starts no more items
	KindContinue: {}, // recorded only if it is cancelled, or leaves branches to wait for
	KindClear:    {},
	KindSeal:     {},                    // the run has returned with its mailboxes empty: see poll.go
	KindFailing:  {hasSideEffect: true}, // compensations have begun
}

// family is the kind under which an entry's name is counted.
func family(kind string) string {
	if kinds[kind].named {
		return ""
	}
	return kind
}

// Key identifies an entry in a run's journal.
type Key struct {
	Branch     string
	Name       string
	Occurrence int
	Kind       string
}

// Status is how far an entry has got.
type Status string

// An entry that is completed or failed is done: replay returns what it holds.
const (
	Started   Status = "started"
	Retrying  Status = "retrying"
	Completed Status = "completed"
	Failed    Status = "failed"
	Reopened  Status = "reopened"
)

// Entry is one row of a journal. A later row with the same key supersedes it.
type Entry struct {
	Key

	Seq       int64
	Position  int // the entry's place in its branch's code
	Status    Status
	Attempt   int
	Choice    int   // a Select's winner, a Map's size, a patch's side, a step's lost attempts
	Ref       int64 // the effect, child, plan, message or event
	Digest    []byte
	Output    []byte
	Error     []byte
	DueAt     time.Time
	StartedAt time.Time
	// ReadyAt is when the outcome came about. For a row that leaves it zero, that is when the row is committed.
	ReadyAt time.Time

	Origin      Origin
	Fingerprint []byte // of a large input: see [Call]
}

// Done reports whether the entry holds its outcome.
func (e *Entry) Done() bool { return e.Status == Completed || e.Status == Failed }

func (e *Entry) isWait() bool { return e.Kind == KindSleep || kinds[e.Kind].awaitsOthers }

// describe names an entry for a person.
func (e *Entry) describe() string {
	text := fmt.Sprintf("%s %q", e.Kind, e.Name)
	if e.Occurrence > 0 {
		text += fmt.Sprintf(" (number %d of that name)", e.Occurrence+1)
	}
	if e.Branch != "" {
		text += " in branch " + e.Branch
	}
	return text
}

// exported holds the parts of an entry that mean nothing to a reader of a history.
type exported struct {
	Position int    `json:"position,omitempty"`
	Choice   int    `json:"choice,omitempty"`
	Ref      int64  `json:"ref,omitempty"`
	Digest   []byte `json:"digest,omitempty"`
	Origin   Origin `json:"origin,omitempty"`
}

// ExportReplay returns what an exported history needs of the entry for replay, or nil if it is no row of a journal.
func (e *Entry) ExportReplay() []byte {
	if e.Seq == 0 {
		return nil
	}
	data, _ := json.Marshal(exported{e.Position, e.Choice, e.Ref, e.Digest, e.Origin}) // numbers and bytes always encode
	return data
}

// ImportReplay reads what ExportReplay wrote.
func (e *Entry) ImportReplay(data []byte) error {
	var f exported
	err := json.Unmarshal(data, &f)
	e.Position, e.Choice, e.Ref, e.Digest, e.Origin = f.Position, f.Choice, f.Ref, f.Digest, f.Origin
	return err
}

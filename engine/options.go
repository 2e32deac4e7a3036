package engine

import (
	"maps"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/runner"
)

// The kinds of option. Each option compiles only where it means something.
type (
	// WorkflowOption is a [Queue], [Priority], [Headers], [RunTimeout], [AtOnce] or [Retention].
	WorkflowOption interface{ forWorkflow(*options) }
	// StartOption is a [Queue], [Priority], [Headers], [Labels], [FairKey], [RunTimeout], [StartAt] or [Reuse].
	StartOption interface{ forStart(*options) }
	// ChildOption is a [ChildID], [Detached], or any [StartOption] but [Reuse].
	ChildOption interface{ forChild(*options) }
	// StepOption is a [Timeout] or [Retry].
	StepOption interface{ forStep(*options) }
	// WaitOption is a [Timeout].
	WaitOption interface{ forWait(*options) }
	// SendOption is a [DuplicateKey], or the result of [Workflow.OrStart].
	SendOption interface{ forSend(*options) }
	// BranchOption is [Shielded].
	BranchOption interface{ forBranch(*options) }
	// MapOption is [FailFast].
	MapOption interface{ forMap(*options) }
	// EffectOption is a [Queue], [Priority], [Headers], [Timeout], [Retry], [Strict], [Lenient], [RepeatSafe],
	// [InputMayChange], [Interruptible], [CheckAfter], [AtOnce], [Rate] or [Retention].
	EffectOption interface{ forEffect(*options) }
	// EnqueueOption is a [Queue], [Priority], [Headers], [Labels], [FairKey] or [StartAt].
	EnqueueOption interface{ forEnqueue(*options) }
	// CallOption is an [EnqueueOption], [EffectID], [CompensateOnFailure] or [FailIfUnknown].
	CallOption interface{ forCall(*options) }
	// OperatorOption is an [Actor] or [Reason].
	OperatorOption interface{ forOperator(*options) }
	// ForkOption is a [CallAgain], an [Actor] or a [Reason].
	ForkOption interface{ forFork(*options) }
)

type options = runner.Options

// gather applies options over the given ones.
func gather[O any](base options, opts []O, apply func(O, *options)) options {
	if len(opts) == 0 {
		return base
	}
	o := new(base) // only now on the heap
	for _, opt := range opts {
		apply(opt, o)
	}
	return *o
}

// Queue sends work to a queue other than "workflows" or "effects". A worker
// listens on the queues of its definitions, and on those in [Config].Queues.
type Queue string

func (q Queue) forWorkflow(o *options) { o.Queue = string(q) }
func (q Queue) forStart(o *options)    { q.forWorkflow(o) }
func (q Queue) forChild(o *options)    { q.forWorkflow(o) }
func (q Queue) forEffect(o *options)   { q.forWorkflow(o) }
func (q Queue) forEnqueue(o *options)  { q.forWorkflow(o) }
func (q Queue) forCall(o *options)     { q.forWorkflow(o) }

// Priority orders the work in a queue, from 1 (first, and the default) to 4.
type Priority int

func (p Priority) forWorkflow(o *options) { o.Priority = int(p) }
func (p Priority) forStart(o *options)    { p.forWorkflow(o) }
func (p Priority) forChild(o *options)    { p.forWorkflow(o) }
func (p Priority) forEffect(o *options)   { p.forWorkflow(o) }
func (p Priority) forEnqueue(o *options)  { p.forWorkflow(o) }
func (p Priority) forCall(o *options)     { p.forWorkflow(o) }

// Headers travel with a run or an effect, and on to a run's children and effects.
// They add up, and the later value of a key wins.
type Headers map[string]string

func (h Headers) forWorkflow(o *options) { o.Headers = h.over(o.Headers) }
func (h Headers) forStart(o *options)    { h.forWorkflow(o) }
func (h Headers) forChild(o *options)    { h.forWorkflow(o) }
func (h Headers) forEffect(o *options)   { h.forWorkflow(o) }
func (h Headers) forEnqueue(o *options)  { h.forWorkflow(o) }
func (h Headers) forCall(o *options)     { h.forWorkflow(o) }

// over returns other headers with these added.
func (h Headers) over(base map[string]string) map[string]string {
	if len(h) == 0 {
		return base
	}
	all := make(map[string]string, len(base)+len(h))
	maps.Copy(all, base)
	maps.Copy(all, h)
	return all
}

// FairKey names the owner of a run or an effect within its tenant, such as a customer. While a queue has a backlog, the
// tenant's share of it is split evenly between its keys. It is stored as the header "towpath-fair-key", so a run's
// children and effects inherit it.
type FairKey string

func (k FairKey) forStart(o *options)   { Headers{"towpath-fair-key": string(k)}.forStart(o) }
func (k FairKey) forChild(o *options)   { k.forStart(o) }
func (k FairKey) forEnqueue(o *options) { k.forStart(o) }
func (k FairKey) forCall(o *options)    { k.forStart(o) }

// StartAt holds a run or an effect back until the database's clock shows this time.
type StartAt time.Time

func (t StartAt) forStart(o *options)   { o.StartAt = time.Time(t) }
func (t StartAt) forChild(o *options)   { t.forStart(o) }
func (t StartAt) forEnqueue(o *options) { t.forStart(o) }
func (t StartAt) forCall(o *options)    { t.forStart(o) }

// RunTimeout cancels a run that has not finished this long after it was due to start.
type RunTimeout time.Duration

func (d RunTimeout) forWorkflow(o *options) { o.RunTimeout = time.Duration(d) }
func (d RunTimeout) forStart(o *options)    { d.forWorkflow(o) }
func (d RunTimeout) forChild(o *options)    { d.forWorkflow(o) }

// Timeout bounds one attempt of a step (1 h by default) or of an effect (5 min),
// or a wait (no limit by default; with 0 or less it takes only what is there already).
type Timeout time.Duration

func (d Timeout) forStep(o *options)   { o.Timeout = new(time.Duration(d)) }
func (d Timeout) forWait(o *options)   { d.forStep(o) }
func (d Timeout) forEffect(o *options) { d.forStep(o) }

// Retry says how a step, an effect or a plan's step is tried again. A zero field keeps its default.
// Each pause is varied by up to a tenth.
type Retry struct {
	Attempts int           // in all, the first included; 10, or no limit if For is set
	Initial  time.Duration // the first pause; 1 s
	Max      time.Duration // the longest pause; 5 min
	Factor   float64       // by which each pause grows; 2
	For      time.Duration // how long after the first attempt another may begin; no limit. With Attempts, whichever ends first
}

func (r Retry) forStep(o *options)   { o.Retry = retry.Policy(r) }
func (r Retry) forEffect(o *options) { r.forStep(o) }

// These say what becomes of an error that a handler has not marked with [NotApplied],
// [RetryAfter], [Permanent] or [Unknown]. Under both, a failure to connect is tried again, and
// a timeout or a broken connection quarantines. If both are given, the later one holds.
const (
	// Strict quarantines the effect or plan, since the call may have happened. It is the default.
	Strict = strictOption(true)
	// Lenient tries the call again. Use it only where a second call does no harm.
	Lenient = strictOption(false)
)

type strictOption bool

func (s strictOption) forEffect(o *options) { o.Lenient = !bool(s) }

// RepeatSafe says that a second call with the same idempotency key is harmless
// for this long after the first; 0 is for ever. Within that window the effect is
// tried again where it would be quarantined, except on an explicit [Unknown].
type RepeatSafe time.Duration

func (d RepeatSafe) forEffect(o *options) { o.RepeatSafe = new(time.Duration(d)) }

// InputMayChange lets a run go on if newer code gives another input to a Call or Send that it has made already, as when a
// prompt is reworded. The call is not made again, and its result stands. Without this such a run blocks, since the result
// may not be the one that the code asks for.
const InputMayChange = inputOption(true)

type inputOption bool

func (i inputOption) forEffect(o *options) { o.InputMayChange = bool(i) }

// Interruptible has a handler's context cancelled, on whichever worker, when the branch or the run that called its effect is
// cancelled or terminated. What the handler then returns counts as it always does. So return a partial result, since the context's
// own error leaves the outcome unknown. Without this, a call that is under way is awaited.
const Interruptible = interruptibleOption(true)

type interruptibleOption bool

func (i interruptibleOption) forEffect(o *options) { o.Interruptible = bool(i) }

// CheckAfter is how far the provider's answers may trail the truth. A Check's
// "not applied" counts only this long after the attempt ended. The default is 1 min.
type CheckAfter time.Duration

func (d CheckAfter) forEffect(o *options) { o.CheckAfter = time.Duration(d) }

// CompensateOnFailure has the effect's compensation run if the run later fails or is cancelled.
const CompensateOnFailure = compensateOption(true)

type compensateOption bool

func (c compensateOption) forCall(o *options) { o.Compensate = bool(c) }

// FailIfUnknown makes a Call return [ErrUnknown] once its effect has been
// unknown for this long. That effect is then never tried again.
type FailIfUnknown time.Duration

func (d FailIfUnknown) forCall(o *options) { o.FailIfUnknown = new(time.Duration(d)) }

// EffectID gives a Call's effect this id, in place of one made from its run's. Runs that call one id with the same
// effect and input share one call and its outcome; another effect or input gives [ErrConflict].
//
// A run that is cancelled, or that compensates, has the effect withdrawn or undone only if no other still wants it.
type EffectID string

func (id EffectID) forCall(o *options) { o.EffectID = new(string(id)) }

// ChildID gives a child this run id, in place of one made from its parent's.
type ChildID string

func (id ChildID) forChild(o *options) { o.ChildID = new(string(id)) }

// Detached lets a child go on when its parent ends or is cancelled.
const Detached = detachedOption(true)

type detachedOption bool

func (d detachedOption) forChild(o *options) { o.Detached = bool(d) }

// Shielded keeps a branch from being cancelled, except by its own [Future.Cancel]. The run does not end before it does.
const Shielded = shieldedOption(true)

type shieldedOption bool

func (s shieldedOption) forBranch(o *options) { o.Shielded = bool(s) }

// FailFast makes [Map] start no further item, and cancel those under way, once one has failed.
const FailFast = failFastOption(true)

type failFastOption bool

func (f failFastOption) forMap(o *options) { o.FailFast = bool(f) }

// DuplicateKey drops a signal or an update whose mailbox has already had one with this key.
type DuplicateKey string

func (k DuplicateKey) forSend(o *options) { o.DuplicateKey = new(string(k)) }

// Actor is who acts, for the history.
type Actor string

func (a Actor) forOperator(o *options) { o.Actor = fault.Text(string(a)) }
func (a Actor) forFork(o *options)     { a.forOperator(o) }

// Reason is why, for the history.
type Reason string

func (r Reason) forOperator(o *options) { o.Reason = fault.Text(string(r)) }
func (r Reason) forFork(o *options)     { r.forOperator(o) }

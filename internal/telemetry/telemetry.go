// Package telemetry reports the engine's work to OpenTelemetry.
//
// A trace travels in a run's or an effect's headers, so it outlives any process. Only
// work that is really done gets a span, and replay does none. A metric's attributes are
// registered names and fixed words, never an id, a tenant or a step's name.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/towpath-dev/towpath/internal/fault"
)

// Scope names Towpath's tracer and meter.
const Scope = "github.com/towpath-dev/towpath"

// Kind is a kind of work.
type Kind int

// The kinds.
const (
	Run Kind = iota
	Step
	Effect
	Plan
)

var kinds = [...]struct{ span, label, metric, about string }{
	Run:    {"run", "workflow", "towpath.run.duration", "From when a run was due to start until a worker ended or blocked it"},
	Step:   {"step", "workflow", "towpath.step.duration", "One attempt of a step"},
	Effect: {"effect", "effect", "towpath.effect.attempt.duration", "One attempt of an effect or its compensation"},
	Plan:   {"plan step", "plan", "towpath.plan.step.duration", "One attempt of a plan's step"},
}

// From 5 ms to a month.
var buckets = []float64{.005, .025, .1, .25, 1, 2.5, 10, 30, 60, 300, 1800, 3600, 21600, 86400, 604800, 2592000}

// Telemetry is an engine's instruments. With no provider it costs next to nothing.
type Telemetry struct {
	tracer    trace.Tracer
	durations [len(kinds)]metric.Float64Histogram
}

// New returns a Telemetry. Either provider may be nil.
func New(traces trace.TracerProvider, meters metric.MeterProvider) (*Telemetry, error) {
	t := &Telemetry{}
	if traces != nil {
		t.tracer = traces.Tracer(Scope)
	}
	if meters == nil {
		return t, nil
	}
	errs := make([]error, len(kinds))
	for i, k := range kinds {
		t.durations[i], errs[i] = meters.Meter(Scope).Float64Histogram(k.metric,
			metric.WithUnit("s"), metric.WithDescription(k.about), metric.WithExplicitBucketBoundaries(buckets...))
	}
	return t, errors.Join(errs...)
}

// Work is a run, or one attempt of something.
type Work struct {
	Kind       Kind
	Definition string // the workflow's, the effect's or the plan's name
	Step       string

	Tenant, RunID, ID string // ID is an effect's or a plan's
	Attempt           int
	Headers           map[string]string

	Age time.Duration // how long it has been under way already
}

// Span is work that is under way.
type Span struct {
	t          *Telemetry
	ctx        context.Context // it holds the span, for an exemplar
	kind       Kind
	definition string
	began      time.Time
}

// Begin returns the context for a piece of work, which carries its trace even where there is no tracer.
func (t *Telemetry) Begin(ctx context.Context, w Work) (context.Context, Span) {
	began := time.Now().Add(-w.Age)
	ctx = extract(ctx, w.Headers)
	if t.tracer != nil {
		k := kinds[w.Kind]
		attributes := []attribute.KeyValue{attribute.String("towpath.tenant", w.Tenant), attribute.String("towpath."+k.label, w.Definition)}
		if w.RunID != "" {
			attributes = append(attributes, attribute.String("towpath.run.id", w.RunID))
		}
		if w.ID != "" {
			attributes = append(attributes, attribute.String("towpath."+k.label+".id", w.ID))
		}
		if w.Attempt != 0 {
			attributes = append(attributes, attribute.Int("towpath.attempt", w.Attempt))
		}
		ctx, _ = t.tracer.Start(inOwnTrace(ctx, w), k.span+" "+cmp.Or(w.Step, w.Definition),
			trace.WithSpanKind(trace.SpanKindConsumer), trace.WithTimestamp(began), trace.WithAttributes(attributes...))
	}
	return ctx, Span{t, ctx, w.Kind, w.Definition, began}
}

// End ends the work. The outcome is one of a fixed set of words.
func (s Span) End(outcome string, err error) {
	if durations := s.t.durations[s.kind]; durations != nil {
		durations.Record(s.ctx, time.Since(s.began).Seconds(), metric.WithAttributeSet(
			attribute.NewSet(attribute.String(kinds[s.kind].label, s.definition), attribute.String("outcome", outcome))))
	}
	if s.t.tracer != nil {
		span := trace.SpanFromContext(s.ctx)
		span.SetAttributes(attribute.String("towpath.outcome", outcome))
		end(span, err)
	}
}

func end(span trace.Span, err error) {
	if err != nil && span.IsRecording() {
		flat := fault.From(err)
		span.SetAttributes(attribute.String("error.type", flat.Code))
		span.SetStatus(codes.Error, flat.Message)
	}
	span.End()
}

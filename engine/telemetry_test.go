package engine_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// traced is an order that takes a step, waits, and then calls an effect, a child and a plan.
type traced struct {
	*testenv.Env

	spans    *tracetest.SpanRecorder
	provider *sdktrace.TracerProvider
}

var (
	tracedOrder = engine.NewWorkflow[int, int]("order")
	tracedChild = engine.NewWorkflow[int, int]("ship")
	tracedPay   = engine.NewEffect[int, int]("pay")
	tracedPlan  = engine.NewPlan[int, int]("pack")
	tracedGo    = engine.NewSignal[int]("go")
)

func newTraced(t *testing.T) traced {
	t.Helper()
	t.Parallel()
	spans := tracetest.NewSpanRecorder()
	return traced{testenv.New(t), spans, sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))}
}

func (r traced) worker() *engine.Engine {
	own := func(ctx context.Context, in int) (int, error) {
		_, span := r.provider.Tracer("shop").Start(ctx, "own")
		span.End()
		return in, nil
	}
	return r.WorkerWith(engine.Config{TracerProvider: r.provider}, func(e *engine.Engine) {
		tracedPay.Handle(e, own)
		tracedPlan.Handle(e, own)
		tracedChild.Handle(e, func(*engine.Context, int) (int, error) { return 0, nil })
		tracedOrder.Handle(e, func(w *engine.Context, in int) (int, error) {
			_, stepErr := engine.Step(w, "price", func(ctx context.Context) (int, error) {
				if engine.Info(ctx).Attempt == 1 {
					return 0, errors.New("not yet")
				}
				return own(ctx, in)
			}, testenv.QuickRetry)
			_, waitErr := tracedGo.Receive(w)
			_, payErr := tracedPay.Call(w, "pay", in)
			_, planErr := tracedPlan.Call(w, "pack", "", []int{in})
			_, childErr := tracedChild.Child(w, "ship", in).Get(w)
			return in, errors.Join(stepErr, waitErr, payErr, planErr, childErr)
		})
	})
}

// finish takes the run through two workers, and returns each span as "parent > name", by trace.
func (r traced) finish() map[trace.TraceID][]string {
	first := r.worker()
	r.Until("the step is done", func() bool {
		return testenv.Value[int](r.Env, `SELECT count(*) FROM towpath.history WHERE kind = 'signal'`) > 0
	})
	require.NoError(r.T, first.Stop(r.Ctx))
	second := r.worker()
	require.NoError(r.T, tracedGo.Send(r.Ctx, r.Client, "r", 1))
	r.Run("r", engine.RunCompleted)
	require.NoError(r.T, second.Stop(r.Ctx))

	names, traces := map[trace.SpanID]string{}, map[trace.TraceID][]string{}
	for _, span := range r.spans.Ended() {
		names[span.SpanContext().SpanID()] = span.Name()
	}
	for _, span := range r.spans.Ended() {
		line, id := names[span.Parent().SpanID()]+" > "+span.Name(), span.SpanContext().TraceID()
		if span.Status().Code == codes.Error {
			line += ": " + span.Status().Description
		}
		traces[id] = append(traces[id], line)
	}
	return traces
}

func spansUnder(parent string) []string {
	return []string{
		parent + " > step price: not yet", parent + " > step price", "step price > own", parent + " > effect pay", "effect pay > own",
		parent + " > plan step pack", "plan step pack > own", parent + " > run order",
	}
}

func TestOneTraceRunsFromTheCallerThroughARestartWithNoSpanTwice(t *testing.T) {
	r := newTraced(t)
	ctx, request := r.provider.Tracer("shop").Start(r.Ctx, "request")
	_, err := tracedOrder.Start(ctx, r.Engine(engine.Config{TracerProvider: r.provider}), "r", 1)
	require.NoError(t, err)
	request.End()

	traces := r.finish()
	require.Len(t, traces, 1)
	require.ElementsMatch(t, append(spansUnder("start order"), " > request", "request > start order", "start order > run ship"),
		traces[request.SpanContext().TraceID()])
}

func TestAClientWithNoTracerStillPassesItsCallersTraceOn(t *testing.T) {
	r := newTraced(t)
	ctx, request := r.provider.Tracer("shop").Start(r.Ctx, "request")
	_, err := tracedOrder.Start(ctx, r.Client, "r", 1)
	require.NoError(t, err)
	request.End()
	require.ElementsMatch(t, append(spansUnder("request"), " > request", "request > run ship"), r.finish()[request.SpanContext().TraceID()])
}

func TestARunWithNoTraceOrABadOneGetsOneOfItsOwn(t *testing.T) {
	r := newTraced(t)
	_, err := tracedOrder.Start(r.Ctx, r.Client, "r", 1, engine.Headers{"traceparent": "nonsense"})
	require.NoError(t, err)
	traces := slices.SortedFunc(maps.Values(r.finish()), func(a, b []string) int { return len(a) - len(b) })
	require.Len(t, traces, 2)
	require.Equal(t, []string{" > run ship"}, traces[0])
	require.ElementsMatch(t, spansUnder(""), traces[1])
}

package telemetry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// The header of W3C Trace Context, which any language can pass to the SQL functions.
const traceParent = "traceparent"

// Submit begins the span of a start or an enqueue. It returns the headers with that span, or else
// the caller's, as the work's parent. A parent that they name already stands.
func (t *Telemetry) Submit(ctx context.Context, verb, name string, headers map[string]string) (_ map[string]string, done func(error)) {
	done = func(error) {}
	if headers[traceParent] != "" {
		return headers, done
	}
	if t.tracer != nil {
		var span trace.Span
		ctx, span = t.tracer.Start(ctx, verb+" "+name, trace.WithSpanKind(trace.SpanKindProducer))
		done = func(err error) { end(span, err) }
	}
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return headers, done
	}
	carrier := propagation.MapCarrier{}
	maps.Copy(carrier, headers)
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier, done
}

func extract(ctx context.Context, headers map[string]string) context.Context {
	if headers[traceParent] == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier(headers))
}

// inOwnTrace gathers the spans of work that came with no trace into one, whose id every worker
// can work out. With no parent span they are roots, so the sampler for roots decides.
func inOwnTrace(ctx context.Context, w Work) context.Context {
	if trace.SpanContextFromContext(ctx).IsValid() {
		return ctx
	}
	of := kinds[w.Kind].label
	if w.RunID != "" {
		of = kinds[Run].label
	}
	sum := sha256.Sum256([]byte(of + "\x00" + w.Tenant + "\x00" + cmp.Or(w.RunID, w.ID)))
	return trace.ContextWithSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(sum[:16])}))
}

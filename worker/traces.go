package worker

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/engine"
)

// exportTraces gives the engine a tracer if OpenTelemetry's own variables name a collector, and the program has none.
// A mistake in them is only a warning: work must not stop for the sake of its traces.
func exportTraces(ctx context.Context, cfg *engine.Config) (flush func()) {
	none, log := func() {}, cfg.Logger
	if cfg.TracerProvider != nil {
		return none
	}
	otel.SetLogger(logr.New(telemetryLog{log}))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("telemetry", zap.Error(err)) }))

	off := strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || strings.EqualFold(os.Getenv("OTEL_TRACES_EXPORTER"), "none")
	if exporterSetting("ENDPOINT") == "" || off {
		return none
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		log.Warn("no traces are sent", zap.Error(err))
		return none
	}
	// After an error it still has the attributes that it could read.
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", filepath.Base(os.Args[0]))),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		log.Warn("traces may lack some attributes: OTEL_RESOURCE_ATTRIBUTES takes key=value pairs with commas between", zap.Error(err))
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	cfg.TracerProvider = provider
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			log.Warn("could not send the last traces", zap.Error(err))
		}
	}
}

func exporterSetting(name string) string {
	return cmp.Or(strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name)), strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	if strings.EqualFold(exporterSetting("PROTOCOL"), "grpc") {
		return nil, errors.New("a worker speaks OTLP only over HTTP: use the collector's port 4318 and the protocol http/protobuf")
	}
	// Given an address that it cannot read, the exporter would send to its default one. The address may hold a password, so it is not shown.
	if endpoint, err := url.Parse(exporterSetting("ENDPOINT")); err != nil || endpoint.Host == "" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT, or its TRACES form, is not a URL: use one such as http://collector:4318")
	}
	return otlptracehttp.New(ctx)
}

// telemetryLog passes OpenTelemetry's complaints about its variables to the worker's log.
// It leaves out their values, since a header that it cannot read is usually a secret.
type telemetryLog struct{ log *zap.Logger }

func (l telemetryLog) Init(logr.RuntimeInfo)          {}
func (l telemetryLog) Enabled(level int) bool         { return level <= 1 } // its warnings
func (l telemetryLog) WithValues(...any) logr.LogSink { return l }
func (l telemetryLog) WithName(string) logr.LogSink   { return l }

func (l telemetryLog) Info(_ int, message string, pairs ...any) { l.Error(nil, message, pairs...) }

func (l telemetryLog) Error(err error, message string, pairs ...any) {
	fields := []zap.Field{zap.Error(err)}
	if i := slices.Index(pairs, any("environment variable")); i >= 0 && i+1 < len(pairs) {
		fields = append(fields, zap.Any("variable", pairs[i+1]))
	}
	l.log.Warn("telemetry: "+message, fields...)
}

package worker

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/telemetry"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// newMetrics gives the engine a meter for Prometheus, and returns its route. If the program has a meter of its own there is none.
func newMetrics(cfg *engine.Config) (http.Handler, error) {
	if cfg.MeterProvider != nil {
		return http.NotFoundHandler(), nil
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo(), exporter.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	cfg.MeterProvider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), nil
}

const (
	// However often metrics are asked for, the database is not asked more often than this.
	gaugeLife    = 5 * time.Second
	gaugeTimeout = 3 * time.Second
)

// gauges reports what the database holds, which is the same from every worker, and this worker's pool.
type gauges struct {
	app         *App
	instruments map[string]metric.Float64ObservableGauge

	mu       sync.Mutex
	readAt   time.Time
	readings []inspect.Reading
}

const (
	gaugeUp   = "towpath.database.up"
	gaugePool = "towpath.pool.connections"
)

func (a *App) observe(route http.Handler) error {
	meter := a.settings.engine.MeterProvider.Meter(telemetry.Scope)
	g := &gauges{app: a, instruments: map[string]metric.Float64ObservableGauge{}}
	var all []metric.Observable
	for _, gauge := range append([]inspect.Gauge{
		{Name: gaugeUp, About: "1 if the gauges that come from the database could be read"},
		{Name: gaugePool, About: "This worker's connections"},
	}, inspect.Gauges...) {
		instrument, err := meter.Float64ObservableGauge(gauge.Name, metric.WithUnit(gauge.Unit), metric.WithDescription(gauge.About))
		if err != nil {
			return err
		}
		g.instruments[gauge.Name], all = instrument, append(all, instrument)
	}
	registration, err := meter.RegisterCallback(g.collect, all...)
	if err != nil {
		return err
	}
	a.OnStop(func(context.Context) error { return registration.Unregister() })
	a.Mux.Handle("GET /metrics", route)
	return nil
}

func (g *gauges) collect(ctx context.Context, o metric.Observer) error {
	pool := g.app.Pool.Stat()
	for state, n := range map[string]int32{"used": pool.AcquiredConns(), "idle": pool.IdleConns(), "max": pool.MaxConns()} {
		o.ObserveFloat64(g.instruments[gaugePool], float64(n), metric.WithAttributes(attribute.String("state", state)))
	}
	for _, r := range g.read(ctx) {
		var labels []attribute.KeyValue
		if r.Label != "" {
			labels = append(labels, attribute.String(r.Label, r.Of))
		}
		o.ObserveFloat64(g.instruments[r.Gauge], r.Value, metric.WithAttributes(labels...))
	}
	return nil
}

// read leaves out what it cannot read. An old value would hide the very trouble that an alert is for.
func (g *gauges) read(ctx context.Context) []inspect.Reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.readAt) < gaugeLife {
		return g.readings
	}
	ctx, cancel := context.WithTimeout(ctx, gaugeTimeout)
	defer cancel()
	readings, err := inspect.ReadGauges(ctx, g.app.Engine)
	readings = append(readings, inspect.Reading{Gauge: gaugeUp, Value: 1})
	g.readAt, g.readings = time.Now(), readings
	if err != nil {
		g.readings = []inspect.Reading{{Gauge: gaugeUp}}
		g.app.Logger.Warn("could not read the gauges", zap.Error(err))
	}
	return g.readings
}

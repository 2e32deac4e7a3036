//go:build unix

package worker_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABadTelemetryVariableIsAWarningAndTheWorkerStarts(t *testing.T) {
	t.Parallel()
	for variables, c := range map[string]struct {
		warning string
		sends   bool
	}{
		"OTEL_RESOURCE_ATTRIBUTES=a=b,":                                {"OTEL_RESOURCE_ATTRIBUTES", true},
		"OTEL_RESOURCE_ATTRIBUTES=a OTEL_EXPORTER_OTLP_ENDPOINT=":      {"missing value", false},
		"OTEL_EXPORTER_OTLP_ENDPOINT=localhost:1":                      {"no traces are sent", false},
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://app:hunter@127.0.0.1:1x":   {"no traces are sent", false},
		"OTEL_EXPORTER_OTLP_HEADERS=Authorization:hunter":              {"parse headers", true},
		"OTEL_EXPORTER_OTLP_TIMEOUT=10s":                               {"parse duration", true},
		"OTEL_TRACES_SAMPLER=often OTEL_BSP_MAX_QUEUE_SIZE=many":       {"unsupported sampler", true},
		"OTEL_BSP_MAX_QUEUE_SIZE=-1 OTEL_BSP_MAX_EXPORT_BATCH_SIZE=-1": {"OTEL_BSP_MAX_QUEUE_SIZE", true},
	} {
		t.Run(variables, func(t *testing.T) {
			w := newWorld(t)
			var exported transcript
			collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&exported, r.Body) }))
			defer collector.Close()
			p := w.spawn(strings.Fields("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL+" "+variables), "--listen", "127.0.0.1:0").ready()
			requireResult(w, start(w, threeSteps, "", struct{}{}), "abc")
			p.stop()

			log := p.stderr.String()
			require.Regexp(t, `"level":"warn".*`+c.warning, log)
			require.NotContains(t, log, "hunter")
			for line := range strings.Lines(log) {
				require.True(t, json.Valid([]byte(line)), line)
			}
			require.Equal(t, c.sends, strings.Contains(exported.String(), "three-steps"))
		})
	}
}

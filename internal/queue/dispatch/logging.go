package dispatch

import (
	"context"
	"log/slog"
	"strings"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
)

// riverLogger leaves River's routine lines, such as its counts of jobs every few seconds, to a logger that is debugging.
func riverLogger(log *zap.Logger) *slog.Logger {
	if log.Level() == zap.InfoLevel {
		log = log.WithOptions(zap.IncreaseLevel(zap.WarnLevel))
	}
	return slog.New(zapslog.NewHandler(log.Core(), zapslog.WithName("river"), zapslog.AddStacktraceAt(slog.LevelError+1)))
}

// plainFailures logs the errors of the application's own jobs, which to River are routine. It logs their panics itself.
type plainFailures struct{ log *zap.Logger }

func (p plainFailures) HandleError(_ context.Context, job *rivertype.JobRow, err error) *river.ErrorHandlerResult {
	if !strings.HasPrefix(job.Kind, "towpath_") {
		p.log.Warn("a job failed", zap.String("kind", job.Kind), zap.Int64("job", job.ID), zap.Int("attempt", job.Attempt), zap.Error(err))
	}
	return nil
}

func (plainFailures) HandlePanic(context.Context, *rivertype.JobRow, any, string) *river.ErrorHandlerResult {
	return nil
}

package worker

import (
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/towpath-dev/towpath/internal/ui/cmdline"
)

// newLogger logs to standard error. Unlike zap's production logger it drops
// nothing, since a line may be the only trace of an effect's outcome.
func newLogger(levelName, format string) (*zap.Logger, error) {
	levelName, err := cmdline.Choose("--log-level", levelName, "debug", "info", "warn", "error")
	if err != nil {
		return nil, err
	}
	level, err := zapcore.ParseLevel(levelName)
	if err != nil {
		return nil, err
	}
	if format, err = cmdline.Choose("--log-format", format, "auto", "text", "json"); err != nil {
		return nil, err
	}

	config := zap.NewProductionEncoderConfig()
	config.EncodeTime, config.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(config)
	if format == "text" || (format == "auto" && isTerminal(os.Stderr)) {
		encoder = zapcore.NewConsoleEncoder(config)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level)), nil
}

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

package migrations

import "go.uber.org/zap"

// Config says which schema to work on. The zero Config is ready to use.
type Config struct {
	// Schema holds Towpath's tables and its River tables. The default is "towpath".
	Schema string

	// Logger gets a line for each migration applied. The default is silence.
	Logger *zap.Logger
}

package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/internal/ui/stock"
)

func TestMain(m *testing.M) {
	sandbox.BeProgram(stock.Main)
	os.Exit(m.Run())
}

func TestTheExampleRunsWithNoSetUpAndPassesItsOwnCheck(t *testing.T) {
	require.NoError(t, sandbox.Run(t.Context(), run))
}

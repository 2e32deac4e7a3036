package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/examples/internal/sandbox"
)

func TestTheExampleRunsWithNoSetUpAndPassesItsOwnCheck(t *testing.T) {
	require.NoError(t, sandbox.Run(t.Context(), run))
}

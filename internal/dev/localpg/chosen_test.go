package localpg

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAChosenFolderIsNeverPassedOver(t *testing.T) {
	t.Setenv(binVariable, t.TempDir())
	_, err := Start(t.Context())
	require.ErrorContains(t, err, "$TOWPATH_POSTGRES_BIN is")
}

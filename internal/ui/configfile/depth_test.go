package configfile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFileThatIsNestedFarTooDeepIsRefusedAtItsLine(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"schedules.a.inputDOTS = 1", "[schedules.a.inputDOTS]", "schedules.a.input = [{aDOTS = 1}]"} {
		nested := func(levels int) error {
			_, err := decode([]byte("# a comment\n" + strings.Replace(form, "DOTS", strings.Repeat(".a", levels), 1)))
			return err
		}
		require.NoError(t, nested(998), form)
		require.Regexp(t, `^f\.toml, line 2, column \d: .* limit of 1000 levels`, nested(2000), form)
	}
}

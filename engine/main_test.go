package engine_test

import (
	"testing"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

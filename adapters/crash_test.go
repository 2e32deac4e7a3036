package adapters_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

const victimSchema = "ADAPTERS_TEST_VICTIM"

// beVictim is a worker that stops in the middle of settling, and waits to be killed. The effect's id says where.
func beVictim(schema string) {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	must(err)
	e, err := engine.New(pool, engine.Config{Schema: schema})
	must(err)
	vault := &testenv.Vault{}
	vault.Put("pay_key", apiKey)
	registry := adapters.New(e, adapters.Config{Secrets: vault})
	settle := registry.Ledger().Settle
	registry.Ledger().Settle = func(ctx context.Context, s adapters.Spend) error {
		if s.EffectID == "after" {
			must(settle(ctx, s))
		}
		fmt.Println(s.EffectID)
		select {}
	}
	must(registry.Register(ctx, adapters.Adapter{Driver: newPayDriver()}))
	must(e.Start(ctx))
	_, _ = io.Copy(io.Discard, os.Stdin) // it ends with the test, however that does
	os.Exit(1)
}

func TestACrashBetweenTheProvidersSuccessAndSettlementSettlesOnce(t *testing.T) {
	s := newShop(t, adapters.Config{})
	require.NoError(t, s.Engine.Stop(s.Ctx))
	s.Send("pay.charge", "before", chargeOf("", 100))
	s.Send("pay.charge", "after", chargeOf("", 10))

	victim := exec.CommandContext(s.Ctx, os.Args[0])
	victim.Env, victim.Stderr = append(os.Environ(), victimSchema+"="+s.Schema, "DATABASE_URL="+pgtest.URL()), os.Stderr
	_, err := victim.StdinPipe()
	require.NoError(t, err)
	out, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	lines := bufio.NewScanner(out)
	for range 2 {
		require.True(t, lines.Scan(), "a settlement began")
	}
	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	s.requireMandate(10, 100)

	s.Env.Host(adapters.Config{Secrets: s.Vault}, adapters.Adapter{Driver: s.driver})
	for _, id := range []string{"before", "after"} {
		require.Equal(t, 1, s.Effect(id, engine.EffectSucceeded).Attempts)
	}
	require.Empty(t, s.driver.calls)
	s.requireMandate(110, 0)
}

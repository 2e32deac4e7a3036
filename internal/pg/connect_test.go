package pg_test

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Every password in these tests is built around this word.
const passwordWord = "hunter"

func requireConnectError(t *testing.T, databaseURL string, want ...string) {
	t.Helper()
	pool, err := pg.Connect(t.Context(), databaseURL)
	require.Nil(t, pool)
	for _, text := range want {
		require.ErrorContains(t, err, text, "for %q", databaseURL)
	}
	require.NotContains(t, err.Error(), "\n")
	require.NotContains(t, fmt.Sprintf("%v %#v", err, err), passwordWord)
}

func TestConnectSaysWhatToSetWhenGivenNothing(t *testing.T) {
	t.Parallel()
	for _, empty := range []string{"", " ", "\r\n", `""`, `' '`} {
		requireConnectError(t, empty, "no database is named", "set DATABASE_URL")
	}
}

func TestConnectRefusesMalformedURLsWithoutQuotingThem(t *testing.T) {
	t.Parallel()
	for databaseURL, want := range map[string]string{
		"hunter":                                                 "cannot be parsed",
		"app:hunter@127.0.0.1/db":                                "cannot be parsed",
		"host=127.0.0.1 password='hunter":                        "cannot be parsed",
		"host=127.0.0.1 password=a hunter dbname=x":              "cannot be parsed",
		"postgres://app:hunter%zz@127.0.0.1/db":                  "cannot be parsed",
		"postgres://app:hunter\x00@127.0.0.1/db":                 "cannot be parsed",
		"postgres://app:hunter":                                  "port setting",
		"host=127.0.0.1 port= password=hunter":                   "port setting",
		"postgres://app:hunter@127.0.0.1/db?sslmode=hunter":      "sslmode setting",
		"postgres://app:a@hunter@127.0.0.1/db":                   "wrong place",
		"postgres://app:123/hunter@127.0.0.1/db":                 "wrong place",
		"postgres://app:a@hunter?x=y@127.0.0.1/db":               "wrong place",
		"mysql://app:hunter@127.0.0.1/db":                        "must start with postgres://",
		"postgresql+asyncpg://app:hunter@127.0.0.1/db?ssl=false": "must start with postgres://",
		"jdbc:postgresql://127.0.0.1/db?password=hunter":         "must start with postgres://",
		"DATABASE_URL=postgres://app:hunter@127.0.0.1/db":        "must start with postgres://",
		`"postgres://app:hunter@127.0.0.1/db?sslmode=disable`:    "must start with postgres://",
	} {
		requireConnectError(t, databaseURL, "malformed", want, "percent-encode")
	}
}

func TestConnectExplainsAnUnreachableServer(t *testing.T) {
	t.Parallel()
	silent, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer silent.Close()
	stranger, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer stranger.Close()
	go func() {
		for conn, err := stranger.Accept(); err == nil; conn, err = stranger.Accept() {
			_ = conn.Close()
		}
	}()

	// The near end of an open connection is a port that is ours, and that nothing listens on.
	held, err := new(net.Dialer).DialContext(t.Context(), "tcp", silent.Addr().String())
	require.NoError(t, err)
	defer held.Close()

	at := func(address net.Addr) string {
		return "postgres://app:hunter@" + address.String() + "/db?sslmode=disable"
	}
	requireConnectError(t, at(held.LocalAddr()), held.LocalAddr().String(), "nothing is listening", "server is running")
	requireConnectError(t, at(silent.Addr())+"&connect_timeout=1", silent.Addr().String(), "no answer in time")
	requireConnectError(t, at(stranger.Addr()), "no Postgres server answered")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = pg.Connect(ctx, at(silent.Addr()))
	require.ErrorIs(t, err, context.Canceled)
}

// This test has a server of its own, because it needs one that asks for passwords.
func TestConnectToARealServer(t *testing.T) {
	t.Parallel()
	server, err := localpg.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	admin, err := pg.Connect(t.Context(), server.URL())
	require.NoError(t, err)
	t.Cleanup(admin.Close)

	const password = `hunter @/:?#%&='"\é`
	_, err = admin.Exec(t.Context(), `CREATE ROLE "app@corp" LOGIN PASSWORD $$`+password+`$$`)
	require.NoError(t, err)
	parsed, err := url.Parse(server.URL())
	require.NoError(t, err)
	address := parsed.Host
	base := "postgres://" + url.UserPassword("app@corp", password).String() + "@" + address
	keywords := "host=127.0.0.1 port=" + parsed.Port()
	login := keywords + ` user=app@corp password='hunter @/:?#%&=\'"\\é'`

	t.Run("accepts", func(t *testing.T) {
		t.Parallel()
		for _, databaseURL := range []string{
			base + "/postgres",
			" \t" + base + "/postgres\r\n",
			`"` + base + `/postgres"` + "\r",
			`'` + base + `/postgres'`,
			"postgresql://" + address + "/postgres?user=app@corp&password=" + strings.ReplaceAll(url.QueryEscape(password), "+", "%20"),
			"dbname=postgres " + login,
			`"dbname=postgres ` + login + `"` + "\n",
		} {
			pool, err := pg.Connect(t.Context(), databaseURL)
			require.NoError(t, err, "for %q", databaseURL)
			var user string
			require.NoError(t, pool.QueryRow(t.Context(), "SELECT current_user").Scan(&user))
			require.Equal(t, "app@corp", user)
			pool.Close()
		}
	})

	t.Run("explains", func(t *testing.T) {
		t.Parallel()
		requireConnectError(t, "postgres://postgres:hunter@"+address, address, "login was refused", "user and password")
		requireConnectError(t, "postgres://postgres:a?#hunter@"+address, "login was refused")
		requireConnectError(t, base+"/absent", "no such database", `"absent"`, "create it")
		requireConnectError(t, base+"/postgres?sslmode=require", "does not offer TLS", "sslmode")
	})

	t.Run("hides a password that slipped into another field", func(t *testing.T) {
		t.Parallel()
		requireConnectError(t, keywords+" user= password=hunter", "login was refused")
		requireConnectError(t, login+" dbname= password=hunter", "no such database")
		requireConnectError(t, base+"/postgres&password=hunter", "no such database")
		requireConnectError(t, login+" dbname=postgres hunter=2", "setting was refused")
	})
}

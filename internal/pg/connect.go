package pg

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	pingTimeout = 10 * time.Second
	urlShape    = "postgres://USER:PASSWORD@HOST:5432/DATABASE" //nolint:gosec // a template
)

var (
	// pgx would read these as keywords, and go to the default server with them.
	foreignURL = regexp.MustCompile(`^(\w*(?i:url)\w*=)?["']?[\w+:.-]+://`)

	// The two places in a URL where an @ is at home.
	urlCredentials = regexp.MustCompile(`^postgres(ql)?://([^@/]*@)?`)
	urlFreeText    = regexp.MustCompile(`[?&](user|password|application_name|options|host|passfile|ssl\w+)=[^&]*`)

	commonSetting = regexp.MustCompile(`^(application_name|options|search_path|timezone|\w+_timeout)$`)
)

// Connect opens a pool and checks that the server lets it in, waiting 10 s or the
// URL's connect_timeout. It takes a URL or libpq keywords, and ignores the
// whitespace and quotes that an env file leaves around them. Behind a pooler that
// would lose prepared statements, the pool prepares none.
//
// Its errors say what to do and are safe to log. They wrap none of pgx's, which
// carry the whole URL.
func Connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := parseDatabaseURL(url)
	if err != nil {
		return nil, err
	}
	timeout := pingTimeout
	if each := config.ConnConfig.ConnectTimeout; each > 0 {
		timeout = each * time.Duration(1+len(config.ConnConfig.Fallbacks))
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("open a connection pool: %w", err)
	}

	pingCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var pooler Pooler
	err = pool.AcquireFunc(pingCtx, func(conn *pgxpool.Conn) error {
		if err := conn.Ping(pingCtx); err != nil {
			return err
		}
		// A session pooler with no room for a second connection fails this, and needs no change.
		pooler, _ = findPooler(pingCtx, pool, conn.Conn())
		return nil
	})
	if err != nil {
		pool.Close()
		if ctx.Err() != nil {
			return nil, fmt.Errorf("connect to Postgres: %w", ctx.Err())
		}
		return nil, explainConnectFailure(&config.ConnConfig.Config, err)
	}
	if !pooler.Breaks(config) {
		return pool, nil
	}
	pool.Close()
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	return pgxpool.NewWithConfig(ctx, config)
}

func parseDatabaseURL(url string) (*pgxpool.Config, error) {
	url = strings.TrimSpace(url)
	if last := len(url) - 1; last > 0 && url[0] == url[last] && (url[0] == '"' || url[0] == '\'') {
		url = strings.TrimSpace(url[1:last])
	}
	if url == "" {
		return nil, errors.New("no database is named: set DATABASE_URL or --database-url to " + urlShape)
	}

	credentials := urlCredentials.FindString(url)
	switch {
	case credentials == "" && foreignURL.MatchString(url):
		return nil, malformedURL("it must start with postgres://")
	case credentials != "" && strings.Contains(urlFreeText.ReplaceAllString(url[len(credentials):], ""), "@"):
		// pgx would take a piece of the password for the host, and look it up.
		return nil, malformedURL("it has an @ or a / in the wrong place")
	}

	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, malformedURL(parseFailure(err))
	}
	return config, nil
}

func malformedURL(problem string) error {
	return fmt.Errorf("the database URL is malformed: %s; set DATABASE_URL or --database-url to %s, "+
		"and percent-encode special characters in the password (@ is %%40, / is %%2F, %% is %%25)", problem, urlShape)
}

// parseFailure names the setting at fault. It quotes nothing, because in a string
// that does not parse, any piece may be the password.
func parseFailure(err error) string {
	if parseErr, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		bare := *parseErr
		bare.ConnString = ""
		for _, setting := range []string{"sslmode", "TLS", "connect_timeout", "pool_max_conns", "service", "port"} {
			if strings.Contains(bare.Error(), setting) {
				return "its " + setting + " setting is not valid"
			}
		}
	}
	return "it cannot be parsed"
}

func explainConnectFailure(config *pgconn.Config, err error) error {
	problem, advice := diagnoseConnect(err)
	if mayHoldStrayPassword(config) {
		return fmt.Errorf("cannot connect to Postgres: %s; %s", problem, advice)
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		problem += " (" + pgErr.Message + ")"
	}
	_, address := pgconn.NetworkAddress(config.Host, config.Port)
	return fmt.Errorf("cannot connect to Postgres at %s: %s; %s", address, problem, advice)
}

// mayHoldStrayPassword reports whether a slip may have moved the password to
// where errors repeat it: "user= password=x" names the user "password=x", and an
// unquoted "password=a b=c" makes a setting "b".
func mayHoldStrayPassword(config *pgconn.Config) bool {
	values := []string{config.Host, config.User, config.Database}
	for name, value := range config.RuntimeParams {
		if !commonSetting.MatchString(name) {
			return true
		}
		values = append(values, value)
	}
	return strings.Contains(strings.ToLower(strings.Join(values, " ")), "password")
}

// diagnoseConnect returns fixed text only.
func diagnoseConnect(err error) (problem, advice string) {
	const checkAddress = "check that the server is running, and the host and port in the database URL"

	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch pgErr.Code {
		case "28P01", "28000":
			return "the login was refused", "check the user and password in the database URL, and the server's pg_hba.conf"
		case "3D000":
			return "there is no such database", "create it, or correct its name in the database URL"
		case "42704", "42602", "22023":
			return "a setting was refused", "check the options in the database URL, and quote a password that has spaces"
		case "53300":
			return "the server is full", "close other connections, or raise max_connections"
		case "57P03":
			return "the server is starting or stopping", "try again shortly"
		default:
			return "the server refused with SQLSTATE " + pgErr.Code, "check the database URL and the server's log"
		}
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "the host name does not resolve", "check the host in the database URL"
	}
	switch text := strings.ToLower(err.Error()); {
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOENT):
		return "nothing is listening there", checkAddress
	case errors.Is(err, context.DeadlineExceeded), pgconn.Timeout(err):
		return "there was no answer in time", checkAddress
	case strings.Contains(text, "failed to verify certificate"):
		return "the server's certificate is not trusted", "check the host and sslrootcert in the database URL"
	case strings.Contains(text, "server refused tls"):
		return "the server does not offer TLS", "turn TLS on there, or change sslmode in the database URL"
	default:
		return "no Postgres server answered", checkAddress
	}
}

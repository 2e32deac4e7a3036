package localpg

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"runtime"
	"strconv"
)

// An account is a system user that the server runs as.
type account struct{ uid, gid uint32 }

// serverAccount is nil if the server can run as the current user. Postgres
// refuses to run as root, so root lends it an unprivileged account.
func serverAccount() (*account, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("this needs Linux or macOS; set DATABASE_URL to a running server")
	}
	if os.Geteuid() != 0 {
		return nil, nil //nolint:nilnil // No account is an answer, not a failure.
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("it cannot run as root (%w); run as an ordinary user, or set DATABASE_URL", err)
	}
	uid, uidErr := strconv.ParseInt(nobody.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(nobody.Gid, 10, 64)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, fmt.Errorf("read the ids of user nobody: %w", err)
	}
	return &account{uid: uint32(uid), gid: uint32(gid)}, nil // On macOS both are -2, and meant to wrap.
}

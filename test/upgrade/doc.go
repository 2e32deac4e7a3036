// Package upgrade builds one application on the first release and on this checkout, and upgrades the one to the other.
// It needs the git history. `make test-upgrade` runs it.
package upgrade

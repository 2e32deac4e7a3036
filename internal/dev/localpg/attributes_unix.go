//go:build unix

package localpg

import "syscall"

// processAttributes puts a process in a group (0 for a new one) and, unless as
// is nil, under another account.
func processAttributes(group int, as *account) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if as != nil {
		attributes.Credential = &syscall.Credential{Uid: as.uid, Gid: as.gid}
	}
	return attributes
}

//go:build !unix

package localpg

import "syscall"

// processAttributes only lets a worker compile here: [Start] refuses to run.
func processAttributes(int, *account) *syscall.SysProcAttr { return nil }

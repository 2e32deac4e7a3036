package vet

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"golang.org/x/tools/go/analysis/unitchecker"
)

// Main runs the analyser as a tool of go vet, which starts it once for each package, with a file that describes the package.
func Main() {
	if file := os.Args[len(os.Args)-1]; strings.HasSuffix(file, ".cfg") {
		if err := reportOnOwnPackage(file); err != nil {
			fmt.Fprintln(os.Stderr, "towpathvet:", err)
			os.Exit(1)
		}
	}
	unitchecker.Main(Analyzer)
}

// reportOnOwnPackage turns reports on for a package of the user's own module that was imported, but not named.
//
// Go 1.26 asks only for the facts of such a package, and caches the empty list of reports under
// the key that it also uses when the package is named. A later go vet ./... would pass it in silence.
func reportOnOwnPackage(file string) error {
	data, err := os.ReadFile(file) //nolint:gosec // the go command names the file, in its own work folder
	if err != nil {
		return err
	}
	var cfg unitchecker.Config
	if err := json.Unmarshal(data, &cfg); err != nil {
		return fmt.Errorf("reading %s: %w", file, err)
	}
	if isOwn := cfg.ModulePath != "" && cfg.ModuleVersion == ""; !isOwn || !cfg.VetxOnly {
		return nil
	}
	cfg.VetxOnly = false
	if data, err = json.Marshal(cfg); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600) //nolint:gosec // the go command names the file, in its own work folder
}

package migrations

import (
	"fmt"
	"strings"
)

// SQL returns a script that takes a schema from the given versions to the latest,
// as [Apply] would. The zero Versions gives the script for an empty database.
//
// The script includes River's migrations and the rows that record each version.
// It opens and commits a transaction per migration, so do not wrap it in another.
func SQL(cfg Config, from Versions) (string, error) {
	c, err := newCatalog(cfg)
	if err != nil {
		return "", err
	}
	if from.Towpath < 0 || from.Towpath > c.latest.Towpath {
		return "", fmt.Errorf("cannot start from version %d: this build knows 0 to %d", from.Towpath, c.latest.Towpath)
	}
	if from.River < 0 || from.River > c.latest.River {
		return "", fmt.Errorf("cannot start from River version %d: this build knows 0 to %d", from.River, c.latest.River)
	}

	var out strings.Builder
	fmt.Fprintf(&out, "-- Takes schema %q from Towpath %d and River %d to Towpath %d and River %d.\n",
		c.schema, from.Towpath, from.River, c.latest.Towpath, c.latest.River)
	out.WriteString("-- Each migration needs a transaction of its own. Stop at the first error.\n")
	applied := map[line]int{towpathLine: from.Towpath, riverLine: from.River}
	for _, m := range c.migrations {
		if m.version > applied[m.line] {
			// At a stricter level, a migration would not see what was committed while it waited for its locks.
			fmt.Fprintf(&out, "\n-- %s\nBEGIN ISOLATION LEVEL READ COMMITTED;\n\n%s\n\nCOMMIT;\n", m, m.sql)
		}
	}
	return out.String(), nil
}

package pg

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// DefaultSchema holds Towpath's tables unless another schema is named.
const DefaultSchema = "towpath"

// River builds its channel names from the schema, and those must fit in 63 bytes.
const maxSchemaLen = 46

var schemaName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// Schema is a checked schema name.
type Schema string

// ParseSchema checks a schema name. The empty name means [DefaultSchema].
func ParseSchema(name string) (Schema, error) {
	name = cmp.Or(name, DefaultSchema)
	if len(name) > maxSchemaLen || !schemaName.MatchString(name) || strings.HasPrefix(name, "pg_") {
		return "", fmt.Errorf("schema %q is not usable: use up to %d lower-case letters, digits and underscores, "+
			"not starting with a digit or pg_", name, maxSchemaLen)
	}
	return Schema(name), nil
}

// SQL points a statement at this schema. Statements are written against the
// default one, so that they can be pasted into psql as they stand.
func (s Schema) SQL(statement string) string {
	if s == DefaultSchema {
		return statement
	}
	return strings.ReplaceAll(statement, DefaultSchema+".", `"`+string(s)+`".`)
}

// NeedsMigrating is the error for a schema that is missing or too old. It names the command to run.
func (s Schema) NeedsMigrating(problem string) error {
	var flag string
	if s != DefaultSchema {
		flag = " --schema " + string(s)
	}
	return fmt.Errorf("schema %q %s: run `migrate up%s` (Towpath's cmd/migrate), or call migrations.Apply", s, problem, flag)
}

package migrations

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/towpath-dev/towpath/internal/pg"
)

//go:embed sql
var files embed.FS

var fileName = regexp.MustCompile(`^(\d{3})_([a-z0-9_]+)(\.sql)?$`)

// isCompatible reports whether a migration has the line which promises that builds that predate it keep working.
func isCompatible(body string) bool {
	return slices.ContainsFunc(strings.Split(body, "\n"), func(text string) bool { return strings.TrimSpace(text) == "-- towpath:compatible" })
}

// A line is one numbered series of migrations.
type line string

const (
	riverLine   line = "River"
	towpathLine line = "Towpath"
)

// A migration takes one line of one schema up by one version.
type migration struct {
	line    line
	version int
	name    string

	// sql makes the change and records it. Apply runs the very text that SQL
	// prints, so the two cannot drift apart.
	sql string
}

func (m migration) String() string {
	return fmt.Sprintf("%s migration %d (%s)", m.line, m.version, m.name)
}

// A catalog is every migration that this build knows, written for one schema.
type catalog struct {
	schema pg.Schema
	latest Versions

	// River's come first, because Towpath's functions insert River jobs.
	migrations []migration
}

func newCatalog(cfg Config) (*catalog, error) {
	schema, err := pg.ParseSchema(cfg.Schema)
	if err != nil {
		return nil, err
	}
	river, err := riverMigrations(schema)
	if err != nil {
		return nil, err
	}
	own, err := towpathMigrations(schema, files)
	if err != nil {
		return nil, err
	}
	return &catalog{
		schema:     schema,
		latest:     Versions{Towpath: len(own), River: len(river)},
		migrations: append(river, own...),
	}, nil
}

// createSchema looks before it creates, because CREATE SCHEMA IF NOT EXISTS
// fails for a role that was given a schema but may not make one.
const createSchema = `DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = '%[1]s') THEN
        CREATE SCHEMA "%[1]s";
    END IF;
END $$;`

// riverMigrations takes River's SQL but not its migrator, which has no lock and
// prepares statements that a transaction pooler would lose.
func riverMigrations(schema pg.Schema) ([]migration, error) {
	const lineColumnAdded = 5

	migrator, err := rivermigrate.New(riverpgxv5.New(nil), nil)
	if err != nil {
		return nil, fmt.Errorf("read River's migrations: %w", err)
	}
	qualifier := pgx.Identifier{string(schema)}.Sanitize() + "."
	var migrations []migration
	for _, m := range migrator.AllVersions() {
		var setUp string
		if m.Version == 1 {
			setUp = fmt.Sprintf(createSchema, schema)
		}
		record := `INSERT INTO towpath.river_migration (line, version) VALUES ('main', %d);`
		if m.Version < lineColumnAdded {
			record = `INSERT INTO towpath.river_migration (version) VALUES (%d);`
		}
		migrations = append(migrations, migration{
			line: riverLine, version: m.Version, name: m.Name,
			sql: script(setUp,
				strings.ReplaceAll(m.SQLUp, "/* TEMPLATE: schema */", qualifier),
				schema.SQL(fmt.Sprintf(record, m.Version))),
		})
	}
	return migrations, nil
}

// createVersionTable must keep these columns for ever: old builds read them to
// learn whether they may run.
const createVersionTable = `CREATE TABLE towpath.towpath_migration (
    version    integer PRIMARY KEY CHECK (version >= 1),
    name       text NOT NULL,
    compatible boolean NOT NULL, -- builds that predate this version keep working
    applied_at timestamptz NOT NULL DEFAULT now()
);`

const recordVersion = `INSERT INTO towpath.towpath_migration (version, name, compatible) VALUES (%d, '%s', %t);`

func towpathMigrations(schema pg.Schema, fsys fs.FS) ([]migration, error) {
	entries, err := fs.ReadDir(fsys, "sql")
	if err != nil {
		return nil, err
	}
	migrations := make([]migration, 0, len(entries))
	for i, entry := range entries {
		match := fileName.FindStringSubmatch(entry.Name())
		if match == nil {
			return nil, fmt.Errorf("migration file %s is not named like 001_initial.sql", entry.Name())
		}
		version, _ := strconv.Atoi(match[1])
		if version != i+1 {
			return nil, fmt.Errorf("migration file %s should be number %03d", entry.Name(), i+1)
		}
		body, err := readMigration(fsys, "sql/"+entry.Name())
		if err != nil {
			return nil, err
		}
		var setUp string
		if version == 1 {
			setUp = createVersionTable
		}
		record := fmt.Sprintf(recordVersion, version, match[2], isCompatible(body))
		migrations = append(migrations, migration{
			line: towpathLine, version: version, name: match[2],
			sql: schema.SQL(script(setUp, body, record)),
		})
	}
	return migrations, nil
}

// readMigration reads a file, or a folder's files in the order of their names.
func readMigration(fsys fs.FS, root string) (string, error) {
	var pieces []string
	err := fs.WalkDir(fsys, root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		piece, err := fs.ReadFile(fsys, path)
		pieces = append(pieces, string(piece))
		return err
	})
	return script(pieces...), err
}

// script joins pieces of SQL, any of which may be empty or lack its last semicolon.
func script(pieces ...string) string {
	var kept []string
	for _, piece := range pieces {
		if piece = strings.TrimSpace(piece); piece == "" {
			continue
		}
		if !strings.HasSuffix(piece, ";") {
			piece += "\n;" // on its own line, in case the piece ends in a comment
		}
		kept = append(kept, piece)
	}
	return strings.Join(kept, "\n\n")
}

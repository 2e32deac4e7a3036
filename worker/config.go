package worker

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/towpath-dev/towpath/internal/ui/configfile"
)

// Each flag but these is also a variable, and a key of the config file.
var flagsOnly = []string{"help", "version", "dev", "check-runs"}

func keyOf(flag *pflag.Flag) string { return strings.ReplaceAll(flag.Name, "-", "_") }

func variableOf(flag *pflag.Flag) string {
	if flag.Name == "database-url" {
		return "DATABASE_URL"
	}
	return "TOWPATH_" + strings.ToUpper(keyOf(flag))
}

// fill sets a flag that nothing stronger has set.
func fill(flag *pflag.Flag, text string) error {
	if flag.Changed {
		return nil
	}
	flag.Changed = true
	err := flag.Value.Set(text)
	if err != nil && flag.Value.Type() == "bool" {
		return fmt.Errorf("%.40q is neither true nor false", text)
	}
	return err
}

// fillFromEnvironment gives the flags that were left out their variables' values.
func fillFromEnvironment(set *pflag.FlagSet) (err error) {
	set.VisitAll(func(flag *pflag.Flag) {
		if text := os.Getenv(variableOf(flag)); text != "" && !slices.Contains(flagsOnly, flag.Name) {
			if fillErr := fill(flag, text); fillErr != nil {
				err = errors.Join(err, fmt.Errorf("$%s: %w", variableOf(flag), fillErr))
			}
		}
	})
	return err
}

// fillFromFile does the same from the config file, and adds its sections to the settings.
func fillFromFile(path string, set *pflag.FlagSet, s *settings) error {
	var keys []configfile.Key
	set.VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "config" || slices.Contains(flagsOnly, flag.Name) {
			return
		}
		keys = append(keys, configfile.Key{Name: keyOf(flag), Target: &configfile.Setting{Set: func(text string) error {
			if _, isPath := flag.Annotations[pathAnnotation]; isPath && text != "" && !filepath.IsAbs(text) {
				text = filepath.Join(filepath.Dir(path), text)
			}
			return fill(flag, text)
		}}})
	})
	queues, schedules := map[string]int{}, map[string]scheduleEntry{}
	keys = append(keys, configfile.Key{Name: "queues", Target: &queues}, configfile.Key{Name: "schedules", Target: &schedules})
	for _, section := range s.sections {
		keys = append(keys, section.key)
	}
	if err := configfile.Read(path, keys); err != nil {
		return err
	}

	all := map[string]int{}
	maps.Copy(all, s.engine.Queues)
	maps.Copy(all, queues)
	s.engine.Queues = all
	err := eachEntry("schedules", schedules, func(id string, entry scheduleEntry) error {
		schedule, err := entry.read(id)
		s.schedules = append(s.schedules, schedule)
		return err
	})
	for _, section := range s.sections {
		err = errors.Join(err, section.add(s))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// eachEntry visits a section's tables in order, and says which of them an error is about.
func eachEntry[T any](section string, entries map[string]T, visit func(name string, entry T) error) (err error) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if visitErr := visit(name, entries[name]); visitErr != nil {
			err = errors.Join(err, fmt.Errorf("[%s.%.80s]: %w", section, name, visitErr))
		}
	}
	return err
}

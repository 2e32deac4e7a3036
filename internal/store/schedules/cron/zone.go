package cron

import (
	"errors"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // a worker's image may have no zone files
)

var (
	zoneName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_+/-]{0,63}$`)
	word     = regexp.MustCompile(`[a-z]+`)

	// The words of IANA's names that are not simply capitalized.
	oddWords = strings.Fields("au es of US UTC UCT GMT ACT LHI NSW IN DeNoronha BajaNorte BajaSur ComodRivadavia " +
		"DumontDUrville EasterIsland McMurdo GB")
)

// Zone loads an IANA zone, whatever the letter case of its name. No name means UTC.
func Zone(name string) (*time.Location, error) {
	name = strings.Join(strings.Fields(typography.Replace(name)), "_")
	if name == "" {
		return time.UTC, nil
	}
	// "Local" and the lower-case files of a zone folder differ from one worker to the next.
	if zoneName.MatchString(name) && !strings.EqualFold(name, "local") {
		spellings := []string{word.ReplaceAllStringFunc(strings.ToLower(name), capitalize), strings.ToUpper(name)}
		if name[0] <= 'Z' {
			spellings = append(spellings, name)
		}
		for _, spelling := range spellings {
			if zone, err := time.LoadLocation(spelling); err == nil {
				return zone, nil
			}
		}
	}
	return nil, errors.New("use an IANA name, such as Europe/Paris or UTC")
}

func capitalize(lower string) string {
	for _, odd := range oddWords {
		if strings.EqualFold(odd, lower) {
			return odd
		}
	}
	return strings.ToUpper(lower[:1]) + lower[1:]
}

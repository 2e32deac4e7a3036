package main

import (
	"context"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
)

// Transcribe pays a provider for each recording of a batch, once.
var Transcribe = engine.NewPlan[Recording, Transcript]("recordings.transcribe")

// Recording is one item of a batch.
type Recording struct {
	Name    string `json:"name"`
	Minutes int    `json:"minutes"`
}

// Transcript is what one item gave, and cost.
type Transcript struct {
	Text  string `json:"text"`
	Cents int    `json:"cents"`
}

const (
	centsPerMinute = 2
	funding        = "funding"
)

// gate is asked ahead of every recording, also after a resume, so the balance is really checked.
func (p *Provider) gate(_ context.Context, next Recording, _ []Transcript) (checkpoint.Decision, error) {
	if p.Balance() < next.Minutes*centsPerMinute {
		return checkpoint.Pause(funding), nil
	}
	return checkpoint.Go(), nil
}

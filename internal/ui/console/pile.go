package console

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/batches"
	"github.com/towpath-dev/towpath/internal/ui/bulk"
	"github.com/towpath-dev/towpath/internal/ui/bulkresolve"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/reconcile"
)

// pileView is a pile, and the batches that have worked on the tenant's piles.
type pileView struct {
	inspect.Pile

	Batches []batches.Batch
}

const pileLimit, maxGroups = 5000, 12

func (v *visit) readPile(source inspect.Source) (view pileView, err error) {
	if view.Pile, err = inspect.ReadPile(v.ctx, v.engine, source, pileLimit); err == nil {
		view.Batches, err = batches.Latest(v.ctx, store.Of(v.all).DB, v.Tenant)
	}
	return view, err
}

// Largest returns the groups that are shown unless all are asked for.
func (p pileView) Largest(all string) []inspect.Group {
	if all != "" {
		return p.Groups[:min(len(p.Groups), 40*maxGroups)]
	}
	return p.Groups[:min(len(p.Groups), maxGroups)]
}

// selection returns the rows for the groups and items that were ticked. What has joined a group since the page was shown is left out.
// An unknown item is ticked as KIND@STEP.ATTEMPT:ID, and any other as KIND:ID.
func (v *visit) selection(source inspect.Source) (rows []batches.Row, origin string, err error) {
	ticked := map[string]bool{}
	for _, value := range slices.Concat(v.r.PostForm["group"], v.r.PostForm["item"]) {
		ticked[value] = true
	}
	if len(ticked) == 0 {
		return nil, "", fault.New(fault.Invalid, "tick a group or some rows first")
	}
	shownAt, err := time.Parse(time.RFC3339Nano, v.field("shown-at"))
	if err != nil {
		return nil, "", fault.New(fault.Invalid, "the form does not say when you looked at the page: reload it")
	}
	pile, err := inspect.ReadPile(v.ctx, v.engine, source, bulkresolve.MaxRows)
	if err != nil {
		return nil, "", err
	}
	var names []string
	for _, item := range pile.Items {
		own := string(item.Kind) + ":" + item.ID
		if item.Status == string(engine.EffectUnknown) {
			own = fmt.Sprintf("%s@%d.%d:%s", item.Kind, item.Step, item.Attempt, item.ID)
		}
		if (ticked[own] || (ticked[item.Group] && !item.Since.After(shownAt))) && len(rows) < bulkresolve.MaxRows {
			rows, names = append(rows, rowOf(item)), append(names, item.Name)
		}
		delete(ticked, own)
	}
	for _, value := range v.r.PostForm["item"] {
		if kind, id, _ := strings.Cut(value, ":"); ticked[value] && rows != nil {
			kind, _, _ = strings.Cut(kind, "@")
			rows = append(rows, batches.Row{Kind: kind, ID: id, Verdict: bulk.Skipped, Why: "it has moved on since you ticked it, or lies beyond the oldest that were read"})
		}
	}
	if rows == nil {
		return nil, "", fault.New(fault.Conflict, "none of what you ticked is still as the page first showed it: reload the page, and look again")
	}
	return rows, brief("a selection of " + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")), nil
}

func rowOf(item inspect.Item) batches.Row {
	return batches.Row{Kind: string(item.Kind), ID: item.ID, Status: item.Status, Given: batches.Given{Step: item.Step, Attempt: item.Attempt}}
}

func askSome(v *visit, _ operator) (string, error) {
	rows, origin, err := v.selection(inspect.Unknown)
	if err != nil {
		return "", err
	}
	return "", v.begin(batches.Batch{Verb: bulk.Ask, Origin: origin, Phase: batches.Checking}, rows)
}

func askAll(v *visit, by operator) (string, error) {
	pile, err := inspect.ReadPile(v.ctx, v.engine, inspect.Unknown, bulkresolve.MaxRows)
	if err != nil {
		return "", err
	}
	rows := pg.Pluck(pile.Items[:min(len(pile.Items), bulkresolve.MaxRows)], rowOf)
	for i := range rows {
		rows[i].Verdict = batches.Selected
	}
	return "", v.begin(batches.Batch{Verb: bulk.Ask, Origin: "all that was unknown", Phase: batches.Applying, Actor: by.actor}, rows)
}

// A result is stored with each row, so a large one would fill the database.
const maxSharedResult = 1 << 10

func resolveSome(v *visit, _ operator) (string, error) {
	outcome, badOutcome := v.outcome()
	result, badResult := v.jsonField("result")
	switch err := errors.Join(badOutcome, badResult); {
	case err != nil:
		return "", err
	case result != nil && outcome != reconcile.Succeeded:
		return "", fault.New(fault.Invalid, "a result goes only with a success: clear it, or choose “They went through”")
	case len(result) > maxSharedResult:
		return "", fault.New(fault.TooLarge, "the result is %d bytes, over the limit of %d for one that many share: upload a file instead", len(result), maxSharedResult)
	}
	rows, origin, err := v.selection(inspect.Unknown)
	if err != nil {
		return "", err
	}
	for i := range rows {
		rows[i].Outcome, rows[i].Result = string(outcome), string(result)
	}
	return "", v.begin(batches.Batch{Verb: bulk.Resolve, Origin: origin, Phase: batches.Checking}, rows)
}

func upload(v *visit, _ operator) (string, error) {
	from, about, err := v.r.FormFile("file")
	if err != nil {
		return "", fault.New(fault.Invalid, "choose a file of the provider's records")
	}
	defer from.Close()
	if v.field("taken") == "" {
		return "", fault.New(fault.Invalid, "say when the records were taken, since they cannot rule out a call that was made after that")
	}
	taken, err := cmdline.PastTime("“Records taken”", v.field("taken"), v.now())
	if err != nil {
		return "", fault.New(fault.Invalid, "%v", err)
	}
	if taken.After(v.now().Add(time.Minute)) {
		return "", fault.New(fault.Invalid, "the records cannot have been taken at %s, which is still to come: a time with no zone is in UTC", stamp(taken))
	}
	name := fmt.Sprintf("file %.100s", about.Filename)
	file, err := bulkresolve.Read(from)
	if err == nil && len(file.Rows) == 0 {
		err = errors.New("it has a header, but no rows")
	}
	if err != nil {
		kind := fault.Invalid
		if errors.Is(err, fault.TooLarge) {
			kind = fault.TooLarge
		}
		return "", fault.New(kind, "%s: %v", name, err)
	}
	if len(file.Ignored) > 0 {
		name += " (ignoring its columns " + brief(strings.Join(file.Ignored, ", ")) + ")"
	}
	rows, err := bulk.FromFile(v.ctx, v.engine, file)
	if err != nil {
		return "", err
	}
	if taken.After(v.now()) {
		taken = v.now()
	}
	return "", v.begin(batches.Batch{Verb: bulk.Resolve, Origin: name, WrittenAt: taken, Phase: batches.Checking}, rows)
}

// retryView is a pile above a list of its rows.
type retryView[Row any] struct {
	results[Row]
	pileView
}

func (r retryView[Row]) subjectOf(string) subject {
	return subject{offers: map[string]bool{"retry-some": len(r.Items) > 0}}
}

func retryActions(source inspect.Source) map[string]action {
	return map[string]action{"retry-some": {Label: "Retry together…", previews: true, do: func(v *visit, _ operator) (string, error) {
		rows, origin, err := v.selection(source)
		if err != nil {
			return "", err
		}
		return "", v.begin(batches.Batch{Verb: bulk.Retry, Origin: origin, Phase: batches.Checking}, rows)
	}}}
}

func showBlocked(v *visit) (any, error) {
	var view retryView[engine.RunInfo]
	var err error
	view.results, err = search(v, inspect.KindRun, "Workflow", nil, func(f filter) ([]engine.RunInfo, string, error) {
		f.statuses = []string{string(engine.RunBlocked)}
		return v.listRuns(f)
	})
	if err == nil {
		view.pileView, err = v.readPile(inspect.BlockedRuns)
	}
	return view, err
}

func showDeadLetters(v *visit) (any, error) {
	var view retryView[engine.EffectInfo]
	var err error
	dead := as[string]([]engine.EffectStatus{engine.EffectDeadLetter, engine.EffectCompensationFailed})
	view.results, err = search(v, inspect.KindEffect, "Effect", dead, func(f filter) ([]engine.EffectInfo, string, error) {
		if len(f.statuses) == 0 {
			f.statuses = dead
		}
		rows, next, err := v.listEffects(f)
		// The effect that it undoes stands for it.
		return slices.DeleteFunc(rows, func(e engine.EffectInfo) bool { return e.Compensates != "" }), next, err
	})
	if err == nil {
		view.pileView, err = v.readPile(inspect.DeadLetters)
	}
	return view, err
}

package replay

import "slices"

// A poll is a wait with a timeout of 0: it takes only what is there. A run that polls until its mailbox is
// empty, and then returns, means to miss nothing. Yet a message can come between its last poll and its end.
//
// So the return seals those mailboxes, and from then on a sender is refused. If mail has come already, the
// polls are taken back and made again. That is safe because the code has done nothing durable since.

// The choice of a reopened row that takes its entry out of the journal.
const takenBack = -1

// lastPoll is a poll that found nothing, or the end of a branch that ended with such polls.
type lastPoll struct {
	entry     *entry
	mailboxes []Mailbox
	branch    *Future
}

// notePoll adds a wait that timed out to the polls before it, if it was one.
func (b *Branch) notePoll(before []lastPoll, e *entry, cases []Case) {
	poll := lastPoll{entry: e}
	immediate := false
	for _, c := range cases {
		switch {
		case c.at != nil:
			return // what came after that time must not win
		case c.after != nil:
			immediate = immediate || *c.after <= 0
		case c.mailbox != nil:
			poll.mailboxes = append(poll.mailboxes, *c.mailbox)
		}
	}
	if immediate && len(poll.mailboxes) > 0 {
		b.polls = append(before, poll) //nolint:gocritic // before is what b.polls was, until the call cleared it
	}
}

// inheritPolls is called when a branch has got a future's outcome. That records nothing, so its own polls are still its last calls.
func (b *Branch) inheritPolls(before []lastPoll, f *Future) {
	b.polls = before
	f.gets++
	if len(f.polls) > 0 {
		b.polls = append(append(b.polls, f.polls...), lastPoll{entry: f.entry, branch: f})
	}
}

// sealedButAwaited returns the topics of the mailboxes that a compensation or a shielded branch is waiting on,
// if any may be sealed. Which ones are is not known to a replay, which need not come by the seal again.
func (a *Activation) sealedButAwaited() (topics []string) {
	if !a.returned || !a.journal.sealed {
		return nil
	}
	for w := range a.blocked {
		for name := range w.places {
			if a.topics[name].mailbox != nil {
				topics = append(topics, name)
			}
		}
	}
	return topics
}

// sealOrPollAgain is called when the workflow function has returned. It returns the seal's entry,
// if one is needed, and does not return if there is mail.
func (b *Branch) sealOrPollAgain(polls []lastPoll) *entry {
	// If others have got a branch's outcome too, they may have acted on it.
	for i, p := range slices.Backward(polls) {
		if p.branch != nil && p.branch.gets > 1 {
			polls = polls[i+1:]
			break
		}
	}
	var mailboxes []Mailbox
	for _, p := range polls {
		mailboxes = append(mailboxes, p.mailboxes...)
	}
	if len(mailboxes) == 0 || b.a.cancelled != nil {
		return nil
	}
	// It is recorded, since what follows, such as cancelling the other branches, cannot be taken back.
	seal, _ := b.visit(KindSeal, KindSeal)
	if !seal.Done() {
		b.commit(seal, Write{Row: seal.next(Completed), Command: Seal{mailboxes}})
	}
	if seal.Done() {
		return seal
	}
	// Last first, so that a crash in between leaves a journal that some run of the code could have written.
	for _, p := range slices.Backward(polls) {
		row := p.entry.next(Started)
		if p.branch == nil {
			row.Status, row.Choice = Reopened, takenBack
		}
		b.record(p.entry, row)
	}
	b.a.end(Exit{Ending: RunReleased})
	b.exit()
	return nil
}

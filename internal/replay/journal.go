package replay

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// entry is a journal entry as one activation sees it. Its status is empty until it is first recorded.
type entry struct {
	Entry

	log     *branchLog
	first   int64 // the seq of its first row
	visited bool
	guard   bool // the activation must not go past it
	excused bool // it was on the failure path of a run that has been retried
	items   int  // of a Map: how many have, or come before one that has, an entry

	ended      map[int]bool // of a Map: the items that are recorded as having ended
	triedSince time.Time    // of a step: when its first attempt began
}

// branchLog is the part of a journal that one branch wrote.
type branchLog struct {
	owner  *entry // nil for the workflow function itself
	item   int    // of a Map, or -1
	cursor int    // the furthest position that this activation has reached
	last   int    // the furthest that is recorded

	nextRound *entry // shows that a loop, which the code has come back to after a later entry, went round again
	getting   *entry // of the future that the branch is waiting for

	// Recorded before this activation reached them, by position.
	guards, patches, recorded []*entry

	// The highest first seq of the waits that this activation has reached, and of those among them that are no sleeps.
	latestWait, latestAwait int64
}

// ahead reports whether the run had already gone past the point that this activation is at.
func (l *branchLog) ahead() bool { return l.last > l.cursor }

// closed reports whether the branch is recorded as having ended.
func (l *branchLog) closed() bool {
	return l.owner != nil && l.owner.Kind != KindCompensation && (l.owner.Done() || l.owner.ended[l.item])
}

// beyond returns the last entry that the run had made in this branch, if the activation has yet to reach it. The failure
// path of a run that was retried does not count. Nor does an unfinished wait whose place another wait has taken.
func (l *branchLog) beyond() *entry {
	if e := l.nextRound; e != nil && !e.visited {
		return e
	}
	for _, e := range slices.Backward(l.recorded) {
		switch {
		case e.visited:
			l.recorded = nil // so that their values can be freed
			return nil
		case e.excused:
		case e.replaceable() && (l.latestAwait > e.first || (e.Kind == KindSleep && l.latestWait > e.first)):
		default:
			return e
		}
	}
	return nil
}

// replaceable reports whether an entry is an unfinished wait, and does not show that a loop has gone round.
func (e *entry) replaceable() bool { return !e.Done() && e.isWait() && e.Occurrence == 0 }

// wentOnTo is beyond for a new wait, which may take the place of the one that the run is in, or of its last few steps.
// It returns an entry that shows more than that: a wait that has ended, a side effect, or a later round of a loop.
func (l *branchLog) wentOnTo() *entry {
	if e := l.nextRound; e != nil && !e.visited {
		return e
	}
	for _, e := range slices.Backward(l.recorded) {
		switch {
		case e.visited:
			return nil
		case e.excused, e.replaceable():
		case e.guard, e.Occurrence > 0, kinds[e.Kind].awaitsOthers:
			return e
		}
	}
	return nil
}

// journal is a run's journal during one activation. An entry that is done and has
// been visited is dropped, so a long activation does not keep its past in memory.
type journal struct {
	seq     int64 // the last that was handed out, though perhaps to a commit that added no row
	stored  int64 // the last that a row has
	count   int   // entries, each once however many rows it has
	bytes   int
	sealed  bool // see poll.go
	guards  int  // that the activation has yet to reach
	entries map[Key]*entry
	logs    map[string]*branchLog
	twins   map[string]map[*entry]struct{} // entries with side effects that the activation has yet to reach, by digest
	owners  map[string]*entry              // by the path of the branch beneath

	cancelled   map[string]bool // the paths of the futures that the code has cancelled
	largeInputs bool            // a call has had one
	work        forkWork
}

func newJournal(from int64, rows []Entry) *journal {
	j := &journal{seq: from, stored: from, entries: make(map[Key]*entry, len(rows)), logs: map[string]*branchLog{}, cancelled: map[string]bool{}}
	j.load(rows)
	return j
}

// catchUp adds what other workers recorded while this activation was parked. It
// refuses if a failure that this activation may have seen has been reopened.
func (j *journal) catchUp(rows []Entry) bool {
	if slices.ContainsFunc(rows, func(row Entry) bool { return row.Status == Reopened }) {
		return false
	}
	j.load(rows)
	return true
}

func (j *journal) load(rows []Entry) {
	touched, reopened := map[*branchLog]struct{}{}, map[*entry]int64{}
	for _, row := range rows {
		e := j.find(row.Key)
		isNew := e.first == 0
		j.store(e, &row)
		if row.Status == Reopened {
			reopened[e] = row.Seq
			for _, later := range e.log.recorded {
				if later.Position > e.Position || (later.Position == e.Position && later.first > e.first) {
					j.excuse(later)
				}
			}
		}
		if row.Status == Reopened && row.Choice == takenBack {
			j.takeBack(e)
			continue
		}
		if isNew && !e.visited && e.Kind != KindSeal { // a replay need not come by the seal again
			e.excused, e.log.recorded, touched[e.log] = false, append(e.log.recorded, e), struct{}{}
		}
		switch {
		case !isNew || e.visited:
		case e.Kind == KindPatch && e.Choice == patchNew:
			e.log.patches = append(e.log.patches, e)
		case kinds[e.Kind].hasSideEffect:
			j.expect(e)
			for ; e != nil && !e.guard; e = e.log.owner {
				e.guard, e.log.guards, touched[e.log] = true, append(e.log.guards, e), struct{}{}
				if !e.visited && !e.excused {
					j.guards++
				}
			}
		}
	}
	byPosition := func(a, b *entry) int { return cmp.Compare(a.Position, b.Position) }
	for log := range touched {
		slices.SortStableFunc(log.guards, byPosition)
		slices.SortStableFunc(log.recorded, byPosition)
		// A branch may be reopened only because it had read a failure, and nothing records where it did.
		for _, e := range log.recorded {
			if e.Seq < reopened[log.owner] && !e.guard && e.Status != Reopened {
				j.excuse(e)
			}
		}
	}
}

// excuse lets the code go on without reaching an entry.
func (j *journal) excuse(e *entry) {
	if e.guard && !e.visited && !e.excused {
		j.guards--
	}
	e.excused = true
}

// takeBack leaves the journal as if the last entry of a branch had never been made.
func (j *journal) takeBack(e *entry) {
	j.excuse(e)
	j.count--
	e.log.last = e.Position - 1
	e.Entry, e.first = Entry{Key: e.Key, Position: e.log.last}, 0
}

// furthestUnreached returns the oldest of the entries that lie beyond their branches, or nil.
func (j *journal) furthestUnreached() (first *entry) {
	for _, log := range j.logs {
		if e := log.beyond(); e != nil && (first == nil || e.first < first.first) {
			first = e
		}
	}
	return first
}

// passedOver returns the oldest Select, Map or later round of a loop that the activation has gone past without reaching, or nil.
func (j *journal) passedOver() (first *entry) {
	for _, e := range j.entries {
		mayBlock := e.Kind == KindSelect || e.Kind == KindMap || e.Occurrence > 0
		if mayBlock && !e.visited && !e.excused && e.Done() && e.Position < e.log.cursor && (first == nil || e.first < first.first) {
			first = e
		}
	}
	return first
}

// firstUnreached returns the oldest entry with a side effect that no branch has reached, or nil.
func (j *journal) firstUnreached() (first *entry) {
	for _, log := range j.logs {
		if e := unvisited(&log.guards); e != nil && (first == nil || e.first < first.first) {
			first = e
		}
	}
	return first
}

func (j *journal) expect(e *entry) {
	if e.Digest == nil {
		return
	}
	if j.twins == nil {
		j.twins = map[string]map[*entry]struct{}{}
	}
	if j.twins[string(e.Digest)] == nil {
		j.twins[string(e.Digest)] = map[*entry]struct{}{}
	}
	j.twins[string(e.Digest)][e] = struct{}{}
}

// reached reports whether an entry was the last with its digest that the activation had yet to reach.
func (j *journal) reached(e *entry) bool {
	twins := j.twins[string(e.Digest)]
	delete(twins, e)
	if twins == nil || len(twins) > 0 {
		return false
	}
	delete(j.twins, string(e.Digest))
	return true
}

// twin returns an entry with a digest that the activation has yet to reach, or nil.
func (j *journal) twin(digest []byte) *entry {
	for e := range j.twins[string(digest)] {
		return e
	}
	return nil
}

// find returns the entry under a key, which is blank if nothing is recorded.
func (j *journal) find(key Key) *entry {
	slot := key.Slot()
	e := j.entries[slot]
	if e == nil {
		e = &entry{Entry: Entry{Key: key}, log: j.log(key.Branch)}
		j.entries[slot] = e
	}
	return e
}

func (j *journal) log(path string) *branchLog {
	log := j.logs[path]
	if log == nil {
		base, index := splitItem(path)
		log = &branchLog{owner: j.owners[base], item: index}
		j.logs[path] = log
		if log.owner != nil {
			log.owner.items = max(log.owner.items, index+1)
		}
	}
	return log
}

// visit returns the entry that an activation has reached.
func (j *journal) visit(key Key) *entry {
	e := j.find(key)
	if e.guard && !e.excused {
		j.guards--
	}
	e.visited = true
	if e.first != 0 && e.Position < e.log.cursor {
		next := Key{Branch: key.Branch, Name: key.Name, Occurrence: key.Occurrence + 1, Kind: family(key.Kind)}
		if again := j.entries[next]; again != nil && again.first != 0 && !again.excused {
			e.log.nextRound = again
		}
	}
	if n := len(e.log.recorded); n > 0 && e.log.recorded[n-1] == e {
		e.log.recorded = nil
	}
	j.advance(e)
	return e
}

// store applies a row that has committed.
func (j *journal) store(e *entry, row *Entry) {
	if e.first == 0 {
		e.first = row.Seq
		j.count++
		if kinds[row.Kind].hasBranches {
			if j.owners == nil {
				j.owners = map[string]*entry{}
			}
			j.owners[branchPath(row.Key)] = e
		}
	}
	e.Entry = *row
	j.sealed = j.sealed || row.Kind == KindSeal
	j.largeInputs = j.largeInputs || row.Fingerprint != nil
	j.work.note(row)
	if row.Kind == KindCancel {
		j.cancelled[string(row.Digest)] = row.Done()
	}
	if row.Attempt-row.Choice == 1 {
		e.triedSince = row.StartedAt
	}
	if row.Kind == KindMap {
		e.noteEnded(row)
	}
	j.seq, j.stored = max(j.seq, row.Seq), max(j.stored, row.Seq)
	j.bytes += len(row.Output) + len(row.Error)
	e.log.last = max(e.log.last, row.Position)
	if e.visited {
		j.advance(e)
	}
}

func (j *journal) advance(e *entry) {
	e.log.cursor = max(e.log.cursor, e.Position)
	if e.isWait() {
		e.log.latestWait = max(e.log.latestWait, e.first)
	}
	if kinds[e.Kind].awaitsOthers {
		e.log.latestAwait = max(e.log.latestAwait, e.first)
	}
	if e.Done() {
		j.forget(e)
	}
}

func (j *journal) forget(e *entry) { delete(j.entries, e.Slot()) }

// place gives a row its seq and, if it is its entry's first, its position. One
// that newer code inserts among recorded entries shares the position before it.
func (j *journal) place(e *entry, row *Entry) {
	j.seq++
	row.Seq = j.seq
	if e.first == 0 {
		row.Position = e.log.cursor
		if !e.log.ahead() {
			row.Position++
		}
	}
}

// unvisited returns the first entry of a list that the activation has yet to reach, or nil.
func unvisited(entries *[]*entry) *entry {
	for len(*entries) > 0 {
		if e := (*entries)[0]; !e.visited && !e.excused {
			return e
		}
		*entries = (*entries)[1:]
	}
	return nil
}

var pathEscaper = strings.NewReplacer("%", "%25", "/", "%2F", "#", "%23", "[", "%5B")

// branchPath is the path of the branch beneath an entry, such as "/ship#0".
func branchPath(key Key) string {
	return key.Branch + "/" + pathEscaper.Replace(key.Name) + "#" + strconv.Itoa(key.Occurrence)
}

// itemPath is the path of one item of a Map, such as "/devices#0[17]".
func itemPath(base string, index int) string { return base + "[" + strconv.Itoa(index) + "]" }

func splitItem(path string) (base string, index int) {
	open := strings.LastIndexByte(path, '[')
	if open < 0 || open < strings.LastIndexByte(path, '#') {
		return path, -1
	}
	index, _ = strconv.Atoi(path[open+1 : len(path)-1])
	return path[:open], index
}

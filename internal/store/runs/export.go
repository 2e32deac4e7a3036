package runs

import "encoding/json"

// replayFields are the parts of an entry that mean nothing to a reader of a history.
type replayFields struct {
	Position int    `json:"position,omitempty"`
	Choice   int    `json:"choice,omitempty"`
	Ref      int64  `json:"ref,omitempty"`
	Digest   []byte `json:"digest,omitempty"`
}

// ExportReplay returns what an exported history needs of the entry for replay, or nil if it is no row of a journal.
func (e *Entry) ExportReplay() []byte {
	if e.Seq == 0 {
		return nil
	}
	data, _ := json.Marshal(replayFields{e.Position, e.Choice, e.Ref, e.Digest}) // numbers and bytes always encode
	return data
}

// ImportReplay reads what ExportReplay wrote.
func (e *Entry) ImportReplay(data []byte) error {
	var f replayFields
	err := json.Unmarshal(data, &f)
	e.Position, e.Choice, e.Ref, e.Digest = f.Position, f.Choice, f.Ref, f.Digest
	return err
}

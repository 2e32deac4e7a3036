package replay

import (
	"fmt"
	"strconv"
)

// A topic says which of a run's waits should look again. Topics are stored with wakes, and SQL spells them too.
const (
	TopicCancel = "cancel"

	topicAlone    = "alone"    // a single branch is left
	topicReplayed = "replayed" // every recorded side effect has been reached
	topicTwin     = "twin:"    // followed by a digest
)

// Topic is the topic on which a run hears from an effect, a plan or a child.
func Topic(kind string, ref int64) string { return kind + ":" + strconv.FormatInt(ref, 10) }

// Mailbox is one of a run's queues of signals or updates.
type Mailbox struct {
	Kind, Name, Key string
}

// Label is the mailbox as people read it.
func (m Mailbox) Label() string { return label(m.Name, m.Key) }

// Describe is stored, as the name of a wait's winner, so it must not change.
func (m Mailbox) Describe() string { return fmt.Sprintf("%s %q", m.Kind, m.Label()) }

// Topic is the topic on which a run hears of new mail. No name holds a tab.
func (m Mailbox) Topic() string { return m.Kind + ":" + m.Name + "\t" + m.Key }

// Event names an event of the run's tenant.
type Event struct {
	Name, Key string
}

// Label is the event as people read it.
func (e Event) Label() string { return label(e.Name, e.Key) }

// Topic is the topic on which a run hears of the event.
func (e Event) Topic() string { return "event:" + e.Label() }

func label(name, key string) string {
	if key == "" {
		return name
	}
	return name + "[" + key + "]"
}

package soak

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// The files of a run's directory, by which the test steers the AM.
const (
	DrainFile  = "drain"  // the AM is to finish its tasks and start no more
	FinishFile = "finish" // the AM is to finish the application
)

// An Event says what an [Entry] is about.
type Event string

// What the tasks write.
const (
	Began  Event = "began"  // Task, Try, Container, PID
	Exited Event = "exited" // Task, Try, Code
)

// What the pool's workers and the service's replicas write.
const (
	MovedIn Event = "moved in" // Task, Container, PID, Note: [Worker] or [Replica]
	Ran     Event = "ran"      // Task, which is a map, Item, Container
)

// The kinds of task that stay, and how many of each are wanted.
const (
	Worker    = "worker"
	Replica   = "replica"
	Residents = 2
)

// What the AM writes.
const (
	Opened   Event = "opened"   // Attempt, Container, Node, PID
	Wanted   Event = "wanted"   // Task: it is about to be started
	Ended    Event = "ended"    // Attempt, Task, Try, Outcome: what the master says that it has logged
	Forgot   Event = "forgot"   // Task
	Yielded  Event = "yielded"  // Attempt, Task, Item, Note: a map's result or error
	Served   Event = "served"   // Attempt, Note: the tasks of the replicas, once all are ready
	Measured Event = "measured" // Attempt, Usage
	Drained  Event = "drained"  // Attempt: it has no task left
	Quit     Event = "quit"     // Attempt, Note: the master has ended
	Broke    Event = "broke"    // Note: what no fault excuses, such as a panic or a damaged log
)

// What the test writes.
const (
	Struck  Event = "struck"  // Fault, Note
	Mended  Event = "mended"  // Fault, Note
	Sighted Event = "sighted" // Sighting
	Settled Event = "settled" // Sighting: the last, with the AM drained and every daemon up
)

// An Outcome says how a task ended.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "succeeded"
	Stopped   Outcome = "stopped"
	Failed    Outcome = "failed"
)

// A Kind is a way in which a task behaves. Its name begins with it.
type Kind string

// The kinds.
const (
	Short   Kind = "short"   // succeeds within a second
	Long    Kind = "long"    // succeeds after outliving a fault or two
	Flaky   Kind = "flaky"   // fails in its first try
	Once    Kind = "once"    // is AtMostOnce
	Endless Kind = "endless" // runs until it is stopped
	Member  Kind = "member"  // belongs to a group
)

// An Entry is one line of the journal. Its Event tells which fields are set.
type Entry struct {
	Time      time.Time
	Event     Event
	Attempt   int      `json:",omitzero"`
	Task      string   `json:",omitzero"`
	Try       int      `json:",omitzero"`
	Item      int      `json:",omitzero"`
	Code      int      `json:",omitzero"`
	Outcome   Outcome  `json:",omitzero"`
	Container string   `json:",omitzero"`
	Node      string   `json:",omitzero"`
	PID       int      `json:",omitzero"`
	Fault     string   `json:",omitzero"`
	Note      string   `json:",omitzero"`
	Usage     Usage    `json:",omitzero"`
	Sighting  Sighting `json:",omitzero"`
}

// Usage is what the AM's process holds just after a garbage collection.
type Usage struct {
	HeapKB, ResidentKB, Goroutines, Files int
}

// A Sighting is the application as the ResourceManager's web service shows it.
type Sighting struct {
	FinalStatus string   // UNDEFINED until it ends
	Containers  []string `json:",omitzero"`
	Pending     int      `json:",omitzero"` // containers asked for
	// Processes names the containers whose task the kernel still runs. It is
	// set only for [Settled].
	Processes []string `json:",omitzero"`
}

// A Journal is a file of entries, one JSON object a line. Any process may append
// to it, so the order of the lines is the order of events. It is safe for
// concurrent use.
type Journal struct {
	*os.File

	mu      sync.Mutex
	offset  int64 // of the first line that is not in entries
	entries []Entry
}

// OpenJournal opens the journal of a run's directory, and creates it if need be.
func OpenJournal(dir string) (*Journal, error) {
	f, err := os.OpenFile(filepath.Join(dir, "journal.jsonl"), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	return &Journal{File: f}, nil
}

// Add appends an entry, with the present time.
func (j *Journal) Add(e Entry) error {
	e.Time = time.Now().UTC()
	return json.NewEncoder(j.File).Encode(e) // in one write
}

// Entries returns all that anyone has appended so far. A line that is not an
// entry, such as one of a panic, comes as [Broke].
func (j *Journal) Entries() ([]Entry, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	data, err := io.ReadAll(io.NewSectionReader(j.File, j.offset, 1<<40))
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(data) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // it is being written
		}
		var e Entry
		if json.Unmarshal(line, &e) != nil {
			e = Entry{Event: Broke, Note: string(bytes.TrimSpace(line))}
		}
		j.entries = append(j.entries, e)
		j.offset += int64(len(line))
	}
	return slices.Clip(j.entries), nil
}

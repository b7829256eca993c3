package changelog

import (
	"slices"
	"strings"

	"github.com/yarnam/yarnam/records"
)

const (
	// maxPastSize bounds each of the two lists of a past, in bytes.
	maxPastSize = 4 << 20
	// perPastTask is what an item counts besides its texts.
	perPastTask = 256
	// pastDiagnostics is how many bytes of an exit's diagnostics an item keeps.
	pastDiagnostics = 2 << 10
)

// A past holds what has left the state: tries that another has followed, and forgotten tasks. No record writes
// it. It follows from the others, and only snapshots store it. It does not count towards the state's size.
type past struct {
	untroubled pastList // the forgotten tasks that succeeded with their first try
	troubled   pastList // all else
	dropped    int
	unwanted   bool // it stays empty
	sheds      bool // it has no forgotten task, nor a try of one
}

// A pastList has the oldest item first.
type pastList struct {
	items []*pastTask
	size  int64
}

// A pastTask is a task as it was when it was forgotten, or else when its next try began.
type pastTask struct {
	name      string
	entry     entry
	forgotten bool
}

func (p *pastTask) size() int64 { return perPastTask + taskTexts(p.name, &p.entry) }

// remember adds a task to the past as it is now.
func (l *ledger) remember(name string, e *entry, forgotten bool) {
	if l.past.unwanted || l.undo != nil { // in the second case the change will be undone
		return
	}
	if forgotten && l.past.sheds {
		if l.past.dropped++; e.last.unpack().Try > 1 {
			l.past.drop(func(p *pastTask) bool { return p.name == name })
		}
		return
	}
	p := &pastTask{name, e.withoutResult(), forgotten}
	if text := orZero(e.end).exit.Diagnostics; len(text) > pastDiagnostics {
		p.entry.changeEnd(func(end *ending) {
			end.exit.Diagnostics = strings.Clone(strings.ToValidUTF8(text[len(text)-pastDiagnostics:], ""))
		})
	}
	list := &l.past.troubled
	if forgotten && orZero(e.end).outcome == Succeeded && e.retries == nil && e.last.unpack().Try <= 1 {
		list = &l.past.untroubled
	}
	list.items, list.size = append(list.items, p), list.size+p.size()
	for list.size > maxPastSize {
		list.size -= list.items[0].size()
		list.items[0], list.items = nil, list.items[1:]
		l.past.dropped++
	}
}

// shedForgotten drops the forgotten tasks with their tries, now and from now on.
func (p *past) shedForgotten() {
	p.sheds, p.dropped, p.untroubled = true, p.dropped+len(p.untroubled.items), pastList{}
	forgotten, doomed := map[string]bool{}, map[*pastTask]bool{}
	for _, item := range slices.Backward(p.troubled.items) { // later items of the name are a new task's
		forgotten[item.name] = forgotten[item.name] || item.forgotten
		doomed[item] = forgotten[item.name]
	}
	p.drop(func(item *pastTask) bool { return doomed[item] })
}

// drop removes the chosen items of the troubled list.
func (p *past) drop(chosen func(*pastTask) bool) {
	p.troubled.items = slices.DeleteFunc(p.troubled.items, func(item *pastTask) bool {
		if !chosen(item) {
			return false
		}
		p.troubled.size -= item.size()
		p.dropped++
		return true
	})
}

func (e *entry) withoutResult() entry {
	without := *e
	if e.last != nil && e.last.result != "" {
		without.last = new(*e.last)
		without.last.result = ""
	}
	return without
}

// beginTry makes c the task's latest try.
func (l *ledger) beginTry(e *entry, c *packedContainer) {
	if e.last != nil && e.last.id != c.id {
		l.remember(c.task, e, false)
	}
	e.version, e.last = c.version, c
	e.changeEnd(func(end *ending) { end.exit, end.exited = records.Exit{}, 0 })
}

package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/records"
)

const (
	// readNews returns what follows a bookmark, as soon as there is any.
	readNews = call.Method[bookmark, news]("news")
	// leave is the client's word that it has read all output.
	leave = call.Method[call.None, call.None]("leave")
)

// linger is how long the master waits for the client to read the last output.
// Once it has ended, nobody tells the client where the last copies ran.
const linger = 30 * time.Second

// maxItems keeps a reply under [call.MaxSize].
const maxItems = 1000

// A bookmark says how many of a master's items the client has read. After a
// crash or an upgrade, the next master tells its news from the beginning.
type bookmark struct {
	Master int64 // when it opened
	Read   int
}

// news is what the master tells the client.
type news struct {
	Items []item
	Next  bookmark
	Last  bool // all tasks have ended, and no item follows
}

// An item is a try, or a line of the outcome. Failures are not in the outcome:
// they are the application's diagnostics, which reach even a client that comes late.
type item struct {
	Try     *try   `json:",omitzero"`
	Outcome string `json:",omitzero"`
}

// A try is as much of a [master.Try] as it takes to find its logs.
type try struct {
	Task        string
	Container   records.ContainerID
	HTTPAddress string
}

// A desk holds the news of one master.
type desk struct {
	master int64
	left   chan struct{}

	mu        sync.Mutex
	items     []item
	concluded bool
	added     chan struct{} // closed and replaced when items grows
}

func newDesk(m *master.Master) *desk {
	d := &desk{master: m.Stats().Opened.UnixNano(), left: make(chan struct{}), added: make(chan struct{})}
	for _, t := range m.Tasks() {
		if s := t.Status(); s.Container.ID.Attempt.Application == m.Attempt().Application { // and not one that it resumes
			d.announce(t.Name(), s.Container)
		}
	}
	return d
}

// open lets the client in.
func (d *desk) open(ctx context.Context, m *master.Master) error {
	noteLeave := sync.OnceFunc(func() { close(d.left) })
	return errors.Join(
		readNews.Handle(ctx, m, d.read),
		leave.Handle(ctx, m, func(context.Context, call.Caller, call.None) (call.None, error) {
			noteLeave()
			return call.None{}, nil
		}))
}

func (d *desk) add(last bool, items ...item) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.items, d.concluded = append(d.items, items...), d.concluded || last
	close(d.added)
	d.added = make(chan struct{})
}

func (d *desk) announce(task string, c records.Container) {
	d.add(false, item{Try: &try{task, c.ID, c.HTTPAddress}})
}

// conclude publishes the outcome, and waits for the client to leave.
func (d *desk) conclude(ctx context.Context, tasks []*master.Task) {
	var lines []item
	for _, t := range tasks {
		if s := t.Status(); s.Err == nil {
			lines = append(lines, item{Outcome: fmt.Sprintf("task %s succeeded in %s on %s", t.Name(), s.Container.ID, s.Container.Node)})
		}
	}
	lines = append(lines, item{Outcome: fmt.Sprintf("%d of %d tasks succeeded", len(lines), len(tasks))})
	d.add(true, lines...)
	select {
	case <-d.left:
	case <-time.After(linger):
	case <-ctx.Done():
	}
}

func (d *desk) read(ctx context.Context, _ call.Caller, from bookmark) (news, error) {
	for {
		n, added := d.since(from)
		if len(n.Items) > 0 || n.Last {
			return n, nil
		}
		select {
		case <-added:
		case <-ctx.Done():
			return news{}, context.Cause(ctx)
		}
	}
}

func (d *desk) since(from bookmark) (news, <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if from.Master != d.master {
		from.Read = 0
	}
	end := min(from.Read+maxItems, len(d.items))
	return news{Items: d.items[from.Read:end], Next: bookmark{d.master, end}, Last: d.concluded && end == len(d.items)}, d.added
}

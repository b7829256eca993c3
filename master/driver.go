package master

import (
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/master/internal/core"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
)

// inboxSize is how many messages may wait for the driver before their senders wait too.
const inboxSize = 256

// A driver is the one goroutine that owns the core, and all else that changes in a master. It gives
// the core its inputs and carries out its effects. It never waits for I/O, and calls none of the
// caller's code but the logger.
//
// Other goroutines reach it only by [Master.post], [Master.do] and [query].
type driver struct {
	*Master
	core *core.Core

	followUps []core.Input // that effects have given rise to at once
	timer     *time.Timer
	deadline  time.Time // for which the timer is set
	fatal     error     // why the attempt cannot go on

	asks     map[*amrm.Ask]*Task
	cancels  map[records.ContainerID]func() // of each LaunchFunc, start and stop that is under way
	updates  map[records.ContainerID]*outcome
	handles  map[records.ContainerID]*nm.Handle // that the caller has been given
	launches launchQueue
	commands commandCache
	journal  journal

	listeners map[listener]struct{}
	waiters   map[*Task]map[waiter]struct{}
	dones     map[*Task]chan struct{} // made on demand, as most tasks need none

	result      []byte // for the client
	progress    float64
	ownProgress bool // the caller reports it
}

func newDriver(m *Master, config core.Config) *driver {
	d := &driver{
		Master: m, core: core.New(config), timer: time.NewTimer(time.Hour),
		asks:    map[*amrm.Ask]*Task{},
		cancels: map[records.ContainerID]func(){}, updates: map[records.ContainerID]*outcome{},
		handles:   map[records.ContainerID]*nm.Handle{},
		listeners: map[listener]struct{}{}, waiters: map[*Task]map[waiter]struct{}{}, dones: map[*Task]chan struct{}{},
	}
	d.timer.Stop()
	return d
}

// run takes messages until the master ends.
func (d *driver) run() error {
	defer d.timer.Stop()
	defer func() {
		for _, cancel := range d.cancels {
			cancel()
		}
	}()
	for d.fatal == nil && d.ctx.Err() == nil {
		d.flush()
		d.reportProgress()
		d.setTimer()
		select {
		case message := <-d.inbox:
			d.take(message)
		case <-d.timer.C:
			d.deadline = time.Time{}
			d.feed(core.Tick{})
		case <-d.ctx.Done():
		}
	}
	return d.fatal
}

// take handles a message, and those that wait behind it.
func (d *driver) take(message func(*driver)) {
	for waiting := len(d.inbox); d.fatal == nil && d.ctx.Err() == nil; waiting-- {
		if message(d); waiting == 0 {
			return
		}
		message = <-d.inbox
	}
}

func (d *driver) setTimer() {
	switch next := d.core.Deadline(); {
	case next.Equal(d.deadline):
	case next.IsZero():
		d.deadline = next
		d.timer.Stop()
	default:
		d.deadline = next
		d.timer.Reset(max(time.Until(next), time.Nanosecond))
	}
}

// request gives the core an input, and carries out all that follows from it.
func (d *driver) request(in core.Input) error {
	err := d.step(in)
	for i := 0; i < len(d.followUps); i++ { //nolint:intrange // A step may add more.
		_ = d.step(d.followUps[i]) // none is a caller's request
	}
	clear(d.followUps)
	d.followUps = d.followUps[:0]
	return err
}

// feed is request for an input that cannot fail.
func (d *driver) feed(in core.Input) { _ = d.request(in) }

// followUp is feed for use within an effect. The input waits for the rest of the step's effects.
func (d *driver) followUp(in core.Input) { d.followUps = append(d.followUps, in) }

func (d *driver) step(in core.Input) error {
	effects, err := d.core.Step(time.Now(), in)
	for _, e := range effects {
		d.carryOut(e)
	}
	return err
}

// post has the driver call message, unless the master ends first.
func (m *Master) post(message func(*driver)) {
	select {
	case m.inbox <- message:
	case <-m.ctx.Done():
	}
}

// do has the driver call f, and returns its error. If the master ends first, f is not called, and
// do returns why, once the driver has stopped.
func (m *Master) do(f func(*driver) error) error {
	result := make(chan error, 1)
	m.post(func(d *driver) { result <- f(d) })
	select {
	case err := <-result:
		return err
	case <-m.stopped:
	}
	select {
	case err := <-result:
		return err
	default:
		return m.Err()
	}
}

// query returns what read finds. It works after the master's end too, so read must change nothing.
func query[T any](m *Master, read func(*driver) T) (found T) {
	if m.do(func(d *driver) error { found = read(d); return nil }) != nil {
		return read(m.last)
	}
	return found
}

package core

import (
	"strings"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/records"
)

// Bounds on the texts that go into the log, in bytes.
const (
	LoggedDiagnostics = 8 << 10
	loggedCause       = 1 << 10
)

// stoppedUnlaunched is the diagnostics of a try that was stopped before its start was sent. It tells
// later attempts too that nothing ran.
const stoppedUnlaunched = "stopped before it was launched"

// ownExit returns an exit that we declare ourselves.
func ownExit(reason records.ExitReason, why string) *records.Exit {
	return &records.Exit{Reason: reason, Code: records.CodeAborted, Diagnostics: why}
}

func (e *Ending) mayHaveRun() bool {
	return e.Exit.Reason != records.ExitNotStarted && e.Exit != *ownExit(records.ExitStopped, stoppedUnlaunched)
}

func (in Completed) apply(c *Core) error {
	tr := c.tries.Get(in.ID)
	if tr == nil {
		c.emit(Ack{in.ID})
		return nil
	}
	if tr.state == preparing || tr.state == starting || tr.state == stopping {
		c.emit(Cancel{in.ID})
	}
	c.complete(tr, in.Exit)
	return nil
}

// complete logs a try's end with what follows from it, and acknowledges it after that.
func (c *Core) complete(tr *try, reported records.Exit) {
	t, was := tr.Task, tr.state
	if !tr.on(completed) {
		tr.reported = new(reported)
		return
	}
	c.untrack(tr)
	if was == held { // it was never logged
		c.emit(Ack{tr.ID()})
		c.ask(t)
		return
	}
	exit := tr.verdict(was, reported)
	exit.Diagnostics = Shorten(exit.Diagnostics, LoggedDiagnostics)
	c.judgeNode(tr.Node(), exit)
	t.ending = &Ending{Try: tr.TryInfo, Exit: exit, Time: c.now}

	ch := change{make([]changelog.Record, 0, 2), make([]action, 0, 2)} // the task's end usually follows
	ch.record(changelog.ContainerRemoved{ID: tr.ID(), Exit: exit, Time: c.now})
	ch.then(t.ending)
	c.commit(c.tryEnded(t.unit, exit, ch))
}

// run acknowledges and shows an ending that is in the log. The change of state that follows announces it.
func (e *Ending) run(c *Core) {
	c.emit(Ack{e.Try.ID()})
	v := *e.Try.Task.view
	v.Ending = e
	c.show(e.Try.Task, v, false)
	c.emit(TryEnded{e})
	if c.heardOf(e.Try.ID()) {
		c.recovery.Ended = append(c.recovery.Ended, e)
	}
}

// verdict weighs the reported exit against what we know of a try, which was in the given state.
func (tr *try) verdict(was tryState, exit records.Exit) records.Exit {
	sent := was >= starting
	if tr.known != nil && (was == aborted || exit.Code == records.CodeAborted) {
		exit = *tr.known
	}
	switch {
	case tr.failure != nil:
		exit.Reason = tr.failure.Reason
		exit.Diagnostics = strings.TrimSpace(tr.failure.Diagnostics + "\n" + exit.Diagnostics)
	case was == aborted:
	case !sent:
		exit.Reason = records.ExitNotStarted
	case tr.stopped && (exit.Reason == records.ExitReleased || exit.Reason == records.ExitSignaled):
		exit.Reason = records.ExitStopped
	case exit.Reason == records.ExitReleased, exit.Reason == records.ExitNotStarted:
		// A start was sent, by us or an earlier attempt, and nobody saw its end.
		exit.Reason = records.ExitUnknown
	}
	return exit
}

// Shorten cuts the middle out of a text of more than limit bytes. It keeps more of the end, which is
// where YARN puts the tail of stderr.
func Shorten(text string, limit int) string {
	const gap = "\n[...]\n"
	if len(text) > limit {
		head := limit / 4
		text = text[:head] + gap + text[len(text)-(limit-head-len(gap)):]
	}
	return strings.ToValidUTF8(text, "")
}

package nodemanager

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest/internal/process"
)

// minRelaunchInterval is yarn.nodemanager.container-retry-minimum-interval-ms.
const minRelaunchInterval = time.Second

// supervise is the container's goroutine. It localizes, launches as often as is called for, and
// completes the container.
func (c *container) supervise() {
	defer c.complete()
	if !c.localizeFirst() {
		return
	}
	for ctx, l := c.beginLaunch(); l != nil; ctx, l = c.beginLaunch() {
		pause, again := c.run(ctx, l)
		if !again {
			return
		}
		if pause > 0 {
			select {
			case <-time.After(pause):
			case <-c.ctx.Done():
			}
		}
	}
}

// MislayLaunch has one more start accepted and never launched.
func (n *Node) MislayLaunch() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.toMislay++
}

// neverLaunch is the goroutine of a container whose launch is mislaid.
func (c *container) neverLaunch() {
	defer c.complete()
	<-c.ctx.Done()
}

func (c *container) localizeFirst() bool {
	c.node.mu.Lock()
	files := c.program.files
	c.node.mu.Unlock()

	err := c.fetchAll(files)
	if err != nil {
		c.node.mu.Lock()
		defer c.node.mu.Unlock()
		c.note(err.Error() + "\n")
	}
	return err == nil
}

// beginLaunch returns nil if the container has been stopped.
func (c *container) beginLaunch() (context.Context, *Launch) {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	if c.state == killing {
		return nil, nil
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	c.state, c.exitCode, c.launch = running, exitUnset, newLaunch(c, cancel)
	return ctx, c.launch
}

// run calls the user's function, which may also panic or end its goroutine, as t.Fatal does.
func (c *container) run(ctx context.Context, l *Launch) (pause time.Duration, again bool) {
	code := exitPanic
	defer func() {
		var tails string
		if p := recover(); p != nil {
			tails = fmt.Sprintf("panic: %v\n\n%s", p, debug.Stack())
		} else if code != 0 {
			tails = process.ErrorTails(c.node.LogDir(c.id))
		}
		c.node.mu.Lock()
		defer c.node.mu.Unlock()
		c.launch = nil
		pause, again = c.exited(l.result(code), tails)
	}()
	code = c.node.config.Run(ctx, l)
	return pause, again
}

// exited takes in the end of a launch, and decides whether and when to launch again.
func (c *container) exited(code int, tails string) (pause time.Duration, again bool) {
	if code == exitKilled || code == exitTerminated {
		return 0, c.killed(code)
	}
	exitNote := fmt.Sprintf("Container exited with a non-zero exit code %d. %s\n", code, tails)
	if code > 0 {
		c.note(launchException(c.id, code) + "\n")
		if c.state == running && c.program.Relaunch.Max != 0 {
			c.note("Diagnostic message from attempt : \n")
		}
		c.note(exitNote)
	}
	c.exitCode = code
	switch {
	case code == 0 || c.state != running:
		c.state = killing
		return 0, false
	case c.mayRelaunch(code):
		c.relaunches = append(c.relaunches, time.Now())
		pause = max(c.program.Relaunch.Interval, minRelaunchInterval)
	case c.previous != nil:
		c.note("Container Re-init Auto Rolled-Back.")
		c.adopt(c.previous, nil)
	default:
		if code > 0 {
			c.note(exitNote) // again, as a NodeManager does when it gives up
		}
		c.state = killing
		return 0, false
	}
	c.state = scheduled
	return pause, true
}

// launchException begins the executor's account of a launch that did not end well.
func launchException(id records.ContainerID, code int) string {
	return fmt.Sprintf("Exception from container-launch.\nContainer id: %v\nExit code: %d\n", id, code)
}

// killed takes in an end by TERM or KILL, which no retry policy covers, and reports whether it
// was meant to make way for the next launch.
func (c *container) killed(code int) (again bool) {
	c.note(fmt.Sprintf("Container killed on request. Exit code is %d\n", code))
	if c.state == awaitingKill {
		c.state = scheduled
		return true
	}
	c.note(fmt.Sprintf("Container exited with a non-zero exit code %d. \n", code))
	if c.state != killing {
		c.state, c.exitCode = killing, code
		c.note("Killed by external signal\n")
	}
	return false
}

func (c *container) mayRelaunch(code int) bool {
	policy := c.program.Relaunch
	if policy.Window > 0 {
		c.relaunches = slices.DeleteFunc(c.relaunches, func(t time.Time) bool { return time.Since(t) > policy.Window })
	}
	covered := len(policy.Codes) == 0 || slices.Contains(policy.Codes, code)
	return covered && (policy.Max < 0 || len(c.relaunches) < policy.Max)
}

// complete removes the working directory, keeps the logs, and has the ResourceManager told.
func (c *container) complete() {
	c.node.mu.Lock()
	fetching := c.fetching
	c.node.mu.Unlock()
	if fetching {
		_ = os.RemoveAll(c.workDir())
	}
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	c.state = done
	c.cancel()
	c.node.Wake()
}

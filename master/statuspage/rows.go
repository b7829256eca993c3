package statuspage

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A row is a task laid out for tasks.html.
type row struct {
	taskReport
	Now time.Time
	// Cause is the task's error, if no try explains that.
	Cause string
	// Latest has the latest try and the latest to have ended. Both lists begin with the newest.
	Latest, Earlier []run
	Unlisted        int
}

// A run is one try in a row.
type run struct {
	listedTry
	Task     string
	Numbered bool
	Where    string
	Output   string
}

// Row lays out a task.
func (v view) Row(t taskReport) row {
	r := row{taskReport: t, Now: v.Time, Unlisted: t.Tries.Total - len(t.Tries.Items)}
	if t.Exit == nil || t.Exit.Outcome != t.State {
		r.Cause = plain(t.Error)
	}
	for _, try := range slices.Backward(t.Tries.Items) {
		line := run{listedTry: try, Task: t.Name, Numbered: t.Try > 1 || t.State == pending, Output: plain(try.Diagnostics)}
		if try.Try == t.Try && r.Cause == "" && t.Error != "" {
			line.Output = strings.TrimSpace(plain(t.Error) + "\n" + line.Output)
		}
		if try.Try < t.Try {
			line.Where = fmt.Sprintf("on %v at %s, for %s", try.Node, clock(try.Started), elapsed(try.Started, try.Exited, v.Time))
		}
		if v.Saved != nil && try.Container.ID != 0 { // by which to find its logs
			line.Where = strings.TrimSpace(fmt.Sprint(line.Where, " in ", try.Container))
		}
		if try.Try == t.Try || try.Try == t.Try-1 && t.Exited.IsZero() {
			r.Latest = append(r.Latest, line)
		} else {
			r.Earlier = append(r.Earlier, line)
		}
	}
	return r
}

// IsRetrying reports whether the task has failed and has not ended.
func (t taskReport) IsRetrying() bool { return isRetrying(t.State, t.Failures) }

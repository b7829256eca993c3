package core

import (
	"fmt"
	"strings"
	"time"

	"github.com/yarnam/yarnam/changelog"
)

// This file has the form in which transcripts show effects. A try is TASK#NUMBER.

func effectText(effect Effect) string {
	switch e := effect.(type) {
	case Commit:
		return "commit " + join(e.Records, recordText, "; ")
	case Ask:
		return fmt.Sprint("ask ", e.Task)
	case CancelAsk:
		return fmt.Sprint("cancel ask ", e.Task)
	case Expect:
		return fmt.Sprint("expect ", e.ID.ID)
	case Release:
		return fmt.Sprint("release ", e.ID.ID)
	case Ack:
		return fmt.Sprint("ack ", e.ID.ID)
	case Blacklist:
		return "blacklist " + e.Place + when(e.Lift, " lifted")
	case ListNodes:
		return "list nodes"
	case EndAttempt:
		return "end attempt"
	case Prepare:
		return "prepare " + tryText(e.Try) + when(e.Peers != nil, " among "+join(e.Peers, tryText, " "))
	case StartContainer:
		return fmt.Sprint("start ", e.Container.ID.ID, " on ", e.Container.Node.Host)
	case WatchLaunch:
		return fmt.Sprint("watch ", e.ID.ID, when(e.Promptly, " promptly"))
	case StopContainer:
		return fmt.Sprint("stop ", e.ID.ID, when(e.Grace > 0, " grace="+e.Grace.String()), when(e.Unlogged, " unlogged"))
	case Cancel:
		return fmt.Sprint("cancel call ", e.ID.ID)
	case Show:
		return fmt.Sprint(when(e.Announce, "announce "), when(!e.Announce, "show "), e.Task, viewText(e.View))
	case Settled:
		return fmt.Sprint("settled ", e.Unit.Tasks())
	case Forgotten:
		return fmt.Sprint("forgotten ", e.Unit.Tasks())
	case TryBegan:
		return "began " + tryText(e.Try)
	case TryEnded:
		return "ended " + endingText(e.Ending)
	case Warn:
		return "warn " + tryText(e.Try) + when(e.Strict, " strictly")
	case Recovered:
		return "recovered"
	case NodeExcluded:
		return "excluded " + e.Node.Host + ": " + e.Cause
	case NodeReadmitted:
		return "readmitted " + e.Node.Host
	}
	panic(fmt.Sprintf("no text for %T", effect))
}

func recordText(record changelog.Record) string {
	switch r := record.(type) {
	case changelog.ContainerAdded:
		c := r.Container
		text := fmt.Sprintf("%s#%d in %d", c.Task, c.Try, c.ID.ID) + when(!c.Began.IsZero(), " began="+timeText(c.Began)) + when(c.Result != "", " result="+c.Result)
		if c.Failure != nil {
			text += fmt.Sprintf(" %v: %s", c.Failure.Reason, c.Failure.Diagnostics)
		}
		return text
	case changelog.ContainerRemoved:
		return fmt.Sprint(r.ID.ID, " ", r.Exit)
	case changelog.TaskRetried:
		return r.Name + retriesText(r.Retries)
	case changelog.StopRequested:
		return "stop " + r.Name
	case changelog.TaskEnded:
		return fmt.Sprint(r.Name, " ", r.Outcome, when(r.Cause != "", ": "+r.Cause))
	case changelog.TaskForgotten:
		return "forget " + r.Name
	case changelog.GroupChanged:
		return "group " + r.Group.Name + retriesText(r.Group.Retries)
	case changelog.GroupForgotten:
		return "forget group " + r.Name
	case changelog.Put:
		return fmt.Sprintf("put %q", r.Key)
	}
	panic(fmt.Sprintf("no text for %T", record))
}

func retriesText(r changelog.Retries) string {
	return countsText(r.Failures, r.Interruptions) + when(!r.Since.IsZero(), " since="+timeText(r.Since))
}

func countsText(failures, interruptions int) string {
	return when(failures > 0, fmt.Sprint(" failures=", failures)) + when(interruptions > 0, fmt.Sprint(" interruptions=", interruptions))
}

func viewText(v *View) string {
	text := [...]string{" pending", " launching", " running", " ended"}[v.State]
	if v.Try != nil {
		mb := v.Try.Container().Resource.MemoryMB
		text += fmt.Sprint(" #", v.Try.Number, when(mb > 0, fmt.Sprint(" mb=", mb)), when(!v.Try.Began.IsZero(), " began="+timeText(v.Try.Began)))
	}
	if v.Ending != nil {
		text += fmt.Sprintf(" (#%d %v)", v.Ending.Try.Number, v.Ending.Exit.Reason)
	}
	text += countsText(v.Failures, v.Interruptions) + when(v.Unclaimed, " unclaimed") + when(v.Stalled, " stalled")
	if v.End != nil {
		text += fmt.Sprint(": ", v.End.Outcome, when(v.End.Outcome == changelog.Failed, " by "+v.End.Blamed.name))
	}
	return text
}

func reportText(r Report) string {
	return fmt.Sprintf("adopted [%s] ended [%s] awaited [%s] released %d",
		join(r.Adopted, tryText, " "), join(r.Ended, endingText, ", "), join(r.Awaited, tryText, " "), len(r.Released))
}

func tryText(i *TryInfo) string   { return fmt.Sprintf("%v#%d", i.Task, i.Number) }
func endingText(e *Ending) string { return fmt.Sprint(tryText(e.Try), " ", e.Exit.Reason) }

func timeText(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Sub(scriptStart).String()
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func join[T any](items []T, text func(T) string, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}

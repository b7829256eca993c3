package convert

import (
	"slices"
	"strings"
)

// Diagnostics returns those of a container, or of an application whose AM has failed, without the repeat of
// the process's error logs. A NodeManager notes them once as it considers a relaunch, and again as it gives up.
func Diagnostics(text string) string {
	const (
		stamp    = len("[0000-00-00 00:00:00.000]")
		exitNote = "]Container exited with a non-zero exit code "
		maxNotes = 256 // more than two logs' ends can quote
	)
	var notes []int // where each begins, after its time stamp
	for at := 0; len(notes) < maxNotes; {
		i := strings.Index(text[at:], exitNote)
		if i < 0 {
			break
		}
		at += i + 1
		notes = append(notes, at)
	}
	// The logs may quote such notes themselves, so the outermost pair is the node's.
	for i, first := range notes {
		for _, second := range slices.Backward(notes[i+1:]) {
			note := text[first : second-stamp]
			if strings.HasPrefix(text[second:], note) && (strings.Contains(note, " bytes of ") || !strings.Contains(note, "]")) {
				return text[:second-stamp] + text[second+len(note):]
			}
		}
	}
	return text
}

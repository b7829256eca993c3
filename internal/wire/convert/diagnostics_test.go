package convert_test

import (
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/wire/convert"
)

func exitNote(second, stderr string) string {
	return "[2026-03-01 10:00:" + second + ".000]Container exited with a non-zero exit code 1. Last 4096 bytes of stderr :\n" + stderr + "\n\n"
}

func FuzzErrorLogsAreQuotedOnce(f *testing.F) {
	f.Add("oops")
	f.Add("")
	f.Add("a task failed:\n" + exitNote("00", "inner") + exitNote("00", "inner"))
	f.Fuzz(func(t *testing.T, stderr string) {
		const before, after = "Diagnostics: ", "For more detailed output"
		if got := convert.Diagnostics(stderr); len(got) > len(stderr) {
			t.Errorf("%q grew to %q", stderr, got)
		}
		stderr = stderr[:min(len(stderr), 4096)]
		if got, want := convert.Diagnostics(before+exitNote("01", stderr)+exitNote("02", stderr)+after), before+exitNote("01", stderr)+after; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		differing := exitNote("01", "a"+stderr) + exitNote("02", "b"+stderr)
		if got := convert.Diagnostics(differing); got != differing && !strings.Contains(stderr, "]Container exited") {
			t.Errorf("the logs of two runs became %q", got)
		}
	})
}

package master

import (
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/records"
)

// round returns the endings of tasks "a", "b" and so on, a second apart.
func round(reasons ...records.ExitReason) []ending {
	endings := make([]ending, len(reasons))
	for i, reason := range reasons {
		endings[i] = ending{task: string(rune('a' + i)), exit: records.Exit{Reason: reason}, time: time.Unix(int64(i), 0)}
	}
	return endings
}

func TestCulprit(t *testing.T) {
	for want, endings := range map[string][]ending{
		"":  round(records.ExitSucceeded, records.ExitSucceeded),
		"a": round(records.ExitFailed, records.ExitOverMemory),
		"b": round(records.ExitSucceeded, records.ExitStopped),
		"c": round(records.ExitFailed, records.ExitStopped, records.ExitLost),
		"d": round(records.ExitSucceeded, records.ExitStopped, records.ExitStopped, records.ExitFailed),
	} {
		if got, failed := culprit(endings); failed != (want != "") || failed && got.task != want {
			t.Errorf("culprit(%v) = %q, %v; want %q", endings, got.task, failed, want)
		}
	}
}

func TestHowOftenARoundIsRepeated(t *testing.T) {
	for _, tt := range []struct {
		name   string
		policy policy
		round  []ending
		rounds int
	}{
		{"failure", policy{}, round(records.ExitFailed), 1},
		{"failure with retries", policy{Retry: Retry{Failures: 2}}, round(records.ExitFailed), 3},
		{"failure at most once", policy{Retry: Retry{Failures: 2}, atMostOnce: true}, round(records.ExitFailed), 3},
		{"preemption", policy{}, round(records.ExitPreempted), 11},
		{"no interruptions", policy{Retry: Retry{Interruptions: -1}}, round(records.ExitLost), 1},
		{"unknown at most once", policy{atMostOnce: true}, round(records.ExitUnknown), 1},
		{"lost grant at most once", policy{atMostOnce: true}, round(records.ExitNotStarted), 11},
		{"lost grant of a peer that ran", policy{atMostOnce: true}, round(records.ExitNotStarted, records.ExitStopped), 1},
		{"peer of a lost member", policy{Retry: Retry{Interruptions: 3}}, round(records.ExitFailed, records.ExitLost), 4},
	} {
		var counts changelog.Retries
		rounds := 0
		for again := true; again && rounds < 100; rounds++ {
			blamed, _ := culprit(tt.round)
			counts = charged(counts, blamed.exit)
			again, _ = tt.policy.allows(tt.round, counts)
		}
		if rounds != tt.rounds {
			t.Errorf("%s: %d rounds, want %d", tt.name, rounds, tt.rounds)
		}
	}
}

func TestBackoff(t *testing.T) {
	var p policy
	for setbacks, mid := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 6: 32 * time.Second, 7: time.Minute, math.MaxInt: time.Minute} {
		seen := map[time.Duration]bool{}
		for _, key := range []string{"a", "b", "c", "d"} {
			got := p.backoff(changelog.Retries{Failures: setbacks}, key)
			if got < mid*3/4 || got > mid*5/4 {
				t.Errorf("after %d setbacks: %v, want %v give or take a quarter", setbacks, got, mid)
			}
			seen[got] = true
		}
		if len(seen) == 1 {
			t.Errorf("after %d setbacks every key pauses alike", setbacks)
		}
	}
}

func TestShorten(t *testing.T) {
	got := shorten("start"+strings.Repeat("é", 1000)+"end", 101)
	if len(got) > 101 || !utf8.ValidString(got) || !strings.HasPrefix(got, "start") || !strings.HasSuffix(got, "end") {
		t.Errorf("got %d bytes: %q", len(got), got)
	}
	if got := shorten("short", 101); got != "short" {
		t.Errorf("got %q", got)
	}
}

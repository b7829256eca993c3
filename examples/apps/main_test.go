package main

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"
)

// internal/test/scenario has the tests with a cluster.
func TestCommandLine(t *testing.T) {
	const id = "application_1_0001"
	for line, want := range map[string]string{
		"":                        "usage: apps COMMAND",
		"lsit":                    `no command "lsit"`,
		"list " + id:              "does not take",
		"list -state done":        "the states are [SUBMITTED",
		"list -tag a,,b":          "a value is empty",
		"tasks":                   "tasks needs ID",
		"tasks 17":                `"17"`,
		"tasks " + id + " -json":  "flags come first",
		"logs -try -1 " + id:      "invalid value",
		"upgrade " + id:           "needs ID PROGRAM",
		"kill " + id + " another": `does not take "another"`,
	} {
		var stdout, stderr strings.Builder
		if code := run(t.Context(), strings.Fields(line), &stdout, &stderr); code != 2 || stdout.Len() > 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("apps %s exits with %d; want 2 and %q in:\n%s", line, code, want, &stderr)
		}
	}
}

func TestOtherUsersTextStaysInItsCell(t *testing.T) {
	var out strings.Builder
	table := newTable(&out, "A", "B", "C")
	table.row("\x1b[2J\tx\n", "", "größe")
	if err := table.Flush(); err != nil || out.String() != "A               B  C\n\"\\x1b[2J\\tx\\n\"  -  größe\n" {
		t.Errorf("%v; the table is:\n%s", err, &out)
	}
}

func TestErrorsAndJSONDoNotSteerTheTerminal(t *testing.T) {
	const text = "a\x1b[2J\u009b2J\r\x7f\tgröße\nb"
	var out strings.Builder
	if printError(&out, "apps:", errors.New(text)); out.String() != `apps: a\u001b[2J\u009b2J\u000d\u007f`+"\tgröße\nb\n" {
		t.Errorf("an error prints as %q", &out)
	}
	out.Reset()
	if err := printJSON(&out, text); err != nil || strings.ContainsFunc(strings.TrimSpace(out.String()), unicode.IsControl) {
		t.Errorf("the JSON is %q, %v", &out, err)
	}
	var back string
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != text {
		t.Errorf("the JSON reads as %q, %v", back, err)
	}
}

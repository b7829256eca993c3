package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
)

func TestMain(m *testing.M) { hadoop.Main(m) }

func TestWithoutHadoop(t *testing.T) {
	script := filepath.Join(t.TempDir(), "third.sh")
	if err := os.WriteFile(script, []byte("#!/bin/sh\necho \"$1 in try $YARNAM_ITEM_TRY\"; echo note >&2; test \"$1\" = $YARNAM_ITEM_TRY\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	show, longest := []string{"--", "printf", "<%s>"}, strings.Repeat("x", maxLine)
	for name, tc := range map[string]struct {
		args          []string
		stdin, stdout string
		code          int
		stderr        []string
	}{
		"byte for byte": {
			args: show, stdin: "\ufeffa\r\n\n  $b 'c' \\\n\xff\n" + longest + "\n-n", stdout: "<\ufeffa\r><><  $b 'c' \\><\xff><" + longest + "><-n>",
			stderr: []string{"byte order mark", "line 1 has a carriage return", "6 of 6 done, 0 failed", " SUCCEEDED\n"},
		},
		"file and retries": {
			args: []string{"-file", script, "-retries", "1", "--", "./third.sh"}, stdin: "2\n3\n1\n", stdout: "2 in try 2\n3 in try 2\n1 in try 1\n", code: 1,
			stderr: []string{"note\nparallel: line 2 (\"3\") failed: exit code 1 (2 tries)\n", "1 of 3 commands failed"},
		},
		"time-out":   {args: []string{"-timeout", "100ms", "--", "sleep"}, stdin: "600\n", code: 1, stderr: []string{"timed out: its limit is 100ms"}},
		"braces":     {args: []string{"--", "echo", "{}"}, stdin: "a\n", stdout: "{} a\n", stderr: []string{"{} is passed on as it is"}},
		"no input":   {args: show, stderr: []string{"0 of 0 done"}},
		"NUL":        {args: show, stdin: "a\nb\x00\nc\n", stdout: "<a>", code: 1, stderr: []string{"line 2 has a NUL byte"}},
		"long line":  {args: show, stdin: longest + "x\n", code: 1, stderr: []string{"line 1 has over 131071 bytes"}},
		"no command": {code: 2, stderr: []string{"no command", "usage:"}},
		"no workers": {args: []string{"-workers", "0", "true"}, code: 2, stderr: []string{"-workers and -memory must be at least 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), hadoop.Build(t, "examples/parallel"), append([]string{"-embedded", "-workers", "2"}, tc.args...)...)
			var stdout, stderr strings.Builder
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
			cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(tc.stdin), &stdout, &stderr
			if err := cmd.Run(); cmd.ProcessState.ExitCode() != tc.code || stdout.String() != tc.stdout {
				t.Errorf("%v and %.200q, want code %d and %.200q; standard error:\n%s", err, &stdout, tc.code, tc.stdout, &stderr)
			}
			for _, want := range tc.stderr {
				if !strings.Contains(stderr.String(), want) {
					t.Errorf("no %q in standard error:\n%s", want, &stderr)
				}
			}
		})
	}
}

func TestProgressTellsRateAndTimeLeft(t *testing.T) {
	var out strings.Builder
	p, began := progress{out: &out}, time.Unix(100, 0)
	p.update(began, request{}, reply{Workers: 1})
	p.update(began.Add(2*time.Second), request{}, reply{Done: 5, Workers: 2})
	p.update(began.Add(2500*time.Millisecond), request{}, reply{Done: 6, Workers: 2})
	p.update(began.Add(10*time.Second), request{Ended: true, Total: 200}, reply{Done: 20, Workers: 2})
	if want := "5 done, 2.5 a second, 2 workers\n20 of 200 done, 2.0 a second, 1m30s left, 2 workers\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestTheRateLeavesOutWhatAResumedJobHadDone(t *testing.T) {
	var out strings.Builder
	p, began := progress{out: &out}, time.Unix(100, 0)
	p.update(began, request{}, reply{Done: 900, Workers: 1})
	p.update(began.Add(10*time.Second), request{Ended: true, Total: 1000}, reply{Done: 910, Workers: 1})
	if want := "910 of 1000 done, 1.0 a second, 1m30s left, 1 workers\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

// The input never ends, so only the interruption can end it.
func TestAnInterruptionKillsTheApplication(t *testing.T) {
	for want, interrupt := range map[string]func(cmd *exec.Cmd, stdout io.Closer) error{
		"interrupt signal": func(cmd *exec.Cmd, _ io.Closer) error { return cmd.Process.Signal(os.Interrupt) },
		"broken pipe":      func(_ *exec.Cmd, stdout io.Closer) error { return stdout.Close() },
	} {
		cmd := exec.CommandContext(t.Context(), hadoop.Build(t, "examples/parallel"), "-embedded", "-workers", "1", "echo")
		var stderr strings.Builder
		cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, &stderr
		stdin, inErr := cmd.StdinPipe()
		stdout, outErr := cmd.StdoutPipe()
		if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(stdin, "first")
		if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "first\n" {
			t.Errorf("the first output is %q, %v", line, err)
		}
		if err := interrupt(cmd, stdout); err != nil {
			t.Error(err)
		}
		fmt.Fprintln(stdin, "second")
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), want) || !strings.Contains(stderr.String(), " KILLED\n") {
			t.Errorf("%v, want code 1 and %q; standard error:\n%s", err, want, &stderr)
		}
	}
}

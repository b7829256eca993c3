package scenario_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
)

func writeProgram(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	scenario.Must(t, os.WriteFile(path, content, 0o700))
	return path
}

func (SharedOnce) UpgradeRestartsNothing(t *testing.T, env *scenario.Env) {
	built, err := os.ReadFile(hadoop.Build(t, "internal/test/scenario/upgradejob"))
	scenario.Must(t, err)
	version := func(name string) string { return writeProgram(t, append(slices.Clip(built), name...)) }
	dir := t.TempDir()
	// A shell copies it, as a file that this process has written may be open in a child that it is forking.
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", `cp "$0" "$0-copy" && exec "$0-copy" "$1"`, version("1"), dir)
	cmd.Env = env.Environ()
	j := callJob{startSubmitter(t, env, cmd), dir}
	j.await("attempt 1 runs version 1")
	j.await("long began")
	j.await("item 0 ran")

	for program, want := range map[string]string{
		version("X"): "version X is broken",
		version("L"): "no log found",
		writeProgram(t, []byte("#!/bin/sh\nexit 0\n")): "exited with code 0 before",
		writeProgram(t, []byte("no program")):          "program",
	} {
		if err := j.app.Upgrade(scenario.Context(t), program); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	for _, name := range []string{"2", "3", "4"} {
		scenario.Must(t, j.app.Upgrade(scenario.Context(t), version(name)))
		j.await("attempt 1 runs version " + name)
	}
	view := env.Await(t, j.app.ID(), "the one ask that is never met", func(v scenario.View) bool { return v.Pending == 1 })
	env.AwaitRunning(t, view.Containers...)
	env.KillMaster(t, j.app.ID())
	j.await("attempt 2 runs version 4")
	j.create("finish")
	j.expect(0, " SUCCEEDED\n")

	notes, err := os.ReadFile(filepath.Join(dir, "notes"))
	scenario.Must(t, err)
	wantOnce := []string{"long began", "a replica began", "a worker began", "own-1 runs version 1", "own-2 runs version 2", "own-4 runs version 4"}
	for n := range 1000 {
		wantOnce = append(wantOnce, fmt.Sprint("item ", n, " ran"))
	}
	for _, note := range wantOnce {
		if n := strings.Count(string(notes), note); n != 1 {
			t.Errorf("%q is noted %d times", note, n)
		}
	}
	history, err := j.app.History(scenario.Context(t))
	scenario.Must(t, err)
	for _, task := range history.Tasks {
		if len(task.Tries) != 1 {
			t.Errorf("task %s has had %d tries", task.Name, len(task.Tries))
		}
	}
	if len(history.Tasks) != 7 {
		t.Errorf("the history has %d tasks", len(history.Tasks))
	}
}

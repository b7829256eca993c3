// Package program is the ApplicationMaster and the tasks of package amcrash. They and the test talk through
// files in a local directory:
//
//   - The AM commits a value and stages a script. Three tasks "early-N" run that until the file "go" or
//     "go-NAME" appears.
//   - Then three tasks "late-N" run another script that the AM stages, and a task "reader" reads through dfs
//     what the AM has written, and writes an answer.
//   - Each run of a task adds a line to "NAME.ran". The AM writes "early-0.ended" when it has that task's exit.
//   - Attempt N writes its error to "error-N", and is killed when "crash-N" appears.
package program

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

const script = `echo $$ >>"$1/$2.ran"; until [ -e "$1/go" ] || [ -e "$1/go-$2" ]; do sleep 0.1; done`

var small = records.Request{Resource: records.Resource{MemoryMB: 128, VCores: 1}}

// Main is the program's main function. The arguments are the directory and, if the first attempt has one, its
// [master.Options.OutageLimit].
func Main() {
	run := runMaster
	if os.Args[1] == "reader" {
		run = answer
	}
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func runMaster(ctx context.Context, args []string) error {
	dir := args[0]
	id, err := records.ParseContainerID(os.Getenv("CONTAINER_ID"))
	if err != nil {
		return err
	}
	attempt := id.Attempt.Number
	var opts master.Options
	if attempt == 1 && len(args) > 1 {
		if opts.OutageLimit, err = time.ParseDuration(args[1]); err != nil {
			return err
		}
	}
	go crashOn(filepath.Join(dir, fmt.Sprint("crash-", attempt)))
	err = master.Run(ctx, opts, func(ctx context.Context, m *master.Master) error {
		if _, found := m.Get("mark"); found != (attempt > 1) {
			return fmt.Errorf("attempt %d found the first attempt's value: %v", attempt, found)
		}
		if err := m.Put(ctx, "mark", nil); err != nil {
			return err
		}
		for _, wave := range []string{"early", "late"} {
			if err := runWave(ctx, m, dir, wave); err != nil {
				return err
			}
		}
		return ask(ctx, m)
	})
	if err != nil {
		return errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint("error-", attempt)), []byte(err.Error()), 0o600))
	}
	return nil
}

// crashOn kills this process when a file appears.
func crashOn(file string) {
	for range time.Tick(50 * time.Millisecond) {
		if _, err := os.Stat(file); err != nil {
			continue
		}
		if self, err := os.FindProcess(os.Getpid()); err == nil {
			_ = self.Kill()
		}
	}
}

func runWave(ctx context.Context, m *master.Master, dir, wave string) error {
	staged, err := m.FS().StageBytes(ctx, m.StagingDir(), wave+".sh", []byte(script))
	if err != nil {
		return err
	}
	tasks := make([]*master.Task, 3)
	for i := range tasks {
		name := fmt.Sprint(wave, "-", i)
		command := launch.Exec("sh", "task.sh", dir, name).WithFile("task.sh", staged)
		if tasks[i], err = m.Start(ctx, master.Spec{Name: name, Request: small, Launch: command}); err != nil {
			return err
		}
	}
	if err := master.WaitAll(ctx, tasks[0]); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, tasks[0].Name()+".ended"), []byte("yes"), 0o600); err != nil {
		return err
	}
	return master.WaitAll(ctx, tasks...)
}

// ask has a task read a file and write another, with no credentials but those of its container.
func ask(ctx context.Context, m *master.Master) error {
	question := m.StagingDir() + "/question"
	if err := m.FS().WriteFile(ctx, question, []byte("ping")); err != nil {
		return err
	}
	command, err := m.Self("reader", question)
	if err != nil {
		return err
	}
	roomy := records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}} // for a Go program's virtual memory
	task, err := m.Start(ctx, master.Spec{Name: "reader", Request: roomy, Launch: command})
	if err != nil {
		return err
	}
	if err := master.WaitAll(ctx, task); err != nil {
		return err
	}
	got, err := m.FS().ReadFile(ctx, question+".answer")
	if err == nil && string(got) != "ping pong" {
		err = fmt.Errorf("the task answered %q", got)
	}
	return err
}

func answer(ctx context.Context, args []string) error {
	files, err := dfs.New(nil)
	if err != nil {
		return err
	}
	defer files.Close()
	question, err := files.ReadFile(ctx, args[1])
	if err != nil {
		return err
	}
	return files.WriteFile(ctx, args[1]+".answer", append(question, " pong"...))
}

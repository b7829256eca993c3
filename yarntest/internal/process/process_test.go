//go:build unix

package process

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Each script holds a pipe open, in a child too. The pipe's end shows that the whole group is gone.
func TestRun(t *testing.T) {
	const trap = "trap 'exit 7' TERM"
	for name, c := range map[string]struct {
		first, last string
		act         func(cancel context.CancelCauseFunc, signals chan<- syscall.Signal)
		want        int
	}{
		"exit":           {"", "exit 3", func(context.CancelCauseFunc, chan<- syscall.Signal) {}, 3},
		"stop":           {"", "wait", func(cancel context.CancelCauseFunc, _ chan<- syscall.Signal) { cancel(nil) }, 143},
		"stop, ignored":  {"trap '' TERM", "wait", func(cancel context.CancelCauseFunc, _ chan<- syscall.Signal) { cancel(nil) }, 137},
		"kill":           {trap, "wait", func(cancel context.CancelCauseFunc, _ chan<- syscall.Signal) { cancel(ErrKilled) }, 137},
		"signal, caught": {trap, "wait", func(_ context.CancelCauseFunc, s chan<- syscall.Signal) { s <- syscall.SIGTERM }, 7},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
				t.Fatal(err)
			}
			script := write(t, filepath.Join(dir, "script"), c.first+"\nexec >pipe\nsleep 1000 &\n"+c.last)
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			signals, code := make(chan syscall.Signal), make(chan int)
			go func() {
				got, err := Command{Script: script, Dir: dir, Signals: signals}.Run(ctx)
				if err != nil {
					t.Error(err)
				}
				code <- got
			}()
			pipe, err := os.Open(filepath.Join(dir, "pipe"))
			if err != nil {
				t.Fatal(err)
			}
			defer pipe.Close()
			c.act(cancel, signals)
			if got := <-code; got != c.want {
				t.Errorf("exit code %d, want %d", got, c.want)
			}
			_ = pipe.SetReadDeadline(time.Now().Add(time.Minute))
			if _, err := io.ReadAll(pipe); err != nil {
				t.Errorf("a child outlived the container: %v", err)
			}
		})
	}
}

// The test binary runs itself as the node, and kills that.
func TestTheGroupEndsWithTheNodesProcess(t *testing.T) {
	const nodeDir = "PROCESS_TEST_DIR"
	if dir := os.Getenv(nodeDir); dir != "" {
		signals := make(chan syscall.Signal)
		go func() {
			signals <- syscall.SIGCONT // is taken once all has started
			_, _ = os.Stdout.WriteString("\n")
		}()
		_, err := Command{Script: filepath.Join(dir, "script"), Dir: dir, Signals: signals}.Run(t.Context())
		t.Fatal("the container ended by itself:", err)
	}
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "script"), "exec >pipe\nsleep 90 &\nwait")
	node := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	node.Env = append(os.Environ(), nodeDir+"="+dir)
	started, err := node.StdoutPipe()
	if err = errors.Join(err, node.Start()); err != nil {
		t.Fatal(err)
	}
	if _, err := started.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.Open(filepath.Join(dir, "pipe"))
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	_ = node.Process.Kill()
	_ = node.Wait()
	_ = pipe.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the container outlived its node: %v", err)
	}
}

func TestRunWithoutBash(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := (Command{}).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "need bash") {
		t.Errorf("Run = %v, want an error that names bash", err)
	}
}

func TestErrorTails(t *testing.T) {
	dir, end := t.TempDir(), strings.Repeat("e", tailSize)
	write(t, filepath.Join(dir, "prelaunch.err"), "early\n")
	write(t, filepath.Join(dir, "task.stderr"), "dropped"+end)
	want := "Error file: prelaunch.err.\nLast 4096 bytes of prelaunch.err :\nearly\nLast 4096 bytes of task.stderr :\n" + end + "\n"
	if got := ErrorTails(dir); got != want {
		t.Errorf("ErrorTails = %q, want %q", got, want)
	}
}

func TestFollowerReadsWhatIsAdded(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "stdout"), "old\n")
	done := make(chan struct{})
	follower := NewFollower(path, done)
	write(t, path, "old\nfirst\n")
	var got []string
	follower.Lines(func(line string) {
		if got = append(got, line); line == "first" {
			write(t, path, "old\nfirst\nunfinished")
			close(done)
		}
	})
	if want := []string{"first", "unfinished"}; !slices.Equal(got, want) {
		t.Errorf("lines %q, want %q", got, want)
	}
}

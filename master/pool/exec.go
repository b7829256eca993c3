package pool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master/pool/internal/core"
)

const (
	execName = "pool/exec"
	// maxStderr is how much of the end of a command's standard error is kept, in bytes.
	maxStderr = 16 << 10
	// killAfter is the time between SIGTERM and SIGKILL.
	killAfter = 2 * time.Second
)

// A Command is a program for a worker to run, in its working directory. No shell reads it, and
// every byte arrives as it is.
type Command struct {
	// Args begins with the program. One whose name has no slash is looked for on the worker's PATH,
	// and one that was submitted as a file is "./name".
	Args []string
	// Env adds variables to the worker's, each as NAME=value. YARNAM_ITEM and YARNAM_ITEM_TRY hold
	// the item's index and the number of its try.
	Env []string
	// Stdin is the command's standard input.
	Stdin []byte
}

// An Output is the result of a [Command]. It also comes with the error of one that has failed.
type Output struct {
	// Stdout is whole. A command that prints more than [MaxSize] bytes is killed, and fails with none.
	Stdout []byte
	// Stderr is the last 16 KiB.
	Stderr []byte
	// Code is the exit code, or -1 if the command was killed by a signal, could not be started, or has no known end.
	Code int
}

// Exec returns the function that runs commands. Every worker has it.
//
// A command succeeds if it exits with 0. It has ended when that has happened, and no process that it
// started has its output open. When its context ends, its process group gets SIGTERM, and SIGKILL two seconds later.
// On Linux its first process is also killed when the worker dies.
func Exec() Function[Command, Output] {
	return Function[Command, Output]{name: execName, encodeArg: encodeCommand, decodeOut: decodeOutput, noValue: Output{Code: -1}, run: runCommand}
}

func encodeCommand(c Command) ([]byte, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("the command has no Args")
	}
	if slices.ContainsFunc(slices.Concat(c.Args, c.Env), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return nil, errors.New("no program can be given an argument or a variable with a NUL byte")
	}
	return core.EncodeTexts(string(core.EncodeTexts(c.Args...)), string(core.EncodeTexts(c.Env...)), string(c.Stdin)), nil
}

func decodeCommand(data []byte) (c Command, err error) {
	parts, err := core.DecodeTexts(data)
	if err != nil || len(parts) != 3 {
		return c, errors.Join(err, core.ErrDamaged)
	}
	if c.Args, err = core.DecodeTexts([]byte(parts[0])); err != nil || len(c.Args) == 0 {
		return c, errors.Join(err, core.ErrDamaged)
	}
	c.Env, err = core.DecodeTexts([]byte(parts[1]))
	c.Stdin = []byte(parts[2])
	return c, err
}

func encodeOutput(o Output) []byte {
	return core.EncodeTexts(string(o.Stdout), string(o.Stderr), strconv.Itoa(o.Code))
}

func decodeOutput(data []byte) (Output, error) {
	parts, err := core.DecodeTexts(data)
	if err != nil || len(parts) != 3 {
		return Output{}, errors.Join(err, core.ErrDamaged)
	}
	code, err := strconv.Atoi(parts[2])
	return Output{Stdout: []byte(parts[0]), Stderr: []byte(parts[1]), Code: code}, err
}

func runCommand(ctx context.Context, arg []byte) ([]byte, error) {
	c, err := decodeCommand(arg)
	if err != nil {
		return nil, fmt.Errorf("decode the command: %w", err)
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout, stderr := &boundedBuffer{overflow: stop}, &tailBuffer{}
	cmd := c.prepare(TryOf(ctx))
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err = runGroup(running, cmd)
	out := Output{Stdout: stdout.data, Stderr: stderr.tail(), Code: cmd.ProcessState.ExitCode()}
	if _, ok := errors.AsType[sizeError](context.Cause(running)); ok {
		out.Stdout, err = nil, context.Cause(running)
	} else if wasKilled(cmd.ProcessState) {
		// If the whole container is being stopped, the worker is about to hear of it, and this is no failure of the command's.
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	if line := lastLine(out.Stderr); err != nil && line != "" {
		err = fmt.Errorf("%w: %.200s", err, line)
	}
	return encodeOutput(out), err
}

func (c Command) prepare(t Try) *exec.Cmd {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, EnvPool) }) // it is no worker
	cmd.Dir, cmd.Env = t.Dir, slices.Concat(inherited, c.Env, []string{fmt.Sprint("YARNAM_ITEM=", t.Index), fmt.Sprint("YARNAM_ITEM_TRY=", t.Number)})
	if len(c.Stdin) > 0 {
		cmd.Stdin = bytes.NewReader(c.Stdin)
	}
	return cmd
}

// runGroup runs a command in a process group of its own, which it ends when ctx does.
func runGroup(ctx context.Context, cmd *exec.Cmd) error {
	runtime.LockOSThread() // the command dies with this thread, so no other goroutine may end it
	defer runtime.UnlockOSThread()
	setGroup(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	defer close(ended)
	defer context.AfterFunc(ctx, func() {
		terminateGroup(cmd.Process)
		select {
		case <-ended:
		case <-time.After(killAfter):
		}
		killGroup(cmd.Process)
	})()
	return cmd.Wait()
}

func lastLine(text []byte) string {
	text = bytes.TrimSpace(text)
	return string(text[bytes.LastIndexByte(text, '\n')+1:])
}

// A boundedBuffer holds up to MaxSize bytes, and calls overflow if more come.
type boundedBuffer struct {
	data     []byte
	overflow context.CancelCauseFunc
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > MaxSize {
		b.overflow(sizeError("output"))
	} else {
		b.data = append(b.data, p...)
	}
	return len(p), nil
}

// A tailBuffer holds the last maxStderr bytes.
type tailBuffer struct{ data []byte }

func (b *tailBuffer) Write(p []byte) (int, error) {
	if b.data = append(b.data, p...); len(b.data) > 2*maxStderr {
		b.data = append(b.data[:0], b.tail()...)
	}
	return len(p), nil
}

func (b *tailBuffer) tail() []byte { return b.data[max(0, len(b.data)-maxStderr):] }

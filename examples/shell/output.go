package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

const (
	// headStart is how long a node is left in peace to start a copy. There is no output until it has, and
	// asking for it only slows the node down.
	headStart = time.Second
	// maxLine is the length at which a line is split. A progress bar may never end its line.
	maxLine = 64 << 10
)

// showOutput prints the output of every try, and then the outcome. It returns
// early if the application or ctx ends. It has no error that should end the job.
func showOutput(ctx context.Context, c *app.Client) error {
	var followers sync.WaitGroup
	defer followers.Wait()
	seen := map[records.ContainerID]bool{}
	ended := make(chan struct{}) // all tries have
	var outcome []string
	for from := (bookmark{}); ; {
		n, err := readNews.Call(ctx, c.Master, from)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, rm.ErrEnded):
			if len(seen) == 0 {
				fmt.Fprintln(os.Stderr, "warn: no output to show: the master started no copy, or this host cannot reach it")
			}
			return nil
		case err != nil:
			fmt.Fprintln(os.Stderr, "warn: no more output can be shown:", err)
			return nil
		case n.Next.Master != from.Master:
			outcome = nil
		}
		for _, item := range n.Items {
			if t := item.Try; t == nil {
				outcome = append(outcome, item.Outcome)
			} else if !seen[t.Container] {
				seen[t.Container] = true
				followers.Go(func() { follow(ctx, c.Application, *t, "stdout", ended, os.Stdout) })
				followers.Go(func() { follow(ctx, c.Application, *t, "stderr", ended, os.Stderr) })
			}
		}
		if n.Last {
			close(ended)
			followers.Wait()
			fmt.Println(strings.Join(outcome, "\n"))
			_, _ = leave.Call(ctx, c.Master, call.None{}) // the master may have stopped waiting
			return nil
		}
		from = n.Next
	}
}

// follow prints each line of a log file after the name of its task.
func follow(ctx context.Context, application *rm.Application, t try, file string, ended <-chan struct{}, out io.Writer) {
	select {
	case <-time.After(headStart):
	case <-ended:
	case <-ctx.Done():
		return
	}
	r, w := io.Pipe()
	go func() {
		container := records.Container{ID: t.Container, HTTPAddress: t.HTTPAddress}
		w.CloseWithError(application.CopyLog(ctx, w, container, rm.LogOptions{File: file, Follow: true, Ended: ended}))
	}()
	if err := printLines(out, t.Task, r); err != nil && ctx.Err() == nil {
		fmt.Fprintf(os.Stderr, "warn: %s: %v\n", t.Task, err)
	}
}

func printLines(out io.Writer, task string, r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine+1)
	lines.Split(splitLine)
	for lines.Scan() {
		fmt.Fprintf(out, "[%s] %s\n", task, lines.Bytes())
	}
	return lines.Err()
}

// splitLine is a [bufio.SplitFunc] for lines of at most maxLine bytes. It cuts no character in two.
func splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if line, _, found := bytes.Cut(data, []byte("\n")); found {
		return len(line) + 1, line, nil
	}
	if len(data) > maxLine {
		end := maxLine
		for end > maxLine-utf8.UTFMax && !utf8.RuneStart(data[end]) {
			end--
		}
		return end, data[:end], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

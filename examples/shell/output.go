package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

const newsInterval = 200 * time.Millisecond

// showOutput prints the output of every try, and then the outcome. It returns
// early if the application or ctx ends.
func showOutput(ctx context.Context, app *rm.Application) {
	am := app.HTTPClient()
	defer am.CloseIdleConnections()
	var followers sync.WaitGroup
	defer followers.Wait()
	seen := map[records.ContainerID]bool{}
	for ; ctx.Err() == nil; time.Sleep(newsInterval) {
		n, err := ask(ctx, am, http.MethodGet) // after other errors, there will be another attempt
		if errors.Is(err, rm.ErrEnded) {
			if len(seen) == 0 {
				fmt.Fprintln(os.Stderr, "warn: no output to show: the master started no copy, or this host cannot reach it")
			}
			return
		}
		for _, t := range n.Tries {
			if !seen[t.Container] {
				seen[t.Container] = true
				followers.Go(func() { follow(ctx, app, t, "stdout", os.Stdout) })
				followers.Go(func() { follow(ctx, app, t, "stderr", os.Stderr) })
			}
		}
		if len(n.Outcome) > 0 {
			followers.Wait()
			fmt.Println(strings.Join(n.Outcome, "\n"))
			_, _ = ask(ctx, am, http.MethodDelete) // the master may be gone before it answers
			return
		}
	}
}

// follow prints each line of a log file after the name of its task.
func follow(ctx context.Context, app *rm.Application, t try, file string, out io.Writer) {
	r, w := io.Pipe()
	go func() {
		container := records.Container{ID: t.Container, HTTPAddress: t.HTTPAddress}
		w.CloseWithError(app.CopyLog(ctx, w, container, rm.LogOptions{File: file, Follow: true}))
	}()
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadString('\n')
		if line != "" {
			fmt.Fprintf(out, "[%s] %s\n", t.Task, strings.TrimSuffix(line, "\n"))
		}
		if err != nil {
			if !errors.Is(err, io.EOF) && ctx.Err() == nil {
				fmt.Fprintf(os.Stderr, "warn: %s: %v\n", t.Task, err)
			}
			return
		}
	}
}

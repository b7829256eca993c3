package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

func logs(flags *flag.FlagSet) action {
	number := flags.Uint("try", 0, "read the try, or the ApplicationMaster's attempt, with this `number`; the default is the last")
	only := flags.String("file", "", "print only the log file with this `name`, on stdout")
	tail := flags.Int64("tail", 0, "print only so many `bytes` of the end")
	follow := flags.Bool("follow", false, "go on printing until the container has ended")
	return func(ctx context.Context, s *session) error {
		c, err := s.container(ctx, int(*number))
		if err != nil {
			return err
		}
		copyLog := func(w io.Writer, file string) error {
			return s.application().CopyLog(ctx, w, c, rm.LogOptions{File: file, Tail: *tail, Follow: *follow})
		}
		if *only != "" {
			return copyLog(s.out, *only)
		}
		copyStderr := sync.OnceValue(func() error { return copyLog(s.log, "stderr") })
		if *follow {
			go func() { _ = copyStderr() }() // the second call returns its error
		}
		return worse(copyLog(s.out, "stdout"), copyStderr())
	}
}

// worse returns one error for both files. A container need have only one of them.
func worse(a, b error) error {
	if a == nil && errors.Is(b, fs.ErrNotExist) {
		return nil
	}
	if a == nil || errors.Is(a, fs.ErrNotExist) && !errors.Is(b, fs.ErrNotExist) {
		return b
	}
	return a
}

func (s *session) container(ctx context.Context, number int) (records.Container, error) {
	if s.operand == "" {
		return s.masterContainer(ctx, number)
	}
	c, err := s.application().TaskContainer(ctx, s.operand, number)
	if err != nil {
		if _, _, cause := s.past(ctx); cause != nil { // that may know better why there is no history
			return c, cause
		}
	}
	return c, err
}

func (s *session) masterContainer(ctx context.Context, attempt int) (records.Container, error) {
	containers, err := s.application().AMContainers(ctx)
	if err != nil {
		return records.Container{}, err
	}
	for _, c := range slices.Backward(containers) {
		if attempt == 0 || c.ID.Attempt.Number == attempt {
			return c, nil
		}
	}
	return records.Container{}, fmt.Errorf("%s has no such ApplicationMaster: %d of its attempts have had a container", s.id, len(containers))
}

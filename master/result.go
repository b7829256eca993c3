package master

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/rendezvous"
	"github.com/yarnam/yarnam/master/internal/core"
)

// MaxTaskResult bounds the result of a task, in bytes.
const MaxTaskResult = 64 << 10

// SetResult logs what the task's try of the given number has to return, in place of anything that it
// gave before. That becomes [Task.Result] if the task succeeds with this try, and is dropped otherwise.
// Package call does this for a try that asks.
//
// It fails with [ErrNotRunning] as [Task.Fail] does, and with [changelog.ErrTooLarge] past [MaxTaskResult]
// or [Options.MaxStateSize].
func (t *Task) SetResult(ctx context.Context, try int, result []byte) error {
	const verb = "set the result of"
	if len(result) > MaxTaskResult {
		return t.wrap(verb, resultTooLarge(result, MaxTaskResult))
	}
	in := core.SetResult{Task: t.core, Try: try, Result: string(result)}
	return t.wrap(verb, t.m.logged(ctx, func(d *driver) error {
		if err := d.checkRoom(int64(len(result))); err != nil {
			return err
		}
		return d.request(in)
	}))
}

// Result returns a copy of what [Task.SetResult] logged for the try with which the task has succeeded, in
// this attempt or an earlier one. It is nil if there is none, and unless the task has succeeded.
func (t *Task) Result() []byte {
	v := t.view.Load()
	if v.End == nil || v.End.Outcome != changelog.Succeeded || v.Ending == nil {
		return nil
	}
	return v.Ending.Try.Result()
}

// SetResult sets what the application gives its client, who gets it from rm.Application.Result.
// [Master.Finish] stores it before the verdict, whichever that is, and fails if it cannot. Until then
// it is only in this attempt's memory. An empty one is none.
//
// It fails with [changelog.ErrTooLarge] past [dfs.MaxReadSize], and once the master has ended.
func (m *Master) SetResult(result []byte) (err error) {
	switch {
	case len(result) > dfs.MaxReadSize:
		err = resultTooLarge(result, dfs.MaxReadSize)
	case m.submission.StagingDir == "":
		err = errors.New("the application has no directory for it, as it did not come from rm.Submit")
	default:
		result = bytes.Clone(result)
		err = m.do(func(d *driver) error { d.result = result; return nil })
	}
	if err != nil {
		return fmt.Errorf("master: set the result: %w", err)
	}
	return nil
}

// storeResult is for a master whose driver has stopped.
func (m *Master) storeResult(ctx context.Context) error {
	if len(m.last.result) == 0 {
		return nil
	}
	return rendezvous.WriteResult(ctx, m.fs, m.submission.StagingDir, m.attempt.Number, m.last.result)
}

func resultTooLarge(result []byte, limit int) error {
	return fmt.Errorf("%w: it has %d bytes, and the limit is %d: write it to a file, and return its name", changelog.ErrTooLarge, len(result), limit)
}

package core

import (
	"fmt"

	"github.com/yarnam/yarnam/changelog"
)

// A result is part of its try's record. So it is in the log before the exit, and goes with the try.
func (in SetResult) apply(c *Core) error {
	tr, err := in.Task.loggedTry(in.Try)
	if err != nil {
		return err
	}
	tr.TryInfo = new(*tr.TryInfo)
	tr.setResult(in.Result)
	c.commit(change{records: []changelog.Record{tr.record()}})
	return nil
}

// loggedTry returns the task's try of that number, if it is live and the caller can have seen it.
func (t *Task) loggedTry(number int) (*try, error) {
	if t.try == nil || t.try.Number != number || t.try.state <= logging {
		return nil, fmt.Errorf("%w: it has no live try %d", ErrNotRunning, number)
	}
	return t.try, nil
}

func (i *TryInfo) setResult(result string) {
	if i.result = nil; result != "" {
		i.result = new(result)
	}
}

func (i *TryInfo) resultText() string {
	if i.result == nil {
		return ""
	}
	return *i.result
}

// Result returns a copy of the try's result, or nil.
func (i *TryInfo) Result() []byte {
	if i.result == nil {
		return nil
	}
	return []byte(*i.result)
}

package call

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/yarnam/yarnam/master"
)

// returnMethod carries a task's result.
const returnMethod = Method[json.RawMessage, None]("task/result")

// AcceptResults lets the tasks of m use [Return], for the rest of the attempt. app.Main calls it for a
// program that has a worker.
func AcceptResults(ctx context.Context, m *master.Master) error {
	return returnMethod.Handle(ctx, m, func(ctx context.Context, from Caller, result json.RawMessage) (None, error) {
		if from.Task == "" {
			return None{}, errors.New("only a task has a result")
		}
		task := m.Task(from.Task)
		if task == nil {
			return None{}, ErrReplaced
		}
		err := task.SetResult(ctx, from.Try, result)
		if errors.Is(err, master.ErrNotRunning) {
			err = ErrReplaced
		}
		return None{}, err
	})
}

// Return has the calling try's result logged, as JSON of at most [master.MaxTaskResult] bytes. It counts
// if the try then exits with 0. Return waits for a master, and fails, as [Method.Call] does.
func Return[T any](ctx context.Context, c *Client, result T) error {
	encoded, err := json.Marshal(result)
	if err != nil {
		return fmt.Errorf("call: encode the task's result: %w", err)
	}
	_, err = returnMethod.Call(ctx, c, encoded)
	return err
}

// Result waits for a task as [master.Task.Wait] does, and returns what its successful try gave to [Return].
// It fails if the task did not succeed, or succeeded without a result.
func Result[T any](ctx context.Context, task *master.Task) (result T, _ error) {
	if _, err := task.Wait(ctx); err != nil {
		return result, err
	}
	encoded := task.Result()
	if encoded == nil {
		return result, fmt.Errorf("call: task %s has succeeded without returning a result", task)
	}
	if err := json.Unmarshal(encoded, &result); err != nil {
		return result, fmt.Errorf("call: decode the result of task %s: %w", task, err)
	}
	return result, nil
}

// Package httpjson makes calls with JSON over HTTP, for the examples. It knows
// nothing of YARN.
package httpjson

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"
)

const maxBody = 1 << 20

// None is the argument or the result of a call that has none.
type None struct{}

// Handler serves calls with f. An error reaches the caller as text.
func Handler[In, Out any](f func(context.Context, In) (Out, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out Out
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&in)
		if err == nil {
			out, err = f(r.Context(), in)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(out) // the caller notices a broken reply
	})
}

// Call posts in to a [Handler], and returns its result.
func Call[Out, In any](ctx context.Context, client *http.Client, url string, in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	response, err := client.Do(request)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxBody)); err != nil {
		return out, err
	}
	if response.StatusCode != http.StatusOK {
		return out, fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(body))
	}
	return out, json.Unmarshal(body, &out)
}

// Insist repeats a [Call] until it succeeds or ctx ends, and logs the failures.
// It is for calls that are safe to repeat, to a server that may die in one.
func Insist[Out, In any](ctx context.Context, client *http.Client, url string, in In) (Out, error) {
	for {
		out, err := Call[Out](ctx, client, url, in)
		if err == nil {
			return out, nil
		}
		log.Print(err)
		select {
		case <-ctx.Done():
			return out, err
		case <-time.After(time.Second):
		}
	}
}

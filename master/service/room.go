package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master"
)

// The core cannot take an order back once it has acted on it. So one that needs room in the log first commits a
// reservation of that size, and the step that logs the order deletes it. An order is refused then, or not at all.
const (
	reservationPrefix = "+room/" // as no service's name begins
	// orderRoom is enough for a plan with the longest version, or for a replica with its task.
	orderRoom = 3 << 10
)

// reserve takes so many bytes of the log, and returns the key that holds them.
func (e *engine) reserve(ctx context.Context, size int) (key string, err error) {
	key = reservationPrefix + strconv.FormatUint(rand.Uint64(), 36)
	switch err = e.store.Commit(ctx, master.Change{Key: key, Value: make([]byte, size)}); {
	case errors.Is(err, changelog.ErrTooLarge):
		err = fmt.Errorf("it is refused until the change log has room: %w", err)
	case err != nil:
		e.release(key) // it may have been committed all the same
	}
	return key, err
}

// release gives up a reservation that the engine has not got. The next attempt does that if this one ends first.
func (e *engine) release(key string) { e.store.CommitAsync(master.Change{Key: key, Delete: true}) }

// padded returns the JSON of value, with spaces after it up to the length of largest's.
func padded[T any](value, largest T) []byte {
	text := encode(value)
	return append(text, bytes.Repeat([]byte{' '}, max(len(encode(largest))-len(text), 0))...)
}

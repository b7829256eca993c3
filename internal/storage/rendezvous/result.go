package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/yarnam/yarnam/dfs"
)

const resultDir = "result"

func resultFile(dir string, attempt int) string {
	return dir + "/" + resultDir + "/" + strconv.Itoa(attempt)
}

// WriteResult stores what an attempt that is about to finish gives the client.
func WriteResult(ctx context.Context, files *dfs.FS, dir string, attempt int, result []byte) error {
	if err := files.WriteFile(ctx, resultFile(dir, attempt), result); err != nil {
		return fmt.Errorf("store the result: %w", err)
	}
	return nil
}

// ReadResult returns what [WriteResult] stored, or nil.
func ReadResult(ctx context.Context, files *dfs.FS, dir string, attempt int) ([]byte, error) {
	result, err := files.ReadFile(ctx, resultFile(dir, attempt))
	return result, unlessAbsent(err)
}

// RemoveAllButResult removes the other files of an application that has finished.
func RemoveAllButResult(ctx context.Context, files *dfs.FS, dir string) error {
	entries, err := files.List(ctx, dir)
	for _, entry := range entries {
		if entry.Name != resultDir {
			err = errors.Join(err, files.RemoveAll(ctx, entry.URL))
		}
	}
	return err
}

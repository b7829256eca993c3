package rendezvous

import (
	"context"
	"fmt"
	"strconv"

	"github.com/yarnam/yarnam/dfs"
)

func resultFile(dir string, attempt int) string {
	return dir + "/result/" + strconv.Itoa(attempt)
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

package rm

import (
	"context"
	"fmt"

	"github.com/yarnam/yarnam/changelog"
)

// History returns the application's tasks with their tries.
func (a *Application) History(ctx context.Context) (changelog.History, error) {
	dir, err := a.directory(ctx)
	if err != nil {
		return changelog.History{}, fmt.Errorf("rm: history of %s: %w", a.id, err)
	}
	return changelog.ReadHistory(ctx, a.client.fs, below(dir, "changelog"))
}

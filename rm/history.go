package rm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/storage/kept"
)

// History returns the application's tasks with their tries, while it runs and for as long as its files are
// there: see [Spec.Keep]. It needs neither the AM nor the ResourceManager. Only the application's user can read
// it. Where there is none, the error matches [fs.ErrNotExist].
func (a *Application) History(ctx context.Context) (changelog.History, error) {
	h, err := a.history(ctx)
	if err != nil {
		return h, fmt.Errorf("rm: history of %s: %w", a.id, err)
	}
	return h, nil
}

func (a *Application) history(ctx context.Context) (h changelog.History, _ error) {
	dir, err := a.directory(ctx)
	if err != nil {
		return h, err
	}
	log, err := a.logIn(ctx, dir)
	if err != nil {
		return h, err
	}
	// The log comes first, as an attempt may have saved the history and then died. It may also be half removed.
	if h, err = changelog.ReadHistory(ctx, a.client.fs, log); err == nil {
		return h, nil
	}
	switch h, savedErr := changelog.ReadHistory(ctx, a.client.fs, below(dir, kept.History)); {
	case !errors.Is(savedErr, changelog.ErrNotFound):
		return h, savedErr
	case errors.Is(err, changelog.ErrNotFound):
		return h, fmt.Errorf("%w in %s: it has expired or was not kept, or the application has another staging directory", fs.ErrNotExist, dir)
	}
	return h, err
}

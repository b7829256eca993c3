package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/storage/kept"
)

const (
	changeLogKey = "yarnam.change-log-dir"
	// logSuffix follows the application's id in the name of a log that lies apart, so that it may share a
	// root with the applications' own directories.
	logSuffix = "-changelog"
)

// changeLogRoot returns the URL of the directory for logs that lie apart from the staged files, or "".
func (c *Client) changeLogRoot(spec Spec) (string, error) {
	chosen := cmp.Or(spec.ChangeLogDir, c.dialer.Config().Get(changeLogKey))
	if chosen == "" || spec.NoChangeLog {
		return "", nil
	}
	_, at, err := c.mounts().Open(chosen)
	if err != nil {
		return "", fmt.Errorf("the directory for the change log: %w", err)
	}
	return at.String(), nil
}

// makeLogDirectory creates the private directory of a log that lies apart.
func (c *Client) makeLogDirectory(ctx context.Context, dir string) error {
	err := c.makePrivate(ctx, dir)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w (Spec.ChangeLogDir, or the setting %s, chooses another directory)", err, changeLogKey)
	}
	return err
}

// createLog creates the change log, and returns its URL.
func (c *Client) createLog(ctx context.Context, at place) (string, error) {
	if at.log != "" {
		if err := c.fs.WriteFile(ctx, below(at.dir, kept.LogPointer), []byte(at.log)); err != nil {
			return "", err
		}
	}
	log := cmp.Or(at.log, below(at.dir, kept.Log))
	return log, changelog.Create(ctx, c.fs, log)
}

// findLog returns the URL of the log of the application in dir, if that lies apart.
func (c *Client) findLog(ctx context.Context, dir, name string) (string, error) {
	pointer := below(dir, kept.LogPointer)
	text, err := c.fs.ReadFile(ctx, pointer)
	log := strings.TrimSpace(string(text))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !strings.HasSuffix(log, "/"+name+logSuffix): // what it names is about to be removed
		return "", fmt.Errorf("%s is damaged: it does not name this application's change log", pointer)
	}
	return log, nil
}

package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/yarnam/yarnam/changelog"
)

const (
	changeLogKey = "yarnam.change-log-dir"
	// logSuffix follows the application's id in the name of a log that lies apart, so that it may share a
	// root with the applications' own directories.
	logSuffix = "-changelog"
	// logPointer is the file in the application's directory that has the URL of such a log.
	logPointer = "changelog-url"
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
		if err := c.fs.WriteFile(ctx, below(at.dir, logPointer), []byte(at.log)); err != nil {
			return "", err
		}
	}
	log := cmp.Or(at.log, below(at.dir, "changelog"))
	return log, changelog.Create(ctx, c.fs, log)
}

// findLog returns the URL of the log of the application in dir, if that lies apart.
func (c *Client) findLog(ctx context.Context, dir, name string) (string, error) {
	pointer := below(dir, logPointer)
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

package master

import (
	"context"
	"maps"
	"strconv"

	"github.com/yarnam/yarnam/records"
)

// command builds the launch context of a try. It runs the caller's code, so
// the lock must not be held.
func (m *Master) command(ctx context.Context, spec *Member, try Try) (records.LaunchContext, error) {
	cmd := spec.Launch
	if spec.LaunchFunc != nil {
		var err error
		if cmd, err = spec.LaunchFunc(ctx, try); err != nil {
			return records.LaunchContext{}, err
		}
	}
	lc, err := cmd.
		WithEnv(EnvTask, try.Task).
		WithEnv(EnvTry, strconv.Itoa(try.Number)).
		WithTokens(m.submission.ContainerTokens()...).
		Build(try.Container.Resource)
	if err != nil || len(m.submission.Files) == 0 {
		return lc, err
	}
	files := maps.Clone(m.submission.Files)
	maps.Copy(files, lc.Files)
	lc.Files = files
	return lc, nil
}

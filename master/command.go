package master

import (
	"maps"
	"strconv"

	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// command builds the launch context with which a try runs cmd.
func (m *Master) command(cmd launch.Command, try Try) (records.LaunchContext, error) {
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

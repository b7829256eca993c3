package nodemanager

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/yarnam/yarnam/internal/convert"
	"github.com/yarnam/yarnam/internal/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest/internal/localize"
)

// A program is what a container runs. It is replaced rather than changed.
type program struct {
	records.LaunchContext
	credentials []byte // the token file
	files       files
}

func newProgram(m *pb.ContainerLaunchContext) (*program, error) {
	context, err := convert.LaunchContextFromPB(m)
	if err != nil {
		return nil, throw(yarnException, "java.io.IOException: %v", err)
	}
	context.Files = nil
	return &program{LaunchContext: context, credentials: m.GetTokens(), files: newFiles(m.GetLocalResources())}, nil
}

// with returns the program with more files, which win over its own.
func (p program) with(more files) *program {
	p.files = maps.Clone(p.files)
	maps.Copy(p.files, more)
	return &p
}

// over returns the program with older files, over which its own win.
func (p program) over(older files) *program {
	own := p.files
	p.files = older
	return p.with(own)
}

// files holds local resources by their names in the working directory.
type files map[string]*file

type file struct {
	resource *pb.LocalResource

	// These two are guarded by the node's lock.
	state pb.LocalizationState
	err   error
}

func newFiles(entries []*pb.StringLocalResourceMap) files {
	all := make(files, len(entries))
	for _, entry := range entries {
		all[entry.GetKey()] = &file{resource: entry.GetValue(), state: pb.LocalizationState_L_PENDING}
	}
	return all
}

func (all files) validate() error {
	for name, f := range all {
		switch r := f.resource; {
		case r.GetResource() == nil:
			return throw(yarnException, "Null resource URL for local resource %s : %v", name, r)
		case r.Type == nil:
			return throw(yarnException, "Null resource type for local resource %s : %v", name, r)
		case r.Visibility == nil:
			return throw(yarnException, "Null resource visibility for local resource %s : %v", name, r)
		}
	}
	return nil
}

func (f *file) settle(err error) {
	f.state, f.err = pb.LocalizationState_L_COMPLETED, err
	if err != nil {
		f.state = pb.LocalizationState_L_FAILED
	}
}

func (c *container) localizationStatuses() *pb.ContainerLocalizationStatuses {
	statuses := &pb.ContainerLocalizationStatuses{ContainerId: c.grant.GetContainerId()}
	for _, name := range slices.Sorted(maps.Keys(c.program.files)) {
		f := c.program.files[name]
		status := &pb.LocalizationStatus{ResourceKey: &name, LocalizationState: new(f.state)}
		if f.err != nil {
			status.Diagnostics = new(f.err.Error())
		}
		statuses.LocalizationStatuses = append(statuses.LocalizationStatuses, status)
	}
	return statuses
}

// fetchAll localizes files, or only checks them if the container has no use for a working
// directory. It stops at the first failure. The node must not be locked.
func (c *container) fetchAll(all files) error {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		c.node.mu.Lock()
		fetching := c.fetching
		c.node.mu.Unlock()

		err := localize.Check(all[name].resource)
		if fetching {
			_, err = c.node.cache.Fetch(all[name].resource)
		}
		c.node.mu.Lock()
		all[name].settle(err)
		c.node.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// addFile localizes a file for a container that runs. The node must not be locked.
func (c *container) addFile(name string, f *file) {
	err := localize.Check(f.resource)
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	if err == nil && c.fetching { // if it starts fetching later, it links all that is settled
		c.node.mu.Unlock()
		err = c.link(name, f, false)
		c.node.mu.Lock()
	}
	if f.settle(err); err != nil {
		c.note(err.Error())
	}
}

// link fetches a file and gives it its name in the working directory.
func (c *container) link(name string, f *file, replace bool) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("the file name %q leads out of the working directory", name)
	}
	target, err := c.node.cache.Fetch(f.resource)
	if err != nil {
		return err
	}
	path := filepath.Join(c.workDir(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if replace {
		_ = os.Remove(path)
	}
	if err := os.Symlink(target, path); !os.IsExist(err) {
		return err
	}
	return nil
}

// appDir is the directory that an application's containers share on the node.
func (c *container) appDir() string {
	return filepath.Join(c.node.dir, "local", c.id.Attempt.Application.String())
}

func (c *container) workDir() string { return filepath.Join(c.appDir(), c.id.String()) }

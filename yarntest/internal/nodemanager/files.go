package nodemanager

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/internal/wire/script"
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

// files holds local resources by their keys in the launch context, which name them in the working directory.
type files map[string]*file

type file struct {
	resource *pb.LocalResource

	// The rest is guarded by the node's lock.
	state     pb.LocalizationState
	err       error
	linkedFor *Launch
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
			_, err = c.localCopy(all[name])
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
		f.linkedFor = c.launch
		c.node.mu.Unlock()
		err = c.linkAdded(name, f)
		c.node.mu.Lock()
	}
	if f.settle(err); err != nil {
		c.note(err.Error())
	}
}

// fetch returns the path of the node's copy of the file that is to have this name.
func (c *container) fetch(name string, f *file) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("the file name %q leads out of the working directory", name)
	}
	return c.localCopy(f)
}

func (c *container) localCopy(f *file) (string, error) {
	return c.node.cache.Fetch(f.resource, c.owner)
}

// linkAdded fetches a file for a container that runs, and links it. Like a NodeManager, it takes the name
// as it is, makes no directory for it, and does not report a link that it could not make.
func (c *container) linkAdded(name string, f *file) error {
	target, err := c.fetch(name, f)
	if err == nil {
		err = os.MkdirAll(c.workDir(), 0o700) // the launch may not have come to that yet
		_ = os.Symlink(target, filepath.Join(c.workDir(), name))
	}
	return err
}

// linkFiles does for a launch what the script does before it runs the command. It leaves out the files that
// the launch has linked before. The node must not be locked.
func (l *Launch) linkFiles(all files) error {
	c := l.container
	var links []localize.Link
	for _, key := range slices.Sorted(maps.Keys(all)) {
		target, err := c.fetch(script.FileName(key), all[key])
		if err != nil {
			return err
		}
		links = append(links, localize.Link{Key: key, Target: target})
	}
	links = localize.OnePerTarget(links)

	l.linking.Lock()
	defer l.linking.Unlock()
	c.node.mu.Lock()
	links = slices.DeleteFunc(links, func(link localize.Link) bool { return all[link.Key].linkedFor == l })
	for _, link := range links {
		all[link.Key].linkedFor = l
	}
	c.node.mu.Unlock()
	return localize.MakeLinks(c.workDir(), links)
}

// exitOfDirError returns the exit code of a launch whose working directory could not be filled.
func exitOfDirError(err error) int {
	if errors.Is(err, localize.ErrScript) {
		return 1
	}
	return exitUnset
}

// appDir is the directory that an application's containers share on the node.
func (c *container) appDir() string {
	return filepath.Join(c.node.dir, "local", c.id.Attempt.Application.String())
}

func (c *container) workDir() string { return filepath.Join(c.appDir(), c.id.String()) }

package launch

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/yarnam/yarnam/internal/wire/script"
	"github.com/yarnam/yarnam/records"
)

// Validate reports a mistake in c that no node would accept. Its errors quote no argument or value.
func (c Command) Validate() error { return c.validate(c.line()) }

func (c Command) validate(line []string) error {
	if err := c.check(line); err != nil {
		return fmt.Errorf("launch: %w", err)
	}
	return nil
}

// Build returns the launch context for a container of the granted size, from which the heap of a
// [JVM] or [CLR] is worked out.
func (c Command) Build(granted records.Resource) (records.LaunchContext, error) {
	line := c.line()
	if err := c.validate(line); err != nil {
		return records.LaunchContext{}, err
	}
	x := c.extras()
	if x.heap.limit != nil {
		mb := x.heap.size(granted.MemoryMB)
		if mb < 1 {
			return records.LaunchContext{}, fmt.Errorf("launch: a grant of %d MB leaves no room for the heap of %s", granted.MemoryMB, c.name)
		}
		c = x.heap.limit(c, mb)
		line = c.line()
	}
	if c.inDocker() {
		c.words = append(Shell(dockerGuard).words, c.words...)
		line = c.line()
	}
	x.relaunch.Codes = slices.Clone(x.relaunch.Codes)
	return records.LaunchContext{
		Commands:    []string{strings.Join(line, "")},
		Env:         maps.Clone(c.env),
		Files:       maps.Clone(x.files),
		ServiceData: maps.Clone(x.data),
		Tokens:      slices.Clone(x.tokens),
		ACLs:        x.acls,
		Relaunch:    x.relaunch,
	}, nil
}

// line returns the quoted command line in pieces, so that checking it does not copy the supervisor.
func (c Command) line() []string {
	words := c.words
	if wrapper := c.extras().wrapper; wrapper != nil {
		words = slices.Concat(wrapper, words)
	}
	line := script.Command(words...)
	if extends := c.extras().extends; len(extends) > 0 {
		var assignments strings.Builder
		for _, name := range slices.Sorted(maps.Keys(extends)) {
			assignments.WriteString(script.Assignment(name, extends[name]))
		}
		line = assignments.String() + line
	}
	if ports := c.extras().ports; len(ports) > 0 {
		line = script.Guarded(line, ports)
	}
	if c.inDocker() {
		return []string{line} // Docker signals the first process alone, so that must be the program
	}
	return script.Supervised(line)
}

func (c Command) check(line []string) error {
	switch {
	case c.extras().err != nil:
		return c.extras().err
	case c.IsZero():
		return errors.New("nothing to run; begin a Command with Exec, Shell, JVM or CLR")
	}
	x := c.extras()
	if err := script.CheckText(line...); err != nil {
		return fmt.Errorf("the command line %w", err)
	}
	return errors.Join(checkEnv(c.env), checkEnv(x.extends), script.CheckSize(c.env, line...), checkFiles(x.files), checkRelaunch(x.relaunch))
}

func checkEnv(env map[string]string) error {
	for name, value := range env {
		if err := script.CheckVariable(name); err != nil {
			return err
		}
		if err := script.CheckText(value); err != nil {
			return fmt.Errorf("the value of %s %w", name, err)
		}
	}
	return nil
}

func checkFiles(files map[string]records.LocalResource) error {
	for name, file := range files {
		if err := script.CheckFileName(name); err != nil {
			return err
		}
		u, err := url.Parse(file.URL)
		if err != nil || u.Scheme == "" {
			return fmt.Errorf("the file %q needs a URL such as hdfs://...; stage it with package dfs", name)
		}
		if err := script.CheckSource(path.Base(u.Path), file.Type != records.File); err != nil {
			return fmt.Errorf("the file %q: %w", name, err)
		}
	}
	return script.CheckNesting(files)
}

func checkRelaunch(policy records.Relaunch) error {
	const longest = math.MaxInt32 * time.Millisecond
	switch {
	case policy.Interval < 0 || policy.Interval > longest || policy.Window < 0:
		return errors.New("the relaunch policy's Interval and Window must not be negative, nor Interval over 24 days")
	case policy.Max < 0 || policy.Max > records.Unlimited:
		return errors.New("the relaunch policy's Max must be from 0 to records.Unlimited")
	case policy.Max == 0 && (len(policy.Codes) > 0 || policy.Interval > 0 || policy.Window > 0):
		return errors.New("the relaunch policy would never apply, as its Max is 0")
	}
	return nil
}

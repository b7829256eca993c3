package launch

import (
	"maps"
	"math"
	"slices"

	"github.com/yarnam/yarnam/internal/wire/script"
)

// CodePortTaken is the exit code of a container that has lost a port of [Command.WithPorts] to another process.
const CodePortTaken = script.PortTaken

// WithPorts names TCP ports on which the program will listen. If another process of the node has one of
// them before the program starts, or once it has failed, the container ends with [CodePortTaken].
// The check takes Linux and grep. Without those the program just runs.
func (c Command) WithPorts(ports ...int) Command {
	for _, port := range ports {
		if port < 1 || port > math.MaxUint16 {
			return c.fail("%d is not a port", port)
		}
	}
	return c.withExtras(func(x *extras) { x.ports = slices.Concat(x.ports, ports) })
}

// WithWrapper has the container run wrapper, with c's program and arguments after its own, as one would run
// nice or strace. The wrapper's files and variables are added where c has none of the name. Its other
// settings are not used.
func (c Command) WithWrapper(wrapper Command) Command {
	if err := wrapper.check(wrapper.line()); err != nil {
		return c.fail("the wrapper: %w", err)
	}
	w, own := wrapper.extras(), c.extras()
	env, extends := merged(wrapper.env, c.env, own.extends), merged(w.extends, own.extends, c.env)
	c.env = env
	return c.withExtras(func(x *extras) {
		x.wrapper, x.files, x.extends = slices.Concat(w.wrapper, wrapper.words, x.wrapper), merged(w.files, x.files, nil), extends
	})
}

// merged returns own, with those of added whose keys are neither there nor in taken.
func merged[V any](added, own, taken map[string]V) map[string]V {
	all := map[string]V{}
	for key, value := range added {
		if _, ok := taken[key]; !ok {
			all[key] = value
		}
	}
	maps.Copy(all, own)
	return all
}

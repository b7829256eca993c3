package launch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/internal/wire/memlimit"
	"github.com/yarnam/yarnam/internal/wire/script"
	"github.com/yarnam/yarnam/records"
)

// LogDir stands for the container's log directory in a template.
const LogDir = script.LogDir

// A Command is an immutable description of a container's process. Each With method returns a
// changed copy, so one Command can be the base of many, on any goroutine. A mistake in building
// it is reported by [Command.Validate] and [Command.Build].
type Command struct {
	name  string            // for String
	words []script.Word     // the program, then its arguments
	env   map[string]string // quoted
	more  *extras           // nil if there are none; never changed
}

// extras are the parts of a Command that most lack, or share with the Command that they came from.
// They are held apart because a master keeps a Command for each task.
type extras struct {
	extends  map[string]string // templates of the variables that the command line assigns
	heap     heap
	files    map[string]records.LocalResource
	data     map[string]records.Secret
	tokens   []records.Token
	acls     records.ACLs
	relaunch records.Relaunch
	wrapper  []script.Word // what comes before the program
	ports    []int
	err      error // the first mistake
}

func (c Command) extras() extras {
	if c.more == nil {
		return extras{}
	}
	return *c.more
}

func (c Command) withExtras(change func(*extras)) Command {
	c.more = new(c.extras())
	change(c.more)
	return c
}

// Exec runs program with literal arguments. A program whose name has no slash is looked for on
// the node's PATH; one added by [Command.WithFile] is "./name".
func Exec(program string, args ...string) Command {
	c := Command{name: program}
	switch {
	case program == "":
		return c.fail("the program's name is empty")
	case program[0] == '-':
		return c.fail("the program %q would be taken for an option; write ./%[1]s", program)
	}
	return c.WithArgs(program).WithArgs(args...)
}

// Shell runs a bash script, which does its own expansion. Arguments added by [Command.WithArgs]
// are its $1, $2 and so on.
func Shell(script string) Command {
	return Exec("/bin/bash", "-c", script, "bash")
}

// WithArgs appends literal arguments.
func (c Command) WithArgs(args ...string) Command { return c.withWords(script.Literal, args) }

// WithExpandedArgs appends one argument for each template. The package overview has the syntax.
func (c Command) WithExpandedArgs(templates ...string) Command {
	return c.withWords(script.Expanded, templates)
}

func (c Command) withWords(quote func(string) script.Word, args []string) Command {
	c.words = slices.Clip(c.words)
	for _, arg := range args {
		c.words = append(c.words, quote(arg))
	}
	return c
}

// WithEnv sets an environment variable to a literal value. Those that the NodeManager or bash
// would overwrite, such as HOME and USER, are refused. A PATH must still lead to ln and mkdir,
// which the NodeManager's script runs.
func (c Command) WithEnv(name, value string) Command {
	if name == memlimit.ArenaVariable {
		return c.WithExpandedEnv(name, strings.ReplaceAll(value, "$", "$$"))
	}
	return c.withQuotedEnv(name, script.Value(value))
}

func (c Command) withQuotedEnv(name, quoted string) Command {
	c.env = with(c.env, name, quoted)
	if _, ok := c.extras().extends[name]; !ok {
		return c
	}
	return c.withExtras(func(x *extras) { x.extends = without(x.extends, name) })
}

// WithExpandedEnv sets an environment variable from a template. The package overview has the
// syntax. The template may name the variable itself, as in "$PWD/bin:$PATH", for the value that the
// node gives to containers. Only the process sees that result, and the command's other templates do not.
func (c Command) WithExpandedEnv(name, template string) Command {
	if script.Mentions(template, name) || name == memlimit.ArenaVariable {
		// In the launch context's environment the first would hide the node's value, and expand to its
		// own text. The default yarn.nodemanager.admin-env would append the second to itself.
		c.env = without(c.env, name)
		return c.withExtras(func(x *extras) { x.extends = with(x.extends, name, template) })
	}
	return c.withQuotedEnv(name, script.ExpandedValue(template))
}

// WithFile has the node place a file under name, a path relative to the working directory, before
// the process starts. An archive becomes a directory of that name. Package dfs stages both.
func (c Command) WithFile(name string, file records.LocalResource) Command {
	return c.withExtras(func(x *extras) { x.files = with(x.files, name, file) })
}

// WithServiceData hands data to one of the node's auxiliary services, such as a shuffle service.
// A node without that service refuses the launch.
func (c Command) WithServiceData(service string, data []byte) Command {
	return c.withExtras(func(x *extras) { x.data = with(x.data, service, slices.Clone(data)) })
}

// WithTokens adds tokens, which the node uses to fetch the files and the process finds at
// $HADOOP_TOKEN_FILE_LOCATION. Package nm leaves out those that belong to the ApplicationMaster alone.
func (c Command) WithTokens(tokens ...records.Token) Command {
	return c.withExtras(func(x *extras) { x.tokens = slices.Concat(x.tokens, tokens) })
}

// WithACLs says who else may read the logs. A node keeps the ACLs of the first container of an
// application that it sees.
func (c Command) WithACLs(acls records.ACLs) Command {
	return c.withExtras(func(x *extras) { x.acls = acls })
}

// WithRelaunch has the NodeManager itself run a failed process again, in the same container and
// directory. It never does so after exit code 137 or 143, and by default waits at least a second.
func (c Command) WithRelaunch(policy records.Relaunch) Command {
	policy.Codes = slices.Clone(policy.Codes)
	return c.withExtras(func(x *extras) { x.relaunch = policy })
}

// IsZero reports whether c has no program, as it was not begun by Exec, Shell, JVM or CLR.
func (c Command) IsZero() bool { return c.name == "" && c.extras().err == nil }

// Format names the program alone, whatever the verb, as the rest may hold secrets.
func (c Command) Format(f fmt.State, _ rune) { _, _ = fmt.Fprintf(f, "launch.Command(%s)", c.name) }

func (c Command) fail(format string, args ...any) Command {
	return c.withExtras(func(x *extras) { x.err = cmp.Or(x.err, fmt.Errorf(format, args...)) })
}

// with returns a copy of m that maps key to value.
func with[V any](m map[string]V, key string, value V) map[string]V {
	next := make(map[string]V, len(m)+1)
	maps.Copy(next, m)
	next[key] = value
	return next
}

// without returns m, or a copy of it, that lacks key.
func without(m map[string]string, key string) map[string]string {
	if _, ok := m[key]; ok {
		m = maps.Clone(m)
		delete(m, key)
	}
	return m
}

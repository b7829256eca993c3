package nodemanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/auth/tokenfile"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest/internal/launchscript"
	"github.com/yarnam/yarnam/yarntest/internal/network"
	"github.com/yarnam/yarnam/yarntest/internal/process"
)

const (
	tokenFileName  = "container_tokens"
	scriptFileName = "launch_container.sh"
	pendingSignals = 8
)

// A Launch is one run of a container's program: what a process is on a real node. A container has
// several if it is relaunched or re-initialized. yarntest.Container documents the exported methods.
type Launch struct {
	ID       records.ContainerID
	Node     records.NodeID
	Resource records.Resource
	Master   bool

	container *container
	program   *program
	user      string
	link      *network.Link
	cancel    context.CancelCauseFunc

	linking sync.Mutex // held while its files are linked

	interpreting sync.Once
	env          map[string]string
	args         []string

	// The rest is guarded by the node's lock.
	signals chan syscall.Signal // nil until the program asks for them
	endCode int                 // set when it is ended from outside
	hasExec bool                // a real process decides the exit code
}

func newLaunch(c *container, cancel context.CancelCauseFunc) *Launch {
	return &Launch{
		ID:        c.id,
		Node:      c.node.ID(),
		Resource:  c.resource(),
		Master:    c.grant.GetContainerType() == pb.ContainerType_APPLICATION_MASTER && c.grant.ContainerType != nil,
		container: c,
		program:   c.program,
		user:      c.grant.GetAppSubmitter(),
		link:      network.NewLink(c.node.dialer.DialContext, c.node.dialer.Listen),
		cancel:    cancel,
	}
}

// end cuts the launch off as a fatal TERM or a KILL would. The node must be locked.
func (l *Launch) end(code int) {
	l.endCode = cmp.Or(l.endCode, code)
	l.link.Cut()
	if code == exitKilled {
		l.cancel(process.ErrKilled)
	}
	l.cancel(nil)
}

// result closes the launch and returns its exit code, given what its function returned. The node
// must be locked.
func (l *Launch) result(returned int) int {
	if l.endCode != 0 && !l.hasExec {
		returned = l.endCode
	}
	l.end(returned)
	return returned
}

// deliver passes a signal on, and reports whether the program handles signals. The node must be
// locked.
func (l *Launch) deliver(signal syscall.Signal) bool {
	select {
	case l.signals <- signal:
	default:
	}
	return l.signals != nil
}

// Signals makes the launch handle signals, and returns their channel.
func (l *Launch) Signals() <-chan syscall.Signal {
	l.container.node.mu.Lock()
	defer l.container.node.mu.Unlock()
	if l.signals == nil {
		l.signals = make(chan syscall.Signal, pendingSignals)
	}
	return l.signals
}

// Interpret returns the program's environment and arguments, which the caller must not change.
func (l *Launch) Interpret() (env map[string]string, args []string) {
	l.interpreting.Do(func() { l.env, l.args = l.script().Interpret() })
	return l.env, l.args
}

func (l *Launch) script() launchscript.Script {
	c, n := l.container, l.container.node
	fixed := []launchscript.Variable{
		{Name: "HADOOP_TOKEN_FILE_LOCATION", Value: filepath.Join(c.workDir(), tokenFileName)},
		{Name: "CONTAINER_ID", Value: l.ID.String()},
		{Name: "NM_HOST", Value: l.Node.Host},
		{Name: "NM_PORT", Value: strconv.Itoa(l.Node.Port)},
		{Name: "NM_HTTP_PORT", Value: strconv.Itoa(n.config.HTTPPort)},
		{Name: "LOCAL_DIRS", Value: c.appDir()},
		{Name: "LOG_DIRS", Value: n.LogDir(l.ID)},
		{Name: "USER", Value: l.user},
		{Name: "LOGNAME", Value: l.user},
		{Name: "HOME", Value: "/home/"},
		{Name: "PWD", Value: c.workDir()},
		{Name: "JVM_PID", Value: "$$"},
	}
	return launchscript.New(n.LogDir(l.ID), n.inherited(), fixed, l.program.Env, l.program.Commands)
}

// inherited returns the variables that containers get from the node's own environment.
func (n *Node) inherited() (variables []launchscript.Variable) {
	whitelist := n.dialer.Config().Strings("yarn.nodemanager.env-whitelist")
	add := func(name, value string) {
		if value != "" && (len(whitelist) == 0 || slices.Contains(whitelist, name)) {
			variables = append(variables, launchscript.Variable{Name: name, Value: value})
		}
	}
	for _, name := range []string{"HADOOP_CONF_DIR", "HADOOP_HOME", "HADOOP_COMMON_HOME", "HADOOP_HDFS_HOME", "HADOOP_YARN_HOME"} {
		add(name, n.dialer.Getenv(name))
	}
	for _, name := range []string{"JAVA_HOME", "PATH", "LANG", "TZ"} {
		add(name, cmp.Or(n.dialer.Getenv(name), os.Getenv(name)))
	}
	return variables
}

// Dialer returns a dialer with the launch's tokens, environment and network link.
func (l *Launch) Dialer() (*rpc.Dialer, error) {
	env, _ := l.Interpret()
	d := l.container.node.dialer
	credentials := rpc.NewCredentials(cmp.Or(env[amenv.User], d.Credentials().User()))
	for _, token := range l.program.Tokens {
		credentials.AddToken(token)
	}
	config, err := l.config(env)
	if err != nil {
		return nil, err
	}
	return rpc.NewDialer(rpc.Options{
		Config:      config,
		Credentials: credentials,
		Logger:      d.Logger(),
		Dial:        l.link.Dial,
		Listen:      l.link.Listen,
		Getenv:      func(name string) string { return env[name] },
	})
}

// config returns the settings that a process would load, without filling the working directory.
// They are the node's own if the submitter has sent none that a simulated node can fetch.
func (l *Launch) config(env map[string]string) (*conf.Config, error) {
	n := l.container.node
	if f := l.program.files[amenv.SiteLink]; f != nil {
		if path, err := l.container.localCopy(f); err == nil {
			env = maps.Clone(env)
			env[amenv.Site] = path
			return conf.Load(func(name string) string { return env[name] })
		}
	}
	return n.dialer.Config(), nil
}

// Dir fills the working directory, makes the log directory, and returns the former.
func (l *Launch) Dir() (string, error) {
	c, n := l.container, l.container.node
	n.mu.Lock()
	c.fetching = true
	wanted := files{}
	for name, f := range c.program.files {
		if f.state == pb.LocalizationState_L_COMPLETED {
			wanted[name] = f
		}
	}
	n.mu.Unlock()

	credentials := l.program.credentials
	if len(credentials) == 0 {
		credentials = tokenfile.Marshal()
	}
	err := errors.Join(os.MkdirAll(n.LogDir(l.ID), 0o700), os.MkdirAll(filepath.Join(c.workDir(), "tmp"), 0o700),
		os.WriteFile(filepath.Join(c.workDir(), tokenFileName), credentials, 0o600))
	return c.workDir(), errors.Join(err, l.linkFiles(wanted))
}

// Exec runs the program as a process, and returns its exit code.
func (l *Launch) Exec(ctx context.Context) int {
	dir, err := l.Dir()
	if err != nil {
		return l.fail(exitOfDirError(err), err)
	}
	script := l.script()
	command := process.Command{
		Script: filepath.Join(dir, scriptFileName), Dir: dir, Env: script.Environ(), Signals: l.Signals(), Watch: l.watchMemory,
	}
	if err := os.WriteFile(command.Script, []byte(script.Text()), 0o600); err != nil {
		return l.fail(exitNotLaunched, err)
	}
	if ctx.Err() != nil {
		return exitTerminated
	}
	code, err := command.Run(ctx)
	if errno, refused := errors.AsType[syscall.Errno](err); refused {
		// Hadoop's default executor reports the code of a process that it never had.
		return l.fail(0, errors.New(launchException(l.ID, 0)+
			fmt.Sprintf("Exception message: Cannot run program \"bash\" (in directory %q): error=%d, %v\n", dir, int(errno), errno)))
	} else if err != nil {
		return l.fail(exitNoShell, err)
	}
	l.container.node.mu.Lock()
	defer l.container.node.mu.Unlock()
	l.hasExec = true
	return code
}

func (l *Launch) fail(code int, err error) int {
	l.container.node.mu.Lock()
	defer l.container.node.mu.Unlock()
	l.container.note(err.Error() + "\n")
	return code
}

package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/rpc"
)

const (
	// EnvPool holds the name of the pool in a worker's environment, and is set nowhere else.
	EnvPool  = "YARNAM_POOL"
	envSlots = "YARNAM_POOL_SLOTS"
)

// A Worker is what a program does as a worker of its pools. It is the value for app.Spec.Pool. The
// zero value runs only the commands of [Exec].
type Worker struct {
	// Funcs are the functions that items may call.
	Funcs Funcs
	// Setup, if set, runs once in each worker before its first item, to load a model or open a
	// client. Its context lasts as long as the worker. An error ends the worker: see [ErrNoWorkers].
	Setup func(context.Context) error
}

// Funcs is a list of what [Func] returns, with any types of argument and result.
type Funcs []anyFunction

// An anyFunction is a [Function] of whatever types.
type anyFunction interface{ handler() (string, runner) }

// A Try tells a function which item it runs for, and where.
type Try struct {
	// Name is that of the item or of its map, Index its position in that map, and Number counts
	// its tries from 1. All are zero in [Worker.Setup].
	Name          string
	Index, Number int
	// Pool and Worker are the names of the pool, and of the worker's task.
	Pool, Worker string
	// Dir is the worker's working directory, in which it has its files.
	Dir string
	// Dialer holds the worker's environment, the site's settings and the credentials, as for dfs.New.
	Dialer *rpc.Dialer
}

type tryKey struct{}

// TryOf returns what the context of an item, or of [Worker.Setup], tells. For any other it is zero.
func TryOf(ctx context.Context) Try {
	if t, ok := ctx.Value(tryKey{}).(*Try); ok {
		return *t
	}
	return Try{}
}

// Run takes items until the pool gives the worker back, and then returns nil. It outlasts any
// restart of the master. Package app calls it where [EnvPool] is set; a program without that
// package does so itself, and exits when it returns. It should end ctx at SIGTERM.
//
// A nil d is found in the environment, and an empty dir is the process's working directory.
func (w Worker) Run(ctx context.Context, d *rpc.Dialer, dir string) (err error) {
	if d == nil {
		if d, err = rpc.NewDialer(rpc.Options{}); err != nil {
			return err
		}
	}
	here := Try{Pool: d.Getenv(EnvPool), Worker: d.Getenv(master.EnvTask), Dir: cmp.Or(dir, "."), Dialer: d}
	slots, err := strconv.Atoi(d.Getenv(envSlots))
	if here.Pool == "" || err != nil || slots < 1 {
		return errors.New("pool: this process was not started by a pool")
	}
	runners, err := w.runners()
	if err != nil {
		return err
	}
	client, err := call.Current(d)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := runSession(context.WithValue(ctx, tryKey{}, &here), client, slots, runners, w.Setup); err != nil {
		return fmt.Errorf("pool %s: %w", here.Pool, err)
	}
	return nil
}

func (w Worker) runners() (map[string]runner, error) {
	runners := map[string]runner{execName: runCommand}
	for _, f := range w.Funcs {
		switch name, run := f.handler(); {
		case name == execName: // listing it does no harm
		case name == "" || strings.HasPrefix(name, "pool/"):
			return nil, fmt.Errorf("pool: a function of Worker.Funcs is named %q, which is empty or begins with pool/", name)
		case runners[name] != nil:
			return nil, fmt.Errorf("pool: two functions of Worker.Funcs are named %q", name)
		default:
			runners[name] = run
		}
	}
	return runners, nil
}

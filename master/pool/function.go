package pool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/yarnam/yarnam/master/pool/internal/core"
)

// A Function is what items call. It is an immutable value, which [Func] or [Exec] makes.
type Function[In, Out any] struct {
	name      string
	opts      Options
	hosts     func(In) []string
	encodeArg func(In) ([]byte, error)
	decodeOut func([]byte) (Out, error)
	noValue   Out // of an item that has ended without one
	run       runner
}

// A runner runs one try in a worker. It may return a value with an error.
type runner func(ctx context.Context, arg []byte) ([]byte, error)

// Func returns a function for workers to run, once it is listed in [Worker.Funcs]. The name ties
// the master's items to the workers' code, and must not begin with "pool/".
//
// An argument or a result of type string or []byte travels as it is. All others travel as
// encoding/json writes them, which replaces invalid UTF-8 and drops unexported fields.
//
// run is called on as many goroutines as a worker has slots, and should return once ctx ends.
// [TryOf] tells it where it runs. A panic fails the try, and not the worker.
func Func[In, Out any](name string, run func(context.Context, In) (Out, error)) Function[In, Out] {
	in, out := codecOf[In](), codecOf[Out]()
	return Function[In, Out]{name: name, encodeArg: in.encode, decodeOut: out.decode, run: func(ctx context.Context, data []byte) ([]byte, error) {
		arg, err := in.decode(data)
		if err != nil {
			return nil, fmt.Errorf("decode the argument: %w", err)
		}
		value, err := run(ctx, arg)
		if err != nil {
			return nil, err
		}
		switch data, err = out.encode(value); {
		case err != nil:
			return nil, fmt.Errorf("encode the result: %w", err)
		case len(data) > MaxSize:
			return nil, sizeError("result")
		}
		return data, nil
	}}
}

// With returns f with other options, in place of those that it has.
func (f Function[In, Out]) With(opts Options) Function[In, Out] {
	f.opts = opts
	return f
}

// Near returns f with items that prefer some hosts, such as those of an HDFS block. A worker takes
// such items first, but for one turn in 33, and workers elsewhere leave them for [Spec.LocalityWait]. A host
// may have a NodeManager's port, for a cluster whose node names do. hosts runs in the master.
func (f Function[In, Out]) Near(hosts func(In) []string) Function[In, Out] {
	f.hosts = hosts
	return f
}

func (f Function[In, Out]) handler() (string, runner) { return f.name, f.run }

// An argument is that of one item, ready to submit.
type argument struct {
	data   []byte
	digest uint64
	hosts  []string
	err    error // why it cannot be sent
}

func (f Function[In, Out]) prepare(in In) (arg argument) {
	data, err := f.encodeArg(in)
	switch arg.digest = core.Digest(f.name, data); {
	case err != nil:
		arg.err = fmt.Errorf("encode the argument: %w", err)
	case len(data) > MaxSize:
		arg.err = sizeError("argument")
	default:
		arg.data = data
	}
	if f.hosts != nil {
		for _, host := range f.hosts(in) {
			arg.hosts = append(arg.hosts, strings.ToLower(host))
		}
	}
	return arg
}

// interpret turns a logged result into a value and an [*ItemError]. Any other error is a mistake of the program's.
func (f Function[In, Out]) interpret(name string, digest uint64, r core.Result) (value Out, err error) {
	if r.Digest != 0 && r.Digest != digest {
		return value, fmt.Errorf("pool: item %s[%d]: %w: give each map its own Options.Name, and the same arguments in the same order in every attempt",
			name, r.Index, ErrChanged)
	}
	if value = f.noValue; r.Outcome == core.Succeeded || len(r.Value) > 0 {
		if value, err = f.decodeOut(r.Value); err != nil {
			return value, fmt.Errorf("pool: item %s[%d]: decode the result: %w", name, r.Index, err)
		}
	}
	if r.Outcome != core.Succeeded {
		return value, &ItemError{Name: name, Index: r.Index, Tries: r.Try, Text: r.Error, outcome: r.Outcome}
	}
	return value, nil
}

// A codec turns values into bytes and back. Neither shares memory with the other.
type codec[T any] struct {
	encode func(T) ([]byte, error)
	decode func([]byte) (T, error)
}

func codecOf[T any]() codec[T] {
	clone := func(data []byte) ([]byte, error) { return bytes.Clone(data), nil }
	if c, ok := any(codec[[]byte]{clone, clone}).(codec[T]); ok {
		return c
	}
	if c, ok := any(codec[string]{
		func(s string) ([]byte, error) { return []byte(s), nil },
		func(data []byte) (string, error) { return string(data), nil },
	}).(codec[T]); ok {
		return c
	}
	return codec[T]{
		func(value T) ([]byte, error) { return json.Marshal(value) },
		func(data []byte) (value T, err error) {
			err = json.Unmarshal(data, &value)
			return value, err
		},
	}
}

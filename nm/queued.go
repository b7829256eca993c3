package nm

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

// A queuedStart is a copy of the arguments of a start, from which the request is built when it is
// sent. The starts of a burst differ in little, so each shares what it can with an earlier one.
type queuedStart struct {
	token *pb.Token
	rest  *pb.ContainerLaunchContext // all but the commands and the environment; never changed
	texts *texts
	edits []edit // turn texts into this start's
	size  int    // about that of the request, in bytes
}

// texts holds the commands and the environment of a launch context. It is never changed.
type texts struct {
	names  []string              // of the variables, sorted
	values []string              // of the variables, followed by the commands
	env    []*pb.StringStringMap // the variables' wire form
}

// An edit replaces all of one value but its first head and last tail bytes.
type edit struct {
	index, head, tail int
	middle            string
}

// launchCache holds the parts of recent launch contexts, for later starts to share.
type launchCache struct {
	texts recent[*texts]
	rests recent[convertedRest]
}

// A convertedRest is a launch context without commands and environment, and its wire form.
type convertedRest struct {
	from records.LaunchContext
	to   *pb.ContainerLaunchContext
	size int
}

// queue checks and copies the arguments of a start.
func (c *launchCache) queue(token records.Token, what records.LaunchContext) (*queuedStart, error) {
	rest, err := c.restOf(what)
	if err != nil {
		return nil, err
	}
	q := &queuedStart{token: convert.TokenToPB(token), rest: rest.to, texts: c.textsLike(what)}
	q.size = rest.size + len(token.Identifier) + len(token.Password) + len(token.Kind) + len(token.Service)
	edits := make([]edit, 0, 8) // on the stack; only an exact copy is kept
	for i, shared := range q.texts.values {
		var own string
		if variables := len(q.texts.names); i < variables {
			own = what.Env[q.texts.names[i]]
			q.size += len(q.texts.names[i])
		} else {
			own = what.Commands[i-variables]
		}
		if q.size += len(own); own != shared {
			edits = append(edits, editOf(i, shared, own))
		}
	}
	q.edits = append([]edit(nil), edits...)
	return q, nil
}

func (c *launchCache) restOf(what records.LaunchContext) (convertedRest, error) {
	if rest, ok := c.rests.find(func(r convertedRest) bool { return sameRest(r.from, what) }); ok {
		return rest, nil
	}
	from := cloneRest(what)
	to, err := launchContext(from)
	if err != nil {
		return convertedRest{}, err
	}
	return c.rests.add(convertedRest{from, to, proto.Size(to)}), nil
}

// textsLike returns texts with the same variable names as what, and as many commands.
func (c *launchCache) textsLike(what records.LaunchContext) *texts {
	lacks := func(name string) bool { _, ok := what.Env[name]; return !ok }
	t, ok := c.texts.find(func(t *texts) bool {
		return len(t.names) == len(what.Env) && len(t.values) == len(what.Env)+len(what.Commands) && !slices.ContainsFunc(t.names, lacks)
	})
	if ok {
		return t
	}
	names := slices.Sorted(maps.Keys(what.Env))
	t = &texts{names: names, values: append(convert.All(names, func(name string) string { return what.Env[name] }), what.Commands...)}
	for i := range names {
		t.env = append(t.env, &pb.StringStringMap{Key: &t.names[i], Value: &t.values[i]})
	}
	return c.texts.add(t)
}

func editOf(index int, old, own string) edit {
	e, shorter := edit{index: index}, min(len(old), len(own))
	for e.head < shorter && old[e.head] == own[e.head] {
		e.head++
	}
	for e.head+e.tail < shorter && old[len(old)-1-e.tail] == own[len(own)-1-e.tail] {
		e.tail++
	}
	e.middle = strings.Clone(own[e.head : len(own)-e.tail]) // a substring would keep all of own
	return e
}

// request builds the start's entry in a call of startContainers.
func (q *queuedStart) request() *pb.StartContainerRequest {
	t := q.texts
	env, commands := slices.Clone(t.env), slices.Clone(t.values[len(t.names):])
	for _, e := range q.edits {
		old := t.values[e.index]
		if own := old[:e.head] + e.middle + old[len(old)-e.tail:]; e.index < len(env) {
			env[e.index] = &pb.StringStringMap{Key: &t.names[e.index], Value: new(own)}
		} else {
			commands[e.index-len(env)] = own
		}
	}
	return &pb.StartContainerRequest{
		ContainerToken: q.token,
		ContainerLaunchContext: &pb.ContainerLaunchContext{
			Command:               commands,
			Environment:           env,
			LocalResources:        q.rest.GetLocalResources(),
			Tokens:                q.rest.GetTokens(),
			ServiceData:           q.rest.GetServiceData(),
			Application_ACLs:      q.rest.GetApplication_ACLs(),
			ContainerRetryContext: q.rest.GetContainerRetryContext(),
		},
	}
}

// cloneRest returns a deep copy of what, without the commands and the environment.
func cloneRest(what records.LaunchContext) records.LaunchContext {
	what.Commands, what.Env = nil, nil
	what.Files, what.ServiceData = maps.Clone(what.Files), maps.Clone(what.ServiceData)
	for service, data := range what.ServiceData {
		what.ServiceData[service] = slices.Clone(data)
	}
	what.Tokens, what.Relaunch.Codes = convert.All(what.Tokens, cloneToken), slices.Clone(what.Relaunch.Codes)
	return what
}

// sameRest reports whether a and b differ at most in their commands and environments.
func sameRest(a, b records.LaunchContext) bool {
	x, y := a.Relaunch, b.Relaunch
	return a.ACLs == b.ACLs && maps.Equal(a.Files, b.Files) && slices.EqualFunc(a.Tokens, b.Tokens, sameToken) &&
		maps.EqualFunc(a.ServiceData, b.ServiceData, slices.Equal) &&
		x.Max == y.Max && x.Interval == y.Interval && x.Window == y.Window && slices.Equal(x.Codes, y.Codes)
}

func cloneToken(t records.Token) records.Token {
	t.Identifier, t.Password = slices.Clone(t.Identifier), slices.Clone(t.Password)
	return t
}

func sameToken(a, b records.Token) bool {
	return a.Kind == b.Kind && a.Service == b.Service && bytes.Equal(a.Identifier, b.Identifier) && bytes.Equal(a.Password, b.Password)
}

// recent holds the last few values that were added to it. It is safe for concurrent use.
type recent[T any] struct {
	mu     sync.Mutex
	values []T // the oldest first
}

// maxRecent is how many kinds of container can be started in turn and still share their parts.
const maxRecent = 16

func (r *recent[T]) find(match func(T) bool) (found T, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.values, match); i >= 0 {
		return r.values[i], true
	}
	return found, false
}

func (r *recent[T]) add(value T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values = append(r.values, value); len(r.values) > maxRecent {
		r.values = slices.Delete(r.values, 0, 1)
	}
	return value
}

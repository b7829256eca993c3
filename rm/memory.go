package rm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/yarnam/yarnam/internal/wire/memlimit"
	"github.com/yarnam/yarnam/rpc"
)

// The address space that a small Go program needs. The runtime reserves 1.2 GB, and in some runs 64 MB
// more, as its heap begins at a random place. With cgo, the C library adds its arenas and a stack of 8 MB
// for each thread.
const (
	goVirtualMB  = 1330
	cgoVirtualMB = 1700
)

// fitMemory returns spec with what its program needs to pass the nodes' check of virtual memory,
// or an error if it asks for a container that is too small for that.
func (c *Client) fitMemory(ctx context.Context, spec Spec) (Spec, error) {
	p, err := inspectProgram(spec.Program)
	if err != nil {
		return spec, err
	}
	return c.fitProgram(ctx, spec, p)
}

// fitProgram is fitMemory for a program that has been inspected.
func (c *Client) fitProgram(ctx context.Context, spec Spec, p program) (Spec, error) {
	checks, err := memlimit.FromSite(c.dialer.Config())
	if err != nil || !checks.Virtual {
		return spec, err
	}
	kind, needMB := "a Go program", float64(goVirtualMB)
	if p.cgo {
		kind, needMB, spec.Env = "a Go program that is built with cgo", cgoVirtualMB, withFewThreads(spec)
	}
	grantedMB, err := c.grantFor(spec.resource().MemoryMB)
	if err != nil || grantedMB*checks.Ratio >= needMB {
		return spec, err
	}
	if checks.OldNodesOnly {
		if old, err := c.isOldCluster(ctx); err != nil || !old {
			return spec, err
		}
	}
	leastMB := roundSize(needMB / checks.Ratio)
	risk := fmt.Sprintf("the nodes allow a container %v times its size in virtual memory (%s), and would kill %s in one of %v MB; "+
		"give the AM at least %d MB", checks.Ratio, memlimit.RatioKey, kind, grantedMB, leastMB)
	switch {
	case spec.Resource.MemoryMB == 0:
		spec.Resource.MemoryMB = leastMB
	case p.isGo:
		return spec, errors.New(risk)
	default:
		c.dialer.Logger().Warn(risk+" if it starts one", zap.String("program", spec.Program))
	}
	return spec, nil
}

// withFewThreads returns spec's Env, with bounds on the address space that the threads of a cgo
// program take. That would otherwise grow with the node's processors, by 72 MB for each.
func withFewThreads(spec Spec) map[string]string {
	const leastProcessors = 8
	env := map[string]string{"GOMAXPROCS": strconv.Itoa(max(spec.resource().VCores, leastProcessors))}
	if _, own := spec.Env[memlimit.ArenaVariable]; !own {
		// A node makes "2:2" of the first, which a new C library may refuse. An old one lacks the second.
		env[memlimit.ArenaVariable], env["GLIBC_TUNABLES"] = memlimit.Arenas, "glibc.malloc.arena_max="+memlimit.Arenas
	}
	maps.Copy(env, spec.Env)
	return env
}

// grantFor returns the memory that the site's scheduler grants when it is asked for memoryMB.
func (c *Client) grantFor(memoryMB int64) (float64, error) {
	site := c.dialer.Config()
	minimum, err := site.Int("yarn.scheduler.minimum-allocation-mb", defaultMemoryMB)
	step := minimum
	if err == nil && strings.HasSuffix(site.Get("yarn.resourcemanager.scheduler.class"), ".FairScheduler") {
		step, err = site.Int("yarn.scheduler.increment-allocation-mb", defaultMemoryMB)
	}
	return roundUp(float64(max(memoryMB, minimum)), float64(max(step, 1))), err
}

// isOldCluster reports whether the cluster is older than Hadoop 3.2. No call gives the
// release, but that one added node attributes.
func (c *Client) isOldCluster(ctx context.Context) (bool, error) {
	err := c.call(ctx, "getClusterNodeAttributes", &emptypb.Empty{}, &emptypb.Empty{})
	if _, answered := errors.AsType[*rpc.RemoteError](err); answered && !errors.Is(err, rpc.ErrUnavailable) {
		return errors.Is(err, rpc.ErrNoSuchMethod), nil
	}
	return false, err
}

// roundSize returns the container size to recommend for at least so many MB.
func roundSize(mb float64) int64 { return int64(roundUp(min(mb, math.MaxInt32), 128)) }

func roundUp(n, step float64) float64 { return math.Ceil(n/step) * step }

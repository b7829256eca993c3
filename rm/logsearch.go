package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm/internal/nmweb"
	"github.com/yarnam/yarnam/rpc"
)

// maxProbes is how many nodes are asked at a time.
const maxProbes = 16

// seek finds the web service of a container's node.
func (a *Application) seek(ctx context.Context, c records.Container) (records.Container, error) {
	id := c.ID
	if live, held, err := a.lookUp(ctx, id); held || err != nil {
		return live, err
	}
	nodes, err := a.client.Nodes(ctx, records.NodeRunning, records.NodeUnhealthy, records.NodeDraining)
	if err != nil {
		return c, err
	}
	if c.Node.Host != "" {
		return a.client.probe(ctx, id, slices.DeleteFunc(nodes, func(n records.NodeReport) bool { return n.ID != c.Node }))
	}
	if host := a.registeredHost(ctx, id); host != "" {
		likely := slices.DeleteFunc(slices.Clone(nodes), func(n records.NodeReport) bool { return n.ID.Host != host })
		if found, err := a.client.probe(ctx, id, likely); err == nil {
			return found, nil
		}
	}
	return a.client.probe(ctx, id, nodes)
}

// registeredHost returns the host that the AM in a container gave, if there was one.
func (a *Application) registeredHost(ctx context.Context, id records.ContainerID) string {
	attempts, _ := a.attempts(ctx) // it is only a short cut
	for _, attempt := range attempts {
		if convert.ContainerIDFromPB(attempt.GetAmContainerId()) == id {
			return known(attempt.GetHost())
		}
	}
	return ""
}

// probe asks nodes for a container's logs until one has some. If none has, it
// returns the first failure, as that node may be the one.
func (c *Client) probe(ctx context.Context, id records.ContainerID, nodes []records.NodeReport) (records.Container, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(maxProbes)
	var first sync.Once
	found := records.Container{ID: id}
	for _, node := range nodes {
		group.Go(func() error {
			candidate := records.Container{ID: id, Node: node.ID, HTTPAddress: node.HTTPAddress}
			files, err := c.web().Files(ctx, candidate)
			if len(files) > 0 {
				first.Do(func() { found = candidate })
				cancel()
			}
			if err != nil && !errors.Is(err, nmweb.ErrAbsent) {
				return fmt.Errorf("%s: %w", node.HTTPAddress, err)
			}
			return nil
		})
	}
	if err := group.Wait(); found.HTTPAddress == "" {
		if errors.Is(err, rpc.ErrUnavailable) { // one node that is down must not hide where the logs went
			err = errors.Join(err, nmweb.ErrAbsent)
		}
		return found, cmp.Or(err, nmweb.ErrAbsent)
	}
	return found, nil
}

package rm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
)

// A Filter chooses applications for [Client.Applications]. One must match every
// field that is set, and of a list any one value. The zero value chooses all.
type Filter struct {
	// Users are short names, as in [Report.User]. [rpc.Credentials.User] gives the caller's.
	Users  []string
	States []State
	// Queues are names such as "nightly", or paths such as "root.batch.nightly".
	// A parent queue stands for all below it.
	Queues []string
	// Types and Tags are compared without regard to case.
	Types, Tags []string
	// Name is the whole name.
	Name string
}

// Applications returns the reports of the applications that match a filter, in
// the order of their submission. The ResourceManager remembers those that have
// not ended, and the last yarn.resourcemanager.max-completed-applications that
// have. Those that the caller may not view have few details, or are left out.
func (c *Client) Applications(ctx context.Context, f Filter) ([]Report, error) {
	reports, err := c.applications(ctx, f)
	if err != nil {
		return nil, fmt.Errorf("rm: list applications: %w", err)
	}
	slices.SortFunc(reports, func(a, b Report) int {
		return cmp.Or(cmp.Compare(a.ID.ClusterTimestamp, b.ID.ClusterTimestamp), cmp.Compare(a.ID.ID, b.ID.ID))
	})
	return reports, nil
}

func (c *Client) applications(ctx context.Context, f Filter) ([]Report, error) {
	request := &pb.GetApplicationsRequest{Users: f.Users, ApplicationTypes: f.Types, Name: unlessEmpty(f.Name)}
	for _, state := range f.States {
		wire := statesToPB(state)
		if len(wire) == 0 {
			return nil, fmt.Errorf("YARN has no state %v", state)
		}
		request.ApplicationStates = append(request.ApplicationStates, wire...)
	}
	var response pb.GetApplicationsResponse
	if err := c.call(ctx, "getApplications", request, &response); err != nil {
		return nil, err
	}
	reports := convert.All(response.GetApplications(), reportFromPB)
	if f.Name != "" { // Hadoop 2 ignores it
		reports = slices.DeleteFunc(reports, func(r Report) bool { return r.Name != f.Name })
	}
	if wanted := lowerCase(f.Tags); len(wanted) > 0 { // the ResourceManager minds their case, which is each client's choice
		reports = slices.DeleteFunc(reports, func(r Report) bool {
			return !slices.ContainsFunc(lowerCase(r.Tags), func(tag string) bool { return slices.Contains(wanted, tag) })
		})
	}
	if len(f.Queues) == 0 {
		return reports, nil
	}
	return c.inQueues(ctx, reports, f.Queues)
}

func lowerCase(words []string) []string { return convert.All(words, strings.ToLower) }

func statesToPB(s State) (wire []pb.YarnApplicationState) {
	for each := pb.YarnApplicationState_NEW; each <= pb.YarnApplicationState_KILLED; each++ {
		if stateFromPB(each) == s {
			wire = append(wire, each)
		}
	}
	return wire
}

// inQueues keeps the reports of some queues. The ResourceManager's own filter would lose applications
// that have ended: those below a parent queue, and in Hadoop 2 all.
func (c *Client) inQueues(ctx context.Context, reports []Report, wanted []string) ([]Report, error) {
	paths := map[string]string{} // before Hadoop 3.4, the capacity scheduler reports only a queue's name
	if slices.ContainsFunc(reports, func(r Report) bool { return !strings.Contains(r.Queue, ".") }) {
		queues, err := c.Queues(ctx)
		if err != nil {
			return nil, err
		}
		for _, q := range queues {
			paths[q.Path[strings.LastIndex(q.Path, ".")+1:]] = q.Path
		}
	}
	return slices.DeleteFunc(reports, func(r Report) bool {
		path := "." + cmp.Or(paths[r.Queue], r.Queue) + "."
		return !slices.ContainsFunc(wanted, func(queue string) bool { return strings.Contains(path, "."+queue+".") })
	}), nil
}

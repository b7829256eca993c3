package scenario_test

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

func (Shared) ApplicationsAreListed(t *testing.T, env *scenario.Env) {
	ctx, client, unique := scenario.Context(t), rmClient(t, env.Dialer(t)), rand.Text()[:8]
	kind, red, blue := "Type"+unique, "Red"+unique, "Blue"+unique
	letters := map[records.ApplicationID]string{}
	submit := func(letter string, spec rm.Spec) *rm.Application {
		spec.Unmanaged, spec.NoChangeLog, spec.Name = true, true, letter+unique
		app := env.SubmitSpec(t, spec)
		letters[app.ID()] = letter
		return app
	}
	submit("a", rm.Spec{Type: kind, Tags: []string{red}})
	submit("b", rm.Spec{Tags: []string{red, blue}})
	scenario.Must(t, submit("c", rm.Spec{Type: kind, Tags: []string{blue}}).Kill(ctx))

	for _, tc := range []struct {
		filter rm.Filter
		want   string
	}{
		{rm.Filter{}, "abc"},
		{rm.Filter{Users: []string{"nobody", hadoop.Submitter}}, "abc"},
		{rm.Filter{Users: []string{"nobody"}}, ""},
		{rm.Filter{States: []rm.State{rm.Submitted, rm.Accepted, rm.Running}}, "ab"},
		{rm.Filter{States: []rm.State{rm.Killed}}, "c"},
		{rm.Filter{Queues: []string{"default"}}, "abc"},
		{rm.Filter{Queues: []string{"absent", "root.default"}}, "abc"},
		{rm.Filter{Queues: []string{"root"}}, "abc"},
		{rm.Filter{Queues: []string{"def"}}, ""},
		{rm.Filter{Types: []string{strings.ToUpper(kind)}}, "ac"},
		{rm.Filter{Tags: []string{blue}}, "bc"},
		{rm.Filter{Tags: []string{blue, strings.ToLower(red)}}, "abc"},
		{rm.Filter{Name: "b" + unique}, "b"},
		{rm.Filter{Name: "b"}, ""},
		{rm.Filter{Types: []string{kind}, Tags: []string{blue}}, "c"},
	} {
		reports, err := client.Applications(ctx, tc.filter)
		if got := strings.Join(convert.All(reports, func(r rm.Report) string { return letters[r.ID] }), ""); got != tc.want || err != nil {
			t.Errorf("%+v chooses %q, %v; want %q", tc.filter, got, err, tc.want)
		}
	}
	if _, err := client.Applications(ctx, rm.Filter{States: []rm.State{17}}); err == nil || !strings.Contains(err.Error(), "no state State(17)") {
		t.Errorf("an unknown state: %v", err)
	}

	// The ResourceManager's own rules, which Applications hides.
	for _, tc := range []struct {
		request *pb.GetApplicationsRequest
		want    string
	}{
		{&pb.GetApplicationsRequest{ApplicationTags: []string{red}}, ""},
		{&pb.GetApplicationsRequest{Queues: []string{"absent"}}, ""},
		{&pb.GetApplicationsRequest{Queues: []string{"root"}, ApplicationStates: []pb.YarnApplicationState{pb.YarnApplicationState_ACCEPTED}}, "ab"},
	} {
		scenario.Eventually(t, "the listing for "+tc.request.String(), func() bool {
			var reply pb.GetApplicationsResponse
			scenario.Must(t, env.Call(t, conf.ClientPort, "getApplications", tc.request, &reply))
			got := convert.All(reply.GetApplications(), func(r *pb.ApplicationReport) string {
				return letters[convert.ApplicationIDFromPB(r.GetApplicationId())]
			})
			slices.Sort(got)
			return strings.Join(got, "") == tc.want
		})
	}
}

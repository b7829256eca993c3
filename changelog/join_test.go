package changelog

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/yarnam/yarnam/records"
)

func TestJoin(t *testing.T) {
	var (
		c         = container(1, "task")
		live      = []Container{c}
		listed    = []records.Container{{ID: c.ID}}
		twice     = []records.Container{{ID: c.ID}, {ID: c.ID}}
		exit      = records.NewExit(3, "")
		completed = []records.ContainerStatus{{ID: c.ID, State: records.ContainerComplete, Exit: exit}}
		ended     = []ContainerRemoved{{ID: c.ID, Exit: exit}}
	)
	for name, test := range map[string]struct {
		live []Container
		view View
		want Plan
	}{
		"live and listed":             {live, View{Survivors: twice}, Plan{Adopt: live}},
		"live and completed":          {live, View{Completed: completed}, Plan{Ended: ended}},
		"live, listed and completed":  {live, View{Survivors: listed, Completed: completed}, Plan{Ended: ended}},
		"live only":                   {live, View{}, Plan{Unknown: live}},
		"live, list lost":             {live, View{SurvivorsUnknown: true}, Plan{Adopt: live}},
		"live, list lost, completed":  {live, View{SurvivorsUnknown: true, Completed: completed}, Plan{Ended: ended}},
		"listed only":                 {nil, View{Survivors: twice}, Plan{Release: listed}},
		"completed only":              {nil, View{Completed: completed}, Plan{}},
		"listed, completed, not live": {nil, View{Survivors: listed, Completed: completed}, Plan{}},
	} {
		if d := cmp.Diff(test.want, Join(test.live, test.view)); d != "" {
			t.Errorf("%s (-want +got):\n%s", name, d)
		}
	}
}

package changelog

import "github.com/yarnam/yarnam/records"

// A View is what the ResourceManager has told a new attempt about the containers of earlier ones.
type View struct {
	// Survivors are the containers that it lists as running.
	Survivors []records.Container
	// SurvivorsUnknown says that the list was lost with the reply to the registration.
	SurvivorsUnknown bool
	// Completed are the containers that it has reported complete.
	Completed []records.ContainerStatus
}

// A Plan sorts the containers that the log or the ResourceManager knows by what to do with them.
type Plan struct {
	// Adopt are live in the log and running.
	Adopt []Container
	// Ended are live in the log but have completed. Commit these records. A container that YARN took
	// away at the end of an attempt has the reason [records.ExitUnknown]: it may or may not have run.
	Ended []ContainerRemoved
	// Unknown are live in the log, and the ResourceManager has said nothing of them. It may yet, so
	// count them as running. amrm.Client.Expect bounds the wait, and then ends them with an unknown outcome.
	Unknown []Container
	// Release are running but not live in the log. Stop and release them.
	Release []records.Container
}

// Join compares the log's live containers with the ResourceManager's view. A completion outranks a
// listing, and one of a container that is not live is ignored. If the survivors are unknown, every live
// container that has not completed is taken to run. Join is pure, and keeps the order of its inputs.
func Join(live []Container, view View) Plan {
	exits := make(map[records.ContainerID]records.Exit, len(view.Completed))
	for _, status := range view.Completed {
		exits[status.ID] = status.Exit
	}
	unclaimed := make(map[records.ContainerID]bool, len(view.Survivors))
	for _, c := range view.Survivors {
		_, ended := exits[c.ID]
		unclaimed[c.ID] = !ended
	}

	var plan Plan
	for _, c := range live {
		switch exit, ended := exits[c.ID]; {
		case ended:
			plan.Ended = append(plan.Ended, ContainerRemoved{ID: c.ID, Exit: exit})
		case unclaimed[c.ID] || view.SurvivorsUnknown:
			if plan.Adopt == nil {
				plan.Adopt = make([]Container, 0, len(live)) // usually all are
			}
			plan.Adopt = append(plan.Adopt, c)
		default:
			plan.Unknown = append(plan.Unknown, c)
		}
		delete(unclaimed, c.ID)
	}
	for _, c := range view.Survivors {
		if unclaimed[c.ID] {
			plan.Release = append(plan.Release, c)
			delete(unclaimed, c.ID)
		}
	}
	return plan
}

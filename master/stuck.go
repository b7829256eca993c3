package master

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/records"
)

const (
	defaultLaunchLimit = 30 * time.Minute
	// stuckChecks is how many checks, half a limit apart, span the limit.
	stuckChecks = 3
)

// A launchWatch is what a try's node has said of its launch.
type launchWatch struct {
	asking, launched bool
	checks           uint8 // that found it unlaunched
}

// watchLaunches gives up the tries that their nodes never launch. A NodeManager
// that restarts just after it has accepted a start can keep that container for
// ever, and report it to the ResourceManager as running. Master.mu must be held.
func (m *Master) watchLaunches(limit time.Duration) {
	m.agenda.At(time.Now().Add(limit/(stuckChecks-1)), func() {
		for _, tr := range m.tries {
			if tr.stage == started && !tr.watch.asking && !tr.watch.launched {
				tr.checkLaunch(limit)
			}
		}
		m.watchLaunches(limit)
	})
}

func (tr *try) checkLaunch(limit time.Duration) {
	tr.watch.asking = true
	tr.handle().StatusAsync(func(s records.ContainerStatus, err error) {
		tr.master().whileOpen(func() {
			tr.watch.asking = false
			switch {
			case err != nil, tr.stage != started, tr.halted, tr.known != nil:
			case !s.AwaitsLaunch, s.Relaunching:
				tr.watch.launched = true
			case s.Execution == records.Guaranteed: // an opportunistic one may queue for ever
				if tr.watch.checks++; tr.watch.checks == stuckChecks {
					tr.giveUp(limit)
				}
			}
		})
	})
}

// giveUp releases the container. To stop it would not do, as a node that has
// mislaid a launch never completes the stop either.
func (tr *try) giveUp(limit time.Duration) {
	tr.master().log.Warn("the node has not launched a container; releasing it", zap.Stringer("container", tr.container.ID))
	why := fmt.Sprintf("its node had not launched it after %v; if its files take longer to fetch, raise Options.LaunchLimit", limit)
	tr.release(ownExit(records.ExitUnknown, why))
}

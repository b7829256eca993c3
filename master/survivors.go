package master

import (
	"errors"
	"time"

	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
)

const survivorCheckInterval = 5 * time.Minute

// watchSurvivors asks the nodes about the tries of earlier attempts, for as long as
// there are any. The ResourceManager notes the end of one under the lock of its own
// attempt and hands it out under that of ours, and can drop it in between.
// Master.mu must be held.
func (m *Master) watchSurvivors() {
	m.agenda.At(time.Now().Add(survivorCheckInterval), func() {
		remain := false
		for id, tr := range m.tries {
			if id.Attempt != m.attempt {
				remain = true
				tr.checkEnd()
			}
		}
		if remain {
			m.watchSurvivors()
		}
	})
}

// checkEnd releases the container if its node knows it to have ended.
func (tr *try) checkEnd() {
	tr.handle().StatusAsync(func(s records.ContainerStatus, err error) {
		tr.master().whileOpen(func() {
			switch {
			case tr.stage != started, tr.halted, tr.known != nil:
			case errors.Is(err, nm.ErrEnded):
				tr.release(ownExit(records.ExitUnknown, "it has ended, and neither its node nor the ResourceManager tells how"))
			case err == nil && s.State == records.ContainerComplete:
				tr.release(&s.Exit)
			}
		})
	})
}

package asks

import (
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
)

// auditInterval is the time between rounds of [Table.audit].
const auditInterval = 5 * time.Minute

// audit asks the nodes about the containers of earlier attempts, if that is due.
// The RM notes the end of one under the lock of its own attempt and hands it out
// under that of ours, and can drop it in between.
func (t *Table) audit(now time.Time) {
	if now.Sub(t.audited) < auditInterval {
		return
	}
	t.audited = now
	var inherited []records.ContainerID
	for id, h := range t.held {
		if id.Attempt != t.config.Attempt && h.parting == nil && t.doubted[id] == nil {
			inherited = append(inherited, id)
		}
	}
	slices.SortFunc(inherited, records.ContainerID.Compare)
	for _, id := range inherited {
		t.inquiries = append(t.inquiries, Inquiry{ID: id, Node: t.held[id].node})
	}
}

// hearAudit ends a container that its node knows to have ended. Silence proves nothing.
func (t *Table) hearAudit(id records.ContainerID, f Finding) {
	switch h := t.held[id]; {
	case h == nil, h.parting != nil: // it has ended meanwhile, or is about to
	case f.complete():
		t.end(id, f.Status.Exit)
	case f.Ended:
		t.letGo(id, aborted(records.ExitUnknown, "The container has ended, and neither its node nor the ResourceManager tells how."))
	}
}

package statuspage

import (
	"context"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// maxSample bounds the tries of each kind that a recoveryReport names.
const maxSample = 10

// A recoveryReport is a [master.Recovery] of bounded size.
type recoveryReport struct {
	SucceededBefore int    `json:"succeeded_before"`
	Adopted         sample `json:"adopted"`
	Ended           sample `json:"ended"`
	Awaited         sample `json:"awaited"`
	Released        sample `json:"released"`
}

type sample struct {
	Total int         `json:"total"`
	Items []recovered `json:"items"`
}

type recovered struct {
	Task      string              `json:"task,omitempty"`
	Try       int                 `json:"try,omitempty"`
	Node      records.NodeID      `json:"node,omitzero"`
	Container records.ContainerID `json:"container"`
	Exit      *exitReport         `json:"exit,omitempty"`
}

// followRecovery keeps the page's summary fresh until nothing is awaited. A
// request does not ask the master, which would copy every recovered try.
func (p *page) followRecovery(ctx context.Context, m *master.Master) {
	const shortest, longest = 250 * time.Millisecond, 8 * time.Second
	for wait := time.Duration(0); ctx.Err() == nil && m.Err() == nil; wait = min(max(2*wait, shortest), longest) {
		brief, cancel := context.WithTimeout(ctx, wait)
		r, _ := m.Recovery(brief) // an error comes with what is known so far
		cancel()
		p.mu.Lock()
		p.recovery = summarize(r)
		p.mu.Unlock()
		if len(r.Awaited) == 0 {
			return
		}
	}
}

func summarize(r master.Recovery) recoveryReport {
	ofTry := func(t master.Try) recovered {
		return recovered{Task: t.Task, Try: t.Number, Node: t.Container.Node, Container: t.Container.ID}
	}
	return recoveryReport{
		Adopted: sampleOf(r.Adopted, ofTry),
		Awaited: sampleOf(r.Awaited, ofTry),
		Ended: sampleOf(r.Ended, func(t master.EndedTry) recovered {
			item := ofTry(t.Try)
			item.Exit = describeExit(t.Number, t.Exit)
			return item
		}),
		Released: sampleOf(r.Released, func(id records.ContainerID) recovered { return recovered{Container: id} }),
	}
}

func sampleOf[T any](all []T, describe func(T) recovered) sample {
	s := sample{Total: len(all), Items: []recovered{}}
	for _, item := range all[:min(len(all), maxSample)] {
		s.Items = append(s.Items, describe(item))
	}
	return s
}

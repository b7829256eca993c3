package master

import (
	"context"
	"math"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/records"
)

// Cluster returns the node count, headroom and limits that the
// ResourceManager last reported.
func (m *Master) Cluster() amrm.Cluster { return m.am.Cluster() }

// Nodes asks the ResourceManager about the cluster's nodes.
func (m *Master) Nodes(ctx context.Context) ([]records.NodeReport, error) { return m.am.Nodes(ctx) }

// SetTrackingURL changes [Options.TrackingURL].
func (m *Master) SetTrackingURL(url string) { m.am.SetTrackingURL(url) }

// SetProgress sets the progress that YARN shows, from 0 to 1. Until it is first
// called, that is the share of all tasks that have ended.
func (m *Master) SetProgress(progress float64) {
	if math.IsNaN(progress) {
		return
	}
	m.whileOpen(func() {
		m.ownProgress, m.progress = true, min(max(progress, 0), 1)
		m.am.SetProgress(m.progress)
	})
}

// Progress returns the progress that the master tells YARN, from 0 to 1.
func (m *Master) Progress() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.progress
}

func (m *Master) reportProgress() {
	if share := float64(m.ended) / float64(m.enrolled); !m.ownProgress && share != m.progress {
		m.progress = share
		m.am.SetProgress(share)
	}
}

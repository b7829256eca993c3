package rm

import (
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/stage"
)

const progressInterval = time.Second

// An Upload tells how far [Client.Submit] is with one file.
type Upload struct {
	// Name is the file's in the working directory. That of the program is "appmaster".
	Name string
	// Sent is how many of its Size bytes are on their way, and equals Size once the file is in place. It goes
	// back if the upload has to start over.
	Sent, Size int64
}

// String returns a line for people, such as "uploading venv: 40% of 312.0 MB".
func (u Upload) String() string {
	return fmt.Sprintf("uploading %s: %d%% of %.1f MB", u.Name, u.Sent*100/max(u.Size, 1), float64(u.Size)/(1<<20))
}

// A parcel is a file on its way to the staging directory or the cache.
type parcel struct {
	name   string
	source *stage.Source
	cached bool
}

// watchUploads reports on those uploads that it finds under way, once a second and at their end. stop waits
// for the last report.
func (c *Client) watchUploads(parcels []parcel, progress func(Upload)) (stop func()) {
	seen := make([]bool, len(parcels))
	report := func(last bool) {
		for i, p := range parcels {
			sent, size := p.source.Progress()
			underWay := sent < size
			if seen[i] && !underWay || underWay && !last {
				seen[i] = underWay
				c.dialer.Logger().Info("uploading", zap.String("file", p.name), zap.Int64("sent", sent), zap.Int64("size", size))
				if progress != nil {
					progress(Upload{p.name, sent, size})
				}
			}
		}
	}
	stopped := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for tick := time.Tick(progressInterval); ; report(false) {
			select {
			case <-tick:
			case <-stopped:
				report(true)
				return
			}
		}
	})
	return func() {
		close(stopped)
		watching.Wait()
	}
}

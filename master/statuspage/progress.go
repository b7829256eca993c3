package statuspage

import "math"

// A segment is a part of the progress bar, in shares of its length.
type segment struct {
	State       state
	From, Share float64
}

// Segments divides the progress by how tasks have ended. Where the master sets its own progress, only failures are set apart.
func (v view) Segments() (segments []segment) {
	const thinnest = 0.004 // one failure among thousands still shows
	all := float64(max(v.All()+v.Forgotten, 1))
	share := func(s state) float64 { return float64(v.Counts[s]+v.forgottenBy[s]) / all }
	bad, idle := share(failed), share(stopped)
	if math.Abs(v.Progress-bad-idle-share(succeeded)) > 0.01 {
		bad, idle = min(bad, v.Progress), 0
	}
	if bad > 0 {
		bad = max(bad, thinnest)
	}
	from := 0.0
	for _, s := range []segment{{State: succeeded, Share: v.Progress - bad - idle}, {State: stopped, Share: idle}, {State: failed, Share: bad}} {
		if s.Share > 1e-9 {
			s.From, from = from, from+s.Share
			segments = append(segments, s)
		}
	}
	return segments
}

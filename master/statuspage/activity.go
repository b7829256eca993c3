package statuspage

import (
	"math"
	"time"
)

// A moment is a time in milliseconds since 1970. It is a third of the size of a
// [time.Time], and easy to divide into steps.
type moment int64

func momentOf(t time.Time) moment { return moment(t.UnixMilli()) }

func (m moment) time() time.Time { return time.UnixMilli(int64(m)).UTC() }

// maxSteps bounds the steps of an activity.
const maxSteps = 200

// An activity sums up all tries, however many, in steps of time. It doubles the
// length of a step whenever maxSteps would not cover them.
type activity struct {
	first, last moment
	length      moment // of a step
	steps       map[moment]step
}

// A step is keyed by its beginning, which is a multiple of its length.
type step struct {
	net     int    // tries that began, less those that ended
	netTime moment // the same, each weighed by how much of the step was left

	failed, interrupted int
}

func newActivity(opened moment) activity {
	return activity{first: opened, last: opened, length: 1, steps: map[moment]step{}}
}

// blank returns an activity with the same steps and no tries.
func (a *activity) blank() *activity {
	return &activity{first: a.first, last: a.last, length: a.length, steps: map[moment]step{}}
}

func (a *activity) include(t *try) {
	a.began(t.started)
	if t.state != running {
		a.ended(t.ends, t.state)
	}
}

func (a *activity) began(at moment) { a.add(at, step{net: 1}) }

func (a *activity) ended(at moment, outcome state) {
	change := step{net: -1}
	switch outcome {
	case failed:
		change.failed++
	case interrupted:
		change.interrupted++
	}
	a.add(at, change)
}

func (a *activity) add(at moment, change step) {
	a.cover(at)
	a.merge(at, change)
}

// merge adds a change to the step that holds its time.
func (a *activity) merge(at moment, change step) {
	begins := a.stepOf(at)
	s := a.steps[begins]
	s.net += change.net
	s.netTime += change.netTime + moment(change.net)*(begins+a.length-at)
	s.failed += change.failed
	s.interrupted += change.interrupted
	a.steps[begins] = s
}

func (a *activity) stepOf(at moment) moment { return at &^ (a.length - 1) }

// cover widens the activity to include a time.
func (a *activity) cover(at moment) {
	a.first, a.last = min(a.first, at), max(a.last, at)
	for a.stepOf(a.last)-a.stepOf(a.first) >= maxSteps*a.length {
		old, length := a.steps, a.length
		a.steps, a.length = make(map[moment]step, len(old)), 2*length
		for begins, s := range old {
			s.netTime -= moment(s.net) * length // merge counts from the beginning
			a.merge(begins, s)
		}
	}
}

// A stepReport is one step, as the page tells it.
type stepReport struct {
	Start       time.Time `json:"start"`
	Running     float64   `json:"running"` // on average
	Failed      int       `json:"failed"`
	Interrupted int       `json:"interrupted"`
}

// report returns all steps up to now.
func (a *activity) report(now moment) []stepReport {
	a.cover(now)
	var steps []stepReport
	before := 0
	for begins := a.stepOf(a.first); begins <= a.last; begins += a.length {
		s := a.steps[begins]
		// The first and the last step count only for the part that is covered.
		early, late := max(a.first-begins, 0), max(begins+a.length-a.last-1, 0)
		busy := moment(before)*a.length + s.netTime - moment(before+s.net)*late
		mean := float64(busy) / float64(a.length-early-late)
		steps = append(steps, stepReport{begins.time(), math.Round(mean*100) / 100, s.failed, s.interrupted})
		before += s.net
	}
	return steps
}

func runningIn(steps []stepReport) []float64 {
	means := make([]float64, len(steps))
	for i, s := range steps {
		means[i] = s.Running
	}
	return means
}

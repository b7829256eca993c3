package statuspage

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/yarnam/yarnam/records"
)

// The measures of the picture, in pixels at its widest. It is stretched across the page, so that all of it shows on any screen.
const (
	pictureWidth = 1100
	flagHeight   = 24 // the room for the names of restarts
	headHeight   = 26 // and for that of the chart or a lane
	chartHeight  = 52
	sumHeight    = 22 // of the chart in a lane
	axisHeight   = 22
	barsHeight   = 480 // what all lanes together aim for
	tallestRow   = 19
	labelledRow  = 14 // the least in which a bar has its name
	thinnestRow  = 2
	shortestBar  = 3
	labelWidth   = 190 // kept clear for the name of a restart or a loss
)

// A picture is a timeline laid out for picture.html.
type picture struct {
	Width, Height int
	Top, Bottom   int // of what lies between the flags and the axis
	Chart         chart
	Troubles      []trouble
	Lanes         []band
	Restarts      []mark
	Ticks         []mark

	start time.Time
	span  time.Duration
	steps []box // only across
}

type box struct{ X, Y, Width, Height int }

// A mark is a point in time. Left says that its label goes before it.
type mark struct {
	X     int
	Label string
	Left  bool
	Minor bool // its label is left out on a narrow screen
}

// A chart shows how many tries ran.
type chart struct {
	Path string
	Peak int
}

// A trouble marks a step of the chart in which tries went wrong.
type trouble struct {
	box
	State state
	Tries int
}

// A band is a lane laid out.
type band struct {
	box
	Node  records.NodeID
	Total int
	Sum   *chart
	Bars  []bar
	Gaps  []gap
}

type bar struct {
	box
	Try      tryReport
	Label    string
	Labelled bool

	row int
}

// A gap is a loss laid out.
type gap struct {
	box
	Mark mark
}

func draw(t timeline, lost []loss) *picture {
	p := &picture{Width: pictureWidth, Top: flagHeight, start: t.Start, span: max(t.End.Sub(t.Start), time.Millisecond)}
	p.drawSteps(t)
	p.drawLanes(t.Lanes, lost)
	p.Height = p.Bottom + axisHeight
	p.drawRestarts(t.Restarts)
	p.drawAxis()
	return p
}

// x returns the place of a time. The zero time is the open end.
func (p *picture) x(t time.Time) int {
	if t.IsZero() {
		return p.Width
	}
	share := float64(t.Sub(p.start)) / float64(p.span)
	return int(math.Round(min(max(share, 0), 1) * float64(p.Width)))
}

// between returns a box from one time to another, which is wide enough to be seen.
func (p *picture) between(start, end time.Time) box {
	x := min(p.x(start), p.Width-shortestBar)
	return box{X: x, Width: max(p.x(end)-x, shortestBar)}
}

// drawSteps draws the chart of all nodes, and the troubles under it.
func (p *picture) drawSteps(t timeline) {
	const troubleHeight = 5
	base := p.Top + headHeight + chartHeight
	for _, s := range t.Steps {
		at := p.between(s.Start, s.Start.Add(time.Duration(t.StepSeconds*float64(time.Second))))
		p.steps = append(p.steps, at)
		at.Y, at.Height = base+1, troubleHeight
		if s.Interrupted > 0 {
			p.Troubles = append(p.Troubles, trouble{at, interrupted, s.Interrupted})
			at.Y += troubleHeight
		}
		if s.Failed > 0 {
			p.Troubles = append(p.Troubles, trouble{at, failed, s.Failed})
		}
	}
	p.Chart, p.Bottom = p.chart(runningIn(t.Steps), base, chartHeight), base+2*troubleHeight
}

// chart draws a value for each step, upwards from base.
func (p *picture) chart(values []float64, base, height int) chart {
	peak := math.Ceil(slices.Max(values))
	var path strings.Builder
	fmt.Fprintf(&path, "M0 %d", base)
	for i, value := range values {
		fmt.Fprintf(&path, "V%dH%d", base-int(math.Round(value/max(peak, 1)*float64(height))), p.steps[i].X+p.steps[i].Width)
	}
	fmt.Fprintf(&path, "V%d", base)
	return chart{path.String(), int(peak)}
}

func (p *picture) drawLanes(lanes []lane, lost []loss) {
	bars, rows, allRows := make([][]bar, len(lanes)), make([]int, len(lanes)), 1
	for i, l := range lanes {
		bars[i], rows[i] = p.pack(l.Items)
		allRows += rows[i]
	}
	pitch := min(max((barsHeight-len(lanes)*headHeight)/allRows, thinnestRow), tallestRow)
	for i, l := range lanes {
		b := band{box: box{Y: p.Bottom + headHeight, Width: p.Width}, Node: l.Node, Total: l.Total, Bars: bars[i]}
		top := b.Y
		if l.Running != nil {
			top += sumHeight + thinnestRow
			b.Sum = new(p.chart(l.Running, b.Y+sumHeight, sumHeight))
		}
		b.Height = max(top-b.Y+rows[i]*pitch, tallestRow)
		for j := range b.Bars {
			bar := &b.Bars[j]
			bar.Y, bar.Height = top+bar.row*pitch, pitch-1-pitch/labelledRow
			bar.Labelled = pitch >= labelledRow && bar.Width > 2*labelledRow
		}
		b.Gaps = p.gaps(b, lost)
		p.Lanes, p.Bottom = append(p.Lanes, b), b.Y+b.Height
	}
}

// pack puts each try in the first row that is free at its start.
func (p *picture) pack(tries []tryReport) (bars []bar, rows int) {
	var ends []int // of each row
	for _, t := range tries {
		b := bar{box: p.between(t.Started, t.Exited), Try: t, Label: clip(t.Task)}
		if t.Try > 1 {
			b.Label += fmt.Sprint(" · try ", t.Try)
		}
		if b.row = slices.IndexFunc(ends, func(end int) bool { return end < b.X }); b.row < 0 {
			b.row, ends = len(ends), append(ends, 0)
		}
		ends[b.row] = b.X + b.Width
		bars = append(bars, b)
	}
	return bars, len(ends)
}

// gaps labels only the first of a node's losses, which is the one that matters most.
func (p *picture) gaps(b band, lost []loss) (gaps []gap) {
	for _, l := range lost {
		if l.Node != b.Node {
			continue
		}
		g := gap{box: p.between(l.Start, l.End)}
		g.Y, g.Height = b.Y, b.Height
		if len(gaps) == 0 {
			g.Mark = mark{X: g.X, Label: "node " + l.Reason + " · " + count(l.Tries, "try", "tries") + " lost", Left: g.X > p.Width-labelWidth}
		}
		gaps = append(gaps, g)
	}
	return gaps
}

// drawRestarts labels those that have room, latest first.
func (p *picture) drawRestarts(restarts []restart) {
	free := math.MaxInt
	for _, r := range slices.Backward(restarts) {
		m := mark{X: p.x(r.Time)}
		m.Left = m.X > p.Width/2
		from := m.X
		if m.Left {
			from -= labelWidth
		}
		if from+labelWidth <= free {
			m.Minor = free < math.MaxInt
			m.Label, free = fmt.Sprint("AM restarted · attempt ", r.Attempt), from
		}
		p.Restarts = append(p.Restarts, m)
	}
	p.Restarts = slices.CompactFunc(p.Restarts, func(a, b mark) bool { return a.X == b.X })
}

// drawAxis puts ticks at round times.
func (p *picture) drawAxis() {
	const most, day, margin = 10, 24 * time.Hour, 36
	const narrowGap, narrowMargin = pictureWidth / 4, pictureWidth / 8
	every := (p.span / most).Truncate(day) + day
	for _, seconds := range []int{43200, 21600, 10800, 3600, 1800, 900, 300, 120, 60, 30, 15, 5, 2, 1} {
		if d := time.Duration(seconds) * time.Second; d*most >= p.span {
			every = d
		}
	}
	layout := time.TimeOnly
	if p.span > day {
		layout = "Jan 2 15:04"
	}
	free := narrowMargin
	for t := p.start.Truncate(every); t.Sub(p.start) < p.span; t = t.Add(every) {
		if x := p.x(t); x > margin && x < p.Width-margin {
			m := mark{X: x, Label: t.Format(layout), Minor: x < free || x > p.Width-narrowMargin}
			if p.Ticks = append(p.Ticks, m); !m.Minor {
				free = x + narrowGap
			}
		}
	}
}

package statuspage_test

import (
	"math"
	"slices"
	"testing"

	"github.com/yarnam/yarnam/master"
)

func TestSummariesAreShownAsTextUntilRemoved(t *testing.T) {
	inWorld(t, func(w *world) {
		const markup = "<script>alert(1)</script>"
		remove := w.m.AddSummary(func() master.Summary {
			return master.Summary{
				Kind: "queue", Name: markup, State: "stalled", Troubled: true,
				Figures: []master.Figure{
					{Name: "waiting_jobs", Value: 12345}, {Name: "rate", Value: 0.256}, {Name: "time_left", Value: math.Inf(1)},
				},
				Tables: []master.Table{{Title: "Jobs", Columns: []string{"Job"}, Rows: slices.Repeat([][]string{{markup}}, 150), Omitted: 50}},
			}
		})
		w.m.AddSummary(func() master.Summary { return master.Summary{Kind: "queue", Name: "other"} })

		page := w.html("")
		w.equal("headings", page.Find(".summary h2").Text(), "queue "+markup+" queue other")
		w.equal("trouble", page.Find(".summary .failed").Text(), "stalled")
		w.equal("figures", page.Find(".summary .tiles").Text(), "12,345 waiting jobs 0.26 rate")
		w.equal("cells", len(page.Find(".summary td").With(markup)), 100)
		w.equal("note", page.Find(".summary p").Text(), "100 of 200.")

		remove()
		remove()
		var report struct{ Summaries []struct{ Name string } }
		w.decode("", &report)
		w.equal("after the removal", report.Summaries, []struct{ Name string }{{"other"}})
	})
}

package statuspage

import (
	"math"
	"strconv"
	"strings"

	"github.com/yarnam/yarnam/master"
)

// maxRows bounds the rows of a summary's table.
const maxRows = 100

type summaryReport struct {
	Kind     string         `json:"kind"`
	Name     string         `json:"name"`
	State    string         `json:"state"`
	Troubled bool           `json:"troubled"`
	Figures  []figureReport `json:"figures"`
	Tables   []tableReport  `json:"tables"`
}

type figureReport struct {
	Name  string  `json:"name"`
	Help  string  `json:"help"`
	Value float64 `json:"value"`
}

type tableReport struct {
	Title   string     `json:"title"`
	Columns []string   `json:"columns"`
	Total   int        `json:"total"`
	Items   [][]string `json:"items"`
}

func describeSummaries(summaries []master.Summary) []summaryReport {
	reports := []summaryReport{}
	for _, s := range summaries {
		r := summaryReport{s.Kind, s.Name, tail(s.State), s.Troubled, []figureReport{}, []tableReport{}}
		for _, f := range s.Figures {
			if !math.IsNaN(f.Value) && !math.IsInf(f.Value, 0) { // JSON has no such numbers
				r.Figures = append(r.Figures, figureReport{f.Name, f.Help, f.Value})
			}
		}
		for _, t := range s.Tables {
			r.Tables = append(r.Tables, describeTable(t))
		}
		reports = append(reports, r)
	}
	return reports
}

func describeTable(t master.Table) tableReport {
	r := tableReport{t.Title, append([]string{}, t.Columns...), len(t.Rows) + t.Omitted, [][]string{}}
	for _, row := range t.Rows[:min(len(t.Rows), maxRows)] {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = tail(cell)
		}
		r.Items = append(r.Items, cells)
	}
	return r
}

// Column returns the heading of a row's cell, if it has one.
func (t tableReport) Column(i int) string {
	if i >= len(t.Columns) {
		return ""
	}
	return t.Columns[i]
}

// Label returns the figure's name in words.
func (f figureReport) Label() string { return strings.ReplaceAll(f.Name, "_", " ") }

// Text returns the figure's value: a small fraction with two decimals, and any other as a whole number.
func (f figureReport) Text() string {
	if whole := math.Round(f.Value); whole >= 0 && whole < math.MaxInt32 && (whole == f.Value || whole >= 100) {
		return number(int(whole))
	}
	return strings.TrimSuffix(strconv.FormatFloat(f.Value, 'f', 2, 64), ".00")
}

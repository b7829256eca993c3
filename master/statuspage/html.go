package statuspage

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"strconv"
	"sync"
	"time"
)

var (
	//go:embed *.html
	templates embed.FS
	//go:embed style.css
	style string
	//go:embed refresh.js
	script string
)

// A renderer writes reports as HTML.
type renderer struct {
	template *template.Template
	// filePolicy lets a browser apply our style sheet, and no more. policy also lets it send our form and refresh the page.
	filePolicy, policy string
}

func newRenderer() *renderer {
	allow := func(text string) string {
		hash := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
	}
	filePolicy := "default-src 'none'; style-src " + allow(style) + "; img-src data:; base-uri 'none'"
	return &renderer{
		template: template.Must(template.New("page.html").Funcs(template.FuncMap{
			"style":  func() template.CSS { return template.CSS(style) },
			"script": func() template.JS { return template.JS(script) }, //nolint:gosec // It is our own file.
			"states": states, "filters": filters, "number": number, "count": count, "clip": clip, "plain": plain, "elapsed": elapsed, "clock": clock,
			"share": share, "across": func(x int) string { return share(float64(x) / pictureWidth) },
			"percent": func(share float64) int { return int(share*100 + 1e-9) },
			"add":     func(a, b int) int { return a + b },
		}).ParseFS(templates, "*.html")),
		filePolicy: filePolicy,
		policy:     filePolicy + "; script-src " + allow(script) + "; connect-src 'self'; form-action 'self'; frame-ancestors 'self'",
	}
}

// A view is what the templates are given.
type view struct {
	*report
	Query   query
	Picture *picture
	Saved   *saved // nil unless the page is for a file
	Policy  string // for a file
}

func (r *renderer) render(w io.Writer, v view) error {
	v.Picture, v.Policy = draw(v.Timeline, v.LostNodes), r.filePolicy
	return r.template.Execute(w, v)
}

// LostToHistory returns how many tries and forgotten tasks the change log no longer had.
func (v view) LostToHistory() int { return v.lostToHistory }

// All returns the number of tasks.
func (v view) All() (n int) {
	for _, tasks := range v.Counts {
		n += tasks
	}
	return n
}

// number groups digits, as in 100,000.
func number(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return number(n) + " " + many
}

// clip shortens a text to about a line.
func clip(text string) string {
	const most = 80
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

var escapeCodes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[ -/]*[0-~])`)
})

// plain drops the codes with which a program colours a terminal.
func plain(text string) string { return escapeCodes().ReplaceAllString(text, "") }

func clock(t time.Time) string { return t.Format(time.TimeOnly) }

// share formats a part of a length for SVG.
func share(part float64) string { return strconv.FormatFloat(100*part, 'f', 2, 64) + "%" }

// elapsed formats the time from start to end, or to now if there is no end yet.
func elapsed(start, end, now time.Time) string {
	if end.IsZero() {
		end = now
	}
	return brief(max(end.Sub(start), 0))
}

// brief formats a duration in at most two units.
func brief(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d d %d h", d/day, d%day/time.Hour)
}

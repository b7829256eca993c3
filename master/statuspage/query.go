package statuspage

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/yarnam/yarnam/records"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
	maxRefresh   = 3600
)

// A query is what a request asks for. Its exported names are for the template.
type query struct {
	State         state // empty for all
	Name, Node    string
	Offset, Limit int
	Refresh       int // seconds
	json          bool

	name string         // Name, folded
	node records.NodeID // Node, if that has a port
}

// parseQuery ignores keys that it does not know, as the proxy adds its own.
func parseQuery(raw string) (query, error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return query{}, fmt.Errorf("bad query: %w", err)
	}
	var errs []error
	number := func(key string, otherwise, least, most int) int {
		text := values.Get(key)
		if text == "" {
			return otherwise
		}
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			errs = append(errs, fmt.Errorf("%s is %q, and must be a number from %d to %d", key, text, least, most))
		}
		return n
	}
	q := query{
		State: state(values.Get("state")), Name: strings.TrimSpace(values.Get("name")), Node: strings.TrimSpace(values.Get("node")),
		Offset:  number("offset", 0, 0, math.MaxInt32-maxLimit),
		Limit:   number("limit", defaultLimit, 1, maxLimit),
		Refresh: number("refresh", 0, 0, maxRefresh),
		json:    values.Get("format") == "json",
	}
	q.name = fold(q.Name)
	q.node, _ = records.ParseNodeID(q.Node) // else it is a host
	if q.State != "" && !slices.Contains(filters(), q.State) {
		errs = append(errs, fmt.Errorf("state is %q, and must be one of %v", q.State, filters()))
	}
	if format := values.Get("format"); format != "" && !q.json {
		errs = append(errs, fmt.Errorf("format is %q, and must be json or absent", format))
	}
	return q, errors.Join(errs...)
}

func (q query) hasNode(node records.NodeID) bool {
	return q.Node == "" || node.Host != "" && (strings.EqualFold(node.Host, q.Node) || node.Port == q.node.Port && strings.EqualFold(node.Host, q.node.Host))
}

// has reports whether a try passes the filters of name and node.
func (q query) has(t *try) bool {
	return q.hasNode(t.node) && (q.name == "" || strings.Contains(fold(t.task), q.name))
}

// fold gives letters that differ only in case one form.
func fold(text string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, text)
}

// Settings returns the part of q that a new filter leaves as it is.
func (q query) Settings() url.Values { return query{Limit: q.Limit, Refresh: q.Refresh}.values() }

// MetaRefresh returns the instruction by which a browser without scripts reloads the page.
func (q query) MetaRefresh() string { return fmt.Sprint(q.Refresh, "; url=", q.Link()) }

// Link returns q as a reference that has no path. Only such a one leads to the
// same page from /proxy/ID and from /proxy/ID/.
func (q query) Link() string { return "?" + q.values().Encode() }

func (q query) values() url.Values {
	values := url.Values{}
	set := func(key, value, otherwise string) {
		if value != otherwise {
			values.Set(key, value)
		}
	}
	set("state", string(q.State), "")
	set("name", q.Name, "")
	set("node", q.Node, "")
	set("offset", strconv.Itoa(q.Offset), "0")
	set("limit", strconv.Itoa(q.Limit), strconv.Itoa(defaultLimit))
	set("refresh", strconv.Itoa(q.Refresh), "0")
	if q.json {
		values.Set("format", "json")
	}
	return values
}

// The methods below link to a neighbouring view.

func (q query) InState(s state) string {
	q.State, q.Offset = s, 0
	return q.Link()
}

func (q query) OnNode(node records.NodeID) string {
	q.Node, q.Offset = node.String(), 0
	return q.Link()
}

func (q query) Unfiltered(s state) string {
	q.Name, q.Node = "", ""
	return q.InState(s)
}

func (q query) Next() string {
	q.Offset += q.Limit
	return q.Link()
}

// Previous leads from past the end of so many tasks to their last page.
func (q query) Previous(tasks int) string {
	if q.Offset -= q.Limit; q.Offset >= tasks {
		q.Offset = (tasks - 1) / q.Limit * q.Limit
	}
	q.Offset = max(q.Offset, 0)
	return q.Link()
}

func (q query) Every(seconds int) string {
	q.Refresh = seconds
	return q.Link()
}

func (q query) AsJSON() string {
	q.json, q.Refresh = true, 0
	return q.Link()
}

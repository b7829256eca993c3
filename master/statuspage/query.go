package statuspage

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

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
		State: state(values.Get("state")), Name: values.Get("name"), Node: strings.TrimSpace(values.Get("node")),
		Offset:  number("offset", 0, 0, math.MaxInt32-maxLimit),
		Limit:   number("limit", defaultLimit, 1, maxLimit),
		Refresh: number("refresh", 0, 0, maxRefresh),
		json:    values.Get("format") == "json",
	}
	q.node, _ = records.ParseNodeID(q.Node) // else it is a host
	if q.State != "" && !slices.Contains(states(), q.State) {
		errs = append(errs, fmt.Errorf("state is %q, and must be one of %v", q.State, states()))
	}
	if format := values.Get("format"); format != "" && !q.json {
		errs = append(errs, fmt.Errorf("format is %q, and must be json or absent", format))
	}
	return q, errors.Join(errs...)
}

func (q query) hasNode(node records.NodeID) bool {
	return q.Node == "" || node.Host != "" && (node.Host == q.Node || node == q.node)
}

// has reports whether a try passes the filters of name and node.
func (q query) has(t *try) bool { return q.hasNode(t.node) && strings.Contains(t.task, q.Name) }

// Link returns q as a reference that has no path. Only such a one leads to the
// same page from /proxy/ID and from /proxy/ID/.
func (q query) Link() string {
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
	return "?" + values.Encode()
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

func (q query) Turned(pages int) string {
	q.Offset = max(q.Offset+pages*q.Limit, 0)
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

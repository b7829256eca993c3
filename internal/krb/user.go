package krb

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ruleSyntax matches RULE:[components:format](filter)s/from/to/g/L, in which
// all that follows the bracket is optional.
const ruleSyntax = `RULE:\[(\d+):([^\]]*)\](?:\(([^)]*)\))?(?:s/([^/]*)/([^/]*)/(g)?)?/?(L)?`

// User returns the name by which Hadoop knows p, given the site's
// hadoop.security.auth_to_local. The first rule that applies decides. If none
// does, it is the first component, as under the rule DEFAULT.
//
// The servers apply their own rules. A client needs the name only to find the
// user's home directory.
func (p Principal) User(rules string) string {
	if rules == "" || p.Name == "" {
		return p.Primary()
	}
	for _, rule := range regexp.MustCompile(ruleSyntax).FindAllStringSubmatch(rules, -1) {
		name, ok := p.fill(rule[1], rule[2])
		if !ok || !passes(name, rule[3]) {
			continue
		}
		if name, ok = substitute(name, rule[4], rule[5], rule[6] == "g"); !ok {
			continue
		}
		if rule[7] == "L" {
			return strings.ToLower(name)
		}
		return name
	}
	return p.Primary()
}

// fill puts the realm for $0 in a format and the components for $1 and so on,
// if p has so many components.
func (p Principal) fill(count, format string) (string, bool) {
	parts := slices.Concat([]string{p.Realm}, strings.Split(p.Name, "/"))
	var pairs []string
	for i, part := range parts {
		pairs = append(pairs, "$"+strconv.Itoa(i), part)
	}
	return strings.NewReplacer(pairs...).Replace(format), count == strconv.Itoa(len(parts)-1)
}

// passes is false also for a filter in a syntax that only Java knows.
func passes(name, filter string) bool {
	matched, _ := regexp.MatchString("^(?:"+filter+")$", name)
	return filter == "" || matched
}

func substitute(name, from, to string, all bool) (string, bool) {
	if from == "" {
		return name, true
	}
	pattern, err := regexp.Compile(from)
	if err != nil {
		return "", false
	}
	to = regexp.MustCompile(`\$(\d)`).ReplaceAllString(to, "$${$1}") // Go would read $1x as one name
	if all {
		return pattern.ReplaceAllString(name, to), true
	}
	match := pattern.FindStringSubmatchIndex(name)
	if match == nil {
		return name, true
	}
	return string(pattern.ExpandString([]byte(name[:match[0]]), to, name, match)) + name[match[1]:], true
}

package viewfs

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// A pattern is a linkRegex. What its expression matches in a path is replaced by the link's target, in
// which $1, $name and ${name} stand for groups.
type pattern struct {
	link

	expression   *regexp.Regexp
	replacements []replacement // made in the target afterwards
}

type replacement struct {
	old *regexp.Regexp
	new string
}

var (
	variable      = regexp.MustCompile(`\$(\{\w+\}|\w+)`)
	numberedGroup = regexp.MustCompile(`\$(\d)`)
)

// parsePattern reads [replaceresolveddstpath:OLD:NEW;...#.]EXPRESSION.
func parsePattern(text string, l link) (p pattern, err error) {
	p.link = l
	if settings, expression, found := strings.Cut(text, "#."); found {
		text = expression
		for setting := range strings.FieldsFuncSeq(settings, func(r rune) bool { return r == ';' }) {
			parts := strings.Split(setting, ":")
			if len(parts) != 3 || !strings.EqualFold(parts[0], "replaceresolveddstpath") {
				return p, fmt.Errorf("%q is not of the form replaceresolveddstpath:OLD:NEW", setting)
			}
			old, err := compile(parts[1])
			if err != nil {
				return p, err
			}
			p.replacements = append(p.replacements, replacement{old, numberedGroup.ReplaceAllString(parts[2], "$${$1}")}) // Go reads $1x as a name
		}
	}
	p.expression, err = compile(text)
	return p, err
}

// compile refuses what Go does not read as Java does, such as a look-ahead or an intersection of classes.
func compile(expression string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(expression)
	if err != nil || strings.Contains(expression, "&&") {
		return nil, fmt.Errorf("%w: Go does not read the regular expression %q as Java does, so no path of this table can be followed: use the targets' URLs",
			errors.ErrUnsupported, expression)
	}
	return compiled, nil
}

// follow returns the target for a path that the expression matches.
func (p pattern) follow(name string) (_ Target, err error) {
	matches := p.expression.FindAllStringSubmatchIndex(name, -1)
	// As in Java, the first match gives the groups, and the last one the end of what is replaced.
	target := variable.ReplaceAllStringFunc(p.target, func(reference string) string {
		group, ok := p.group(strings.Trim(reference, "${}"), name, matches[0])
		if !ok {
			err = fmt.Errorf("%s: no group gives %s a value", p.key, reference)
		}
		return (&url.URL{Path: group}).EscapedPath()
	})
	for _, r := range p.replacements {
		target = r.old.ReplaceAllString(target, r.new)
	}
	rest := strings.TrimPrefix(name[matches[len(matches)-1][1]:], "/")
	return Target{URL: target, Rest: strings.TrimSuffix("/"+rest, "/"), Key: p.key}, err
}

// group returns what the group of a name or number has matched.
func (p pattern) group(reference, name string, match []int) (string, bool) {
	i, err := strconv.Atoi(reference)
	if err != nil {
		i = p.expression.SubexpIndex(reference)
	}
	if i < 0 || i > p.expression.NumSubexp() || match[2*i] < 0 {
		return "", false
	}
	return name[match[2*i]:match[2*i+1]], true
}

// root returns the target without its path, or "" if a group stands in the rest.
func (p pattern) root() string {
	scheme, rest, _ := strings.Cut(p.target, ":/")
	authority := ""
	if rest, ok := strings.CutPrefix(rest, "/"); ok {
		authority, _, _ = strings.Cut(rest, "/")
	}
	root := scheme + "://" + authority + "/"
	for _, r := range p.replacements {
		root = r.old.ReplaceAllString(root, r.new)
	}
	if strings.Contains(root, "$") {
		return ""
	}
	return root
}

package conf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A parser feeds one file to a loader. Like Hadoop's, it goes by the local names of elements,
// wherever they stand, and passes over those that it does not know.
type parser struct {
	*loader
	path    string
	source  []byte
	decoder *xml.Decoder

	depth    int
	sawRoot  bool
	text     []byte // since the last name, value or final began
	property property

	href       string // of the latest include
	missing    bool   // its file does not exist
	inFallback bool
}

type property struct {
	name, value     string
	hasValue, final bool
	line            int
}

// parse reads the properties in data. Its errors begin with path and line.
func (l *loader) parse(path string, data []byte) error {
	source, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	p := parser{loader: l, path: path, source: source, decoder: xml.NewDecoder(bytes.NewReader(source))}
	p.decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		// A byte order mark outranks the declaration, and legible text is not UTF-16 any more.
		if !bytes.Equal(source, data) || strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return r, nil
		}
		encoding, err := htmlindex.Get(label)
		if err != nil {
			return nil, errors.New("unknown encoding; save the file as UTF-8")
		}
		return encoding.NewDecoder().Reader(r), nil
	}
	if err := p.run(); err != nil {
		return fmt.Errorf("%s:%d: %w", path, p.line(), err)
	}
	return nil
}

func (p *parser) line() int {
	line, _ := p.decoder.InputPos()
	return line
}

func (p *parser) run() error {
	for {
		token, err := p.decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && p.sawRoot:
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("malformed XML: no <configuration> element")
		case err != nil:
			return explain(err)
		}
		if err := p.handle(token); err != nil {
			return err
		}
	}
}

// explain rewords an error of the XML decoder.
func explain(err error) error {
	syntax, ok := errors.AsType[*xml.SyntaxError](err)
	switch {
	case !ok:
		return err
	case strings.HasPrefix(syntax.Msg, "invalid character entity"):
		// The decoder quotes what follows the ampersand, which may be half a password.
		return errors.New("malformed XML: unknown entity; write a plain & as &amp;")
	case syntax.Msg == "invalid UTF-8":
		return errors.New("malformed XML: invalid UTF-8; save the file as UTF-8, or name its encoding in <?xml ...?>")
	default:
		return errors.New("malformed XML: " + syntax.Msg)
	}
}

func (p *parser) handle(token xml.Token) error {
	switch t := token.(type) {
	case xml.StartElement:
		if p.depth == 0 && p.sawRoot {
			return fmt.Errorf("malformed XML: <%s> after the end of the root element", t.Name.Local)
		}
		if p.depth++; p.depth > maxDepth {
			return fmt.Errorf("elements are nested over %d deep", maxDepth)
		}
		p.sawRoot = true
		return p.start(t)
	case xml.EndElement:
		p.depth--
		return p.end(t.Name.Local)
	case xml.CharData:
		if p.depth == 0 && len(bytes.TrimSpace(t)) > 0 {
			return errors.New("malformed XML: text outside the root element")
		}
		p.text = append(p.text, t...)
	case xml.Directive:
		return p.declareEntities(t)
	}
	return nil
}

func (p *parser) start(e xml.StartElement) error {
	switch e.Name.Local {
	case "property":
		p.property = property{line: p.line()}
		p.property.name, _ = attribute(e, "name")
		p.property.value, p.property.hasValue = attribute(e, "value")
		final, _ := attribute(e, "final")
		p.property.final = final == "true"
	case "name", "value", "final":
		p.text = p.text[:0]
	case "include":
		if href, ok := attribute(e, "href"); ok {
			found, err := p.include(href, p.path)
			p.href, p.missing = href, p.missing || !found
			return err
		}
	case "fallback":
		p.inFallback = true
	}
	return nil
}

func (p *parser) end(element string) error {
	switch element {
	case "name":
		if len(p.text) > 0 {
			p.property.name = string(bytes.TrimSpace(p.text))
		}
	case "value":
		if len(p.text) > 0 {
			p.property.value, p.property.hasValue = string(p.text), true
		}
	case "final":
		p.property.final = string(p.text) == "true"
	case "property":
		if p.property.name != "" && (p.missing || !p.inFallback) {
			p.store(p.property)
		}
	case "include":
		if p.missing && !p.inFallback {
			return fmt.Errorf("the included file %q does not exist, and there is no <xi:fallback>", p.href)
		}
		p.missing, p.inFallback = false, false
	}
	return nil
}

// store applies a property. One without a value changes nothing, but can still make its key final.
func (p *parser) store(prop property) {
	key := successor(prop.name)
	if prop.hasValue {
		p.set(key, setting{value: prop.value, source: fmt.Sprintf("%s:%d", p.path, prop.line)})
	}
	if prop.final {
		p.final[key] = true
	}
}

func attribute(e xml.StartElement, name string) (string, bool) {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value, true
		}
	}
	return "", false
}

// declareEntities takes the plain-text entities of a DOCTYPE, and refuses all others.
func (p *parser) declareEntities(doctype []byte) error {
	if p.decoder.Entity != nil {
		return errors.New("malformed XML: a second <!DOCTYPE>")
	}
	p.decoder.Entity = map[string]string{}
	declaration := regexp.MustCompile(`<!ENTITY\s+(?:%\s+)?(\S+)\s+("[^"]*"|'[^']*'|SYSTEM|PUBLIC)`)
	uses := int64(bytes.Count(p.source, []byte("&"))) // at most, of any one entity
	for _, match := range declaration.FindAllSubmatch(doctype, -1) {
		name, definition := string(match[1]), string(match[2])
		switch {
		case definition == "SYSTEM" || definition == "PUBLIC":
			return fmt.Errorf("external entity %q refused; use <xi:include>", name)
		case strings.ContainsAny(definition, "&<"):
			return fmt.Errorf("entity %q refused, as it holds markup or other entities; use a ${...} reference", name)
		}
		if err := p.spend(uses * int64(len(definition))); err != nil {
			return fmt.Errorf("entity %q: %w", name, err)
		}
		if _, declared := p.decoder.Entity[name]; !declared {
			p.decoder.Entity[name] = definition[1 : len(definition)-1]
		}
	}
	return nil
}

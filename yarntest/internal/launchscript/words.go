package launchscript

import (
	"cmp"
	"regexp"
	"strings"
)

// words splits the first simple command of a shell line into its expanded words.
func words(line string, env map[string]string) []string {
	s := splitter{rest: line, env: env}
	for s.rest != "" && s.step() {
	}
	s.endWord()
	return s.words
}

type splitter struct {
	rest string
	env  map[string]string

	words      []string
	word       []byte
	inWord     bool // quotes make a word even if it is empty
	redirected bool // the next word names a file and is no argument
}

// step consumes one unquoted element, and reports whether the command goes on.
func (s *splitter) step() bool {
	switch c := s.next(); c {
	case ";", "&", "|", "\n":
		return false
	case " ", "\t":
		s.endWord()
	case "<", ">":
		s.redirect()
	case "'":
		var quoted string
		quoted, s.rest, _ = strings.Cut(s.rest, "'")
		s.add(quoted)
	case `"`:
		s.doubleQuotes()
	case `\`:
		if escaped := s.next(); escaped != "\n" {
			s.add(escaped)
		}
	case "$":
		s.addFields(s.variable())
	default:
		s.add(c)
	}
	return true
}

func (s *splitter) doubleQuotes() {
	s.add("")
	for c := s.next(); c != `"` && c != ""; c = s.next() {
		switch {
		case c == "$":
			s.add(s.variable())
		case c == `\` && strings.HasPrefix(s.rest, "\n"):
			s.next()
		case c == `\` && strings.IndexAny(s.rest, "\\\"$`") == 0:
			s.add(s.next())
		default:
			s.add(c)
		}
	}
}

var parameter = regexp.MustCompile(`^(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::-([^}]*))?\})`)

// variable consumes what follows a dollar sign and returns its value.
func (s *splitter) variable() string {
	match := parameter.FindStringSubmatch(s.rest)
	if match == nil {
		return "$"
	}
	s.rest = s.rest[len(match[0]):]
	return cmp.Or(s.env[match[1]+match[2]], match[3])
}

func (s *splitter) redirect() {
	if isDescriptor := len(s.word) == 1 && '0' <= s.word[0] && s.word[0] <= '9'; isDescriptor {
		s.word, s.inWord = nil, false
	}
	s.endWord()
	s.rest = strings.TrimLeft(s.rest, ">&")
	s.redirected = true
}

// next consumes one byte. At the end it returns nothing.
func (s *splitter) next() string {
	c := s.rest[:min(1, len(s.rest))]
	s.rest = s.rest[len(c):]
	return c
}

func (s *splitter) add(text string) { s.word, s.inWord = append(s.word, text...), true }

// addFields adds the value of an unquoted variable, in which white space separates words.
func (s *splitter) addFields(value string) {
	for i := range len(value) {
		if c := value[i : i+1]; strings.ContainsAny(c, " \t\n") {
			s.endWord()
		} else {
			s.add(c)
		}
	}
}

func (s *splitter) endWord() {
	if !s.inWord {
		return
	}
	if !s.redirected {
		s.words = append(s.words, string(s.word))
	}
	s.word, s.inWord, s.redirected = nil, false, false
}

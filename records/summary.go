package records

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Summary returns the one line of the diagnostics that most likely says what went wrong: why the
// container was killed or could not start, or else the last message in the end of its stderr. Of a
// stack trace that is the message and not a frame. The line has no colour codes and at most 200
// characters. It is empty if the diagnostics add nothing to [Exit.String].
//
// It is a guess, for people to read, and a later release may guess otherwise.
func (e Exit) Summary() string {
	const most = 200
	line := []rune(strings.TrimSpace(e.summary()))
	if len(line) > most {
		return string(line[:most-1]) + "…"
	}
	return string(line)
}

func (e Exit) summary() string {
	if e.Success() {
		return ""
	}
	kill, executor, other := notesOn(e.Diagnostics)
	switch e.Reason {
	case ExitFailed, ExitSignaled:
		if logs := quotedLogs(e.Diagnostics); logs != nil {
			return lastMessage(logs)
		}
		return cmp.Or(executor, other)
	case ExitOverTime, ExitFailedByMaster: // the ApplicationMaster's words come first
		return other
	default:
		return cmp.Or(kill, executor, other)
	}
}

// notesOn returns a line from the note on a kill, from the executor's, and from the first other one that tells anything.
func notesOn(diagnostics string) (kill, executor, other string) {
	for note := range nodeNotes(diagnostics) {
		switch line := firstLine(note); {
		case killReason(note) != ExitUnknown:
			if _, rest, ok := strings.Cut(line, "] is "); ok { // after the ids of the process and the container
				line = rest
			}
			kill = cmp.Or(kill, line)
		case strings.HasPrefix(note, exceptionNote):
			_, message, _ := strings.Cut(note, "\nException message: ")
			executor = firstLine(message)
		case !patterns().routineNote.MatchString(line):
			other = cmp.Or(other, line)
		}
	}
	return kill, executor, other
}

// quotedLogs returns the lines of each error log that diagnostics quote.
func quotedLogs(diagnostics string) (logs [][]string) {
	headings := patterns().logHeading.FindAllStringSubmatchIndex(diagnostics, -1)
	for i, h := range headings {
		text := diagnostics[h[1]:]
		if i+1 < len(headings) {
			text = diagnostics[h[1]:headings[i+1][0]]
		}
		if end := patterns().afterLog.FindStringIndex(text); end != nil {
			text = text[:end[0]]
		}
		lines := plainLines(text)
		if limit, _ := strconv.Atoi(diagnostics[h[2]:h[3]]); len(text)+len("\n\n") >= limit && len(lines) > 1 {
			lines = lines[1:] // it has lost its beginning
		}
		logs = append(logs, lines)
	}
	return logs
}

// lastMessage returns the last line that tells anything, of the last log that has one.
func lastMessage(logs [][]string) string {
	for _, lines := range slices.Backward(logs) {
		if message := messageIn(lines); message != "" {
			return patterns().messagePrefix.ReplaceAllString(message, "")
		}
	}
	return ""
}

func messageIn(lines []string) string {
	p := patterns()
	traced := slices.ContainsFunc(lines, p.frame.MatchString)
	for i, line := range slices.Backward(lines) {
		next := lines[min(i+1, len(lines)-1)]
		if p.frame.MatchString(line) || p.goPosition.MatchString(next) || p.trailer.MatchString(line) || traced && line[0] == ' ' {
			continue
		}
		// A message of several lines begins with what was thrown.
		for j := i; traced && j >= 0 && !p.frame.MatchString(lines[j]); j-- {
			if p.thrown.MatchString(lines[j]) {
				return lines[j]
			}
		}
		return line
	}
	return ""
}

func firstLine(text string) string {
	if lines := plainLines(text); len(lines) > 0 {
		return lines[0]
	}
	return ""
}

// plainLines returns the lines of text that have a letter or a digit, as a terminal would leave them but for colours.
func plainLines(text string) (lines []string) {
	for line := range strings.Lines(patterns().escape.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")) {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		line = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, line[strings.LastIndexByte(line, '\r')+1:])
		if strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			lines = append(lines, line)
		}
	}
	return lines
}

type summaryPatterns struct {
	escape, routineNote, logHeading, afterLog         *regexp.Regexp
	frame, goPosition, trailer, thrown, messagePrefix *regexp.Regexp
}

// patterns know the NodeManager's notes, and the stack traces of Java, Python, Go, Rust and Node.js.
var patterns = sync.OnceValue(func() summaryPatterns {
	const goPosition = ` \S.*\.(go|s):\d+( |$)`
	return summaryPatterns{
		escape:      regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[ -/]*[0-~])`),
		routineNote: regexp.MustCompile(`^(` + exitNote + `|Container killed on request|Diagnostic message from attempt|Sent signal )`),
		logHeading:  regexp.MustCompile(`(?:Error files: .*\n)?Last (\d+) bytes of .* :(?:\n|$)`),
		afterLog:    regexp.MustCompile(`\n\n(\[\d{4}-\d\d-\d\d [\d:.]{12}\][A-Z]|For more detailed output)`),

		frame:      regexp.MustCompile(`^( +at \S| +\.\.\. \d+ (more|common frames)| +File ".*", line \d|goroutine \d+ .*:$|` + goPosition + `)`),
		goPosition: regexp.MustCompile(`^` + goPosition),
		trailer: regexp.MustCompile(`^(exit status \d+$|Node\.js v\d|stack backtrace:|note: (run with .RUST_BACKTRACE|Some details are omitted)|` +
			`\[signal SIG|runtime stack:|\.\.\..*frames elided|\w{1,6} +0x[0-9a-f]+$)`),
		thrown:        regexp.MustCompile(`^(panic: |fatal error: |Caused by: |Exception in thread |[\w.$]*(Exception|Error)(:|$))`),
		messagePrefix: regexp.MustCompile(`^(Caused by: |Exception in thread "[^"]*" )`),
	}
})

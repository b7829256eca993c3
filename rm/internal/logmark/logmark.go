// Package logmark marks how far a log file has been copied, in a way that tells the same file from a new one
// of its name.
package logmark

import "io"

// Width is how many bytes a mark keeps of each end.
const Width = 256

// A Mark is the length of a file's beginning, with its first and last bytes. It lacks those of them that were
// skipped. The zero value is the start of any file.
type Mark struct {
	Offset     int64
	Head, Tail string
}

// TailOffset returns where in the file Tail begins.
func (m Mark) TailOffset() int64 { return m.Offset - int64(len(m.Tail)) }

// Advance moves the mark past the file's next bytes.
func (m *Mark) Advance(p []byte) {
	if room := Width - len(m.Head); room > 0 && m.Offset == int64(len(m.Head)) {
		m.Head += string(p[:min(room, len(p))])
	}
	m.Offset += int64(len(p))
	m.Tail += string(p[max(len(p)-Width, 0):])
	m.Tail = m.Tail[max(len(m.Tail)-Width, 0):]
}

// Writer returns a writer to w that advances the mark by what w takes.
func (m *Mark) Writer(w io.Writer) io.Writer { return writer{m, w} }

type writer struct {
	mark *Mark
	to   io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.mark.Advance(p[:n])
	return n, err
}

package aggregated

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/rm/internal/logmark"
)

// A Span is a part, from an offset on.
type Span struct {
	Part
	From int64
}

// Len returns the number of its bytes.
func (s Span) Len() int64 { return s.Size - s.From }

// A Position is how far a log has been copied.
type Position struct {
	// Mark is in the last file that has had the log's name.
	Mark logmark.Mark
	// Ahead means that the mark has come from the node, and may lie past the next upload's end.
	Ahead bool
}

// Join returns what successive parts of one log add to it after a position. If more can follow, it also returns
// the position at their end, which may cost a pass over the last.
//
// A node may delete a file that it has uploaded, and then the next part is a new file. Or it leaves the file, as it
// always does with IFile, and then the next part repeats the last. A part is taken for the same file if it has the
// same bytes at the two ends of what came before.
func (f *Finder) Join(ctx context.Context, at Position, parts []Part, more bool) ([]Span, Position, error) {
	file := &file{ctx: ctx, fs: f.fs}
	defer file.close()
	var spans []Span
	for i, p := range parts {
		err := file.with(p.url, func(r io.ReaderAt) error {
			same, err := p.continues(r, at)
			switch {
			case err != nil:
				return err
			case !same:
				spans = append(spans, Span{Part: p})
			case p.Size >= at.Mark.Offset:
				spans = append(spans, Span{Part: p, From: at.Mark.Offset})
			default: // it was uploaded before the node gave us more
				at.Mark.Head, err = p.text(r, 0, min(p.Size, logmark.Width))
				return err
			}
			if more || i < len(parts)-1 {
				at.Ahead = false
				at.Mark, err = p.end(r)
			}
			return err
		})
		if err != nil {
			return nil, at, err
		}
	}
	return spans, at, nil
}

func (p Part) continues(r io.ReaderAt, at Position) (bool, error) {
	mark := at.Mark
	// Into a TFile, a node uploads a file again only if that has changed.
	if !at.Ahead && (p.Size < mark.Offset || p.Size == mark.Offset && p.chunked) {
		return false, nil
	}
	head, err := p.text(r, 0, min(int64(len(mark.Head)), p.Size))
	if err != nil || !strings.HasPrefix(mark.Head, head) {
		return false, err
	}
	if p.Size < mark.Offset {
		return true, nil
	}
	tail, err := p.text(r, mark.TailOffset(), int64(len(mark.Tail)))
	return tail == mark.Tail, err
}

// end returns the mark at the part's end.
func (p Part) end(r io.ReaderAt) (mark logmark.Mark, err error) {
	n := min(p.Size, logmark.Width)
	mark.Offset = p.Size
	if mark.Head, err = p.text(r, 0, n); err == nil {
		mark.Tail, err = p.text(r, p.Size-n, n)
	}
	return mark, err
}

func (p Part) text(r io.ReaderAt, offset, n int64) (string, error) {
	var text strings.Builder
	err := p.copyRange(&text, r, offset, n)
	return text.String(), err
}

// Copy writes spans to w.
func (f *Finder) Copy(ctx context.Context, w io.Writer, spans []Span) error {
	file := &file{ctx: ctx, fs: f.fs}
	defer file.close()
	for _, s := range spans {
		if s.Len() == 0 {
			continue
		}
		if err := file.with(s.url, func(r io.ReaderAt) error { return s.copyRange(w, r, s.From, s.Len()) }); err != nil {
			return err
		}
	}
	return nil
}

// Len returns the number of bytes in spans.
func Len(spans []Span) (n int64) {
	for _, s := range spans {
		n += s.Len()
	}
	return n
}

// Last cuts spans down to their last n bytes.
func Last(spans []Span, n int64) {
	for i := range slices.Backward(spans) {
		spans[i].From = max(spans[i].From, spans[i].Size-n)
		n -= spans[i].Len()
	}
}

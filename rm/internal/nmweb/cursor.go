package nmweb

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/yarnam/yarnam/internal/auth/web"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm/internal/logmark"
)

// firstWindow is how much of a file's end is asked for to see what is new.
const firstWindow = 4 << 10

// A Cursor is a position in a log file.
//
// A node serves a file's first or last N bytes, and no range. It also tells the
// length, though. So a cursor asks for a window at the end, skips the part that it
// has had, and asks again for a wider one if that does not reach back far enough.
type Cursor struct {
	Client    *Client
	Container records.Container
	File      string
	// Tail, if positive, starts the cursor so many bytes before the end.
	Tail int64
	// Mark is where the cursor is.
	Mark logmark.Mark
	// Opened is for a file that the node may roll away. It is called once the node has opened the file, before
	// anything is copied, and can stop that with an error. The cursor then also checks that the file is the marked one.
	Opened func(context.Context) error
}

// Copy writes to w what lies between the cursor and the file's end, and moves the
// cursor past what it has written, after an error too. If the file has become
// shorter than that, it starts over. running tells that the container surely
// still ran.
func (c *Cursor) Copy(ctx context.Context, w io.Writer) (n int64, running bool, err error) {
	r, err := c.seek(ctx)
	if err != nil {
		return 0, false, err
	}
	defer web.Discard(r.body)
	// It counts the bytes rather than look for the trailer, which a log may quote.
	n, err = io.CopyN(c.Mark.Writer(w), r, r.length-c.Mark.Offset)
	return n, err == nil && r.running(), err
}

// seek returns a reply that has been read up to the cursor.
func (c *Cursor) seek(ctx context.Context) (*reply, error) {
	window := c.Tail // zero is the whole file
	if c.Mark.Offset > 0 && c.Tail == 0 {
		window = firstWindow
	}
	for {
		r, err := c.open(ctx, window)
		if errors.Is(err, ErrAbsent) {
			c.Tail = 0 // all that it may come to hold is new
		}
		if err != nil {
			return nil, err
		}
		reached, err := c.reach(ctx, r)
		if reached {
			return r, nil
		}
		web.Discard(r.body)
		if err != nil {
			return nil, err
		}
		window = max(2*(r.length-c.Mark.Offset), firstWindow) // with room for what is written meanwhile
	}
}

// reach reads a reply up to the cursor, if it reaches back that far.
func (c *Cursor) reach(ctx context.Context, r *reply) (bool, error) {
	if c.Opened != nil {
		if err := c.Opened(ctx); err != nil {
			return false, err
		}
	}
	switch {
	case c.Tail > 0:
		c.Mark, c.Tail = logmark.Mark{Offset: r.start}, 0
	case r.length < c.Mark.Offset:
		c.Mark = logmark.Mark{}
	}
	if r.start > c.Mark.TailOffset() {
		return false, nil
	}
	if _, err := io.CopyN(io.Discard, r, c.Mark.TailOffset()-r.start); err != nil {
		return false, err
	}
	tail := make([]byte, len(c.Mark.Tail))
	if _, err := io.ReadFull(r, tail); err != nil {
		return false, err
	}
	if c.Opened != nil && string(tail) != c.Mark.Tail {
		c.Mark = logmark.Mark{}
		return false, nil
	}
	return true, nil
}

// Behind returns how many bytes [Cursor.Copy] would copy if it had no Tail. It leaves the cursor as it is.
func (c *Cursor) Behind(ctx context.Context) (int64, error) {
	probe := *c
	probe.Tail = 0
	r, err := probe.seek(ctx)
	if err != nil {
		return 0, err
	}
	web.Discard(r.body)
	return r.length - probe.Mark.Offset, nil
}

// A reply holds the bytes of a file from start to length, between a header and a trailer.
type reply struct {
	body          io.ReadCloser
	text          *bufio.Reader
	start, length int64
}

func (c *Cursor) open(ctx context.Context, window int64) (*reply, error) {
	query := url.Values{}
	if window > 0 {
		query.Set("size", strconv.FormatInt(-window, 10))
	}
	body, err := c.Client.get(ctx, c.Container.HTTPAddress, c.Container.ID.String()+"/logs/"+c.File, "text/plain", query)
	if err != nil {
		return nil, err
	}
	r := &reply{body: body, text: bufio.NewReader(body)}
	if r.length, err = readHeader(r.text); err != nil {
		_ = body.Close() // err is what matters
		return nil, err
	}
	if window > 0 {
		r.start = max(r.length-window, 0)
	}
	return r, nil
}

const (
	trailerStart   = "End of LogType:"
	maxHeaderLines = 16
)

var errNoLog = errors.New("the reply is not a NodeManager's log file")

// readHeader reads up to a file's content, and returns the whole file's length.
func readHeader(text *bufio.Reader) (int64, error) {
	if start, _ := text.Peek(len(trailerStart)); string(start) == trailerStart {
		return 0, nil // Hadoop 2 gives an empty file no header
	}
	length := int64(-1)
	for range maxHeaderLines {
		line, err := text.ReadSlice('\n')
		if errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) {
			break
		} else if err != nil {
			return 0, unavailable(err)
		}
		switch name, value, _ := strings.Cut(strings.TrimSpace(string(line)), ":"); {
		case name == "LogLength":
			if length, err = strconv.ParseInt(value, 10, 62); err != nil { // so that it can be doubled
				return 0, errNoLog
			}
		case name == "LogContents" && length >= 0:
			return length, nil
		}
	}
	return 0, errNoLog
}

// Read marks the node's failures, to tell them from those of a writer.
func (r *reply) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return n, unavailable(err)
	}
	return n, nil
}

// running reads the trailer.
func (r *reply) running() bool {
	line, _ := r.text.ReadSlice('\n') // without it, nothing is sure
	return strings.Contains(string(line), "belongs to a running container")
}

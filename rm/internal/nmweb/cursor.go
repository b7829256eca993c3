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

	offset int64
}

// Copy writes to w what lies between the cursor and the file's end, and moves the
// cursor past what it has written, after an error too. If the file has become
// shorter than that, it starts over. running tells that the container surely
// still ran.
func (c *Cursor) Copy(ctx context.Context, w io.Writer) (n int64, running bool, err error) {
	window := c.Tail // zero is the whole file
	if c.offset > 0 {
		window = firstWindow
	}
	for {
		r, err := c.open(ctx, window)
		if errors.Is(err, ErrAbsent) {
			c.Tail = 0 // all that it may come to hold is new
		}
		if err != nil {
			return 0, false, err
		}
		switch {
		case c.Tail > 0:
			c.offset, c.Tail = r.start, 0
		case r.length < c.offset:
			c.offset = 0
		}
		if r.start <= c.offset {
			defer web.Discard(r.body)
			n, err = r.copyFrom(c.offset, w)
			c.offset += n
			return n, err == nil && r.running(), err
		}
		web.Discard(r.body)
		window = 2 * (r.length - c.offset) // with room for what is written meanwhile
	}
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

// copyFrom counts the bytes rather than look for the trailer, which a log may quote.
func (r *reply) copyFrom(offset int64, w io.Writer) (int64, error) {
	if _, err := io.CopyN(io.Discard, r, offset-r.start); err != nil {
		return 0, err
	}
	return io.CopyN(w, r, r.length-offset)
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

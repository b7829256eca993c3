package stage

import (
	"io"
	"sync/atomic"
)

// A meter counts what has been read of an upload.
type meter struct {
	content io.ReadSeeker
	size    int64
	read    atomic.Int64
	done    atomic.Bool
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.content.Read(p)
	m.read.Add(int64(n))
	return n, err
}

func (m *meter) Seek(offset int64, whence int) (int64, error) {
	position, err := m.content.Seek(offset, whence)
	m.read.Store(position)
	return position, err
}

// send hands content to put, from its start, as the source's upload.
func (s *Source) send(content io.ReadSeeker, size int64, put func(io.Reader) error) error {
	m := &meter{content: content, size: size}
	if _, err := m.Seek(0, io.SeekStart); err != nil {
		return err
	}
	s.upload.Store(m)
	err := put(m)
	m.done.Store(err == nil)
	return err
}

// Progress returns how far the source's upload is. size is zero until one begins, and sent reaches it only
// when the file is in place. It may be called at any time.
func (s *Source) Progress() (sent, size int64) {
	switch m := s.upload.Load(); {
	case m == nil:
		return 0, 0
	case m.done.Load():
		return m.size, m.size
	default:
		return max(min(m.read.Load(), m.size-1), 0), m.size
	}
}

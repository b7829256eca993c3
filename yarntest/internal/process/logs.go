package process

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// tailSize is yarn.nodemanager.container.stderr.tail.bytes.
const tailSize = 4096

// ErrorTails returns the ends of a failed container's error logs, laid out as in a NodeManager's
// diagnostics. Of several files with "stderr" in their names it takes the newest.
func ErrorTails(logDir string) string {
	var text string
	if prelaunch, err := tail(logDir, "prelaunch.err"); err == nil {
		text = "Error file: prelaunch.err.\n" + prelaunch
	}
	var newest os.FileInfo
	entries, _ := os.ReadDir(logDir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.Contains(info.Name(), "stderr") && (newest == nil || info.ModTime().After(newest.ModTime())) {
			newest = info
		}
	}
	if newest != nil {
		if stderr, err := tail(logDir, newest.Name()); err == nil {
			text += stderr + "\n"
		}
	}
	return text
}

func tail(dir, name string) (string, error) {
	f, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	defer f.Close()
	_, _ = f.Seek(-tailSize, io.SeekEnd) // fails, and stays at the start, if the file is shorter
	end, err := io.ReadAll(io.LimitReader(f, tailSize))
	return fmt.Sprintf("Last %d bytes of %s :\n%s", tailSize, name, end), err
}

const (
	followInterval = 50 * time.Millisecond
	maxLine        = 64 << 10
)

// A Follower reads a log file while it is being written.
type Follower struct {
	path   string
	offset int64
	done   <-chan struct{}
}

// NewFollower follows what is added to a file from now on, until done is closed. The file need
// not exist yet.
func NewFollower(path string, done <-chan struct{}) *Follower {
	f := &Follower{path: path, done: done}
	if info, err := os.Stat(path); err == nil {
		f.offset = info.Size()
	}
	return f
}

// Lines passes each line to emit, without its newline. Very long lines are split.
func (f *Follower) Lines(emit func(line string)) {
	for lines := bufio.NewReaderSize(f, maxLine); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		emit(string(line))
	}
}

// Read waits for more content. It reports the end only once the writer is done.
func (f *Follower) Read(p []byte) (int, error) {
	for {
		if n, _ := f.readNow(p); n > 0 {
			return n, nil
		}
		select {
		case <-f.done:
			return f.readNow(p)
		case <-time.After(followInterval):
		}
	}
}

func (f *Follower) readNow(p []byte) (int, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() < f.offset {
		f.offset = 0 // a relaunch has truncated it
	}
	n, err := file.ReadAt(p, f.offset)
	f.offset += int64(n)
	return n, err
}

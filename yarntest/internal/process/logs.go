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

// Follow passes each line that is written to a file to emit, without its newline, until done is
// closed and the file is read to its end. The file need not exist yet. Very long lines are split.
func Follow(path string, done <-chan struct{}, emit func(line string)) {
	r := &growingFile{path: path, done: done}
	defer r.close()
	for lines := bufio.NewReaderSize(r, maxLine); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		emit(string(line))
	}
}

// A growingFile is a reader that reports the file's end only once its writer is done.
type growingFile struct {
	path string
	done <-chan struct{}
	file *os.File
}

func (g *growingFile) Read(p []byte) (int, error) {
	for {
		if n, _ := g.readNow(p); n > 0 {
			return n, nil
		}
		select {
		case <-g.done:
			return g.readNow(p)
		case <-time.After(followInterval):
		}
	}
}

func (g *growingFile) readNow(p []byte) (n int, err error) {
	if g.file == nil {
		if g.file, err = os.Open(g.path); err != nil {
			return 0, err
		}
	}
	return g.file.Read(p)
}

func (g *growingFile) close() {
	if g.file != nil {
		_ = g.file.Close()
	}
}

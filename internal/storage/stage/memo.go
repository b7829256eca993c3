package stage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/records"
)

const (
	// memoVersion rises with the form of a note, and with what the inspection of an archive looks for.
	memoVersion = "staged-v1"
	// worthANote is the least size of a file that takes longer to read than its note.
	worthANote = 1 << 20
	noteLife   = 30 * 24 * time.Hour
)

// A Memo holds notes, on the submitter's own disk, of what it took long to find out about a file. So an
// unchanged file is not read, inspected or packed again. Notes may be lost at any time, and a Memo has no
// errors. The zero value keeps none.
type Memo struct {
	dir       string
	isPrivate func() bool // dir exists, and nobody else can have put a note there
}

// OpenMemo returns the memo in the user's cache directory, if the environment names one. It serves until ctx ends.
func OpenMemo(ctx context.Context, m *store.Mounts) Memo {
	getenv := m.Dialer().Getenv
	base := getenv("XDG_CACHE_HOME")
	if !filepath.IsAbs(base) {
		base = filepath.Join(getenv("HOME"), ".cache")
		if runtime.GOOS == "darwin" {
			base = filepath.Join(getenv("HOME"), "Library", "Caches")
		}
	}
	dir := filepath.Join(base, "yarnam", memoVersion)
	if !filepath.IsAbs(dir) {
		return Memo{}
	}
	return Memo{dir, func() bool {
		owned, _ := m.CheckPrivate(ctx, store.Local{}, store.Location{Scheme: store.SchemeFile, Path: filepath.ToSlash(dir)})
		return owned
	}}
}

// A note is what reading a source has shown.
type note struct {
	Identity identity
	Warnings []warning
	Packing  string
}

// recognize fills in what an earlier reading of a local source has shown, and reports whether there was one.
// It comes before the source is first read.
func (m Memo) recognize(s *Source) bool {
	if m.dir == "" {
		return false
	}
	var n note
	if s.fingerprint = fingerprintOf(s); s.fingerprint == "" || !m.read(s.fingerprint, &n) || n.Identity.Digest == "" {
		return false
	}
	if s.known = n.Identity; s.info != nil { // a directory's faults are found in listing it
		if s.warnings = n.Warnings; n.Packing != "" {
			s.packing = errors.New(n.Packing)
		}
	}
	return true
}

func (m Memo) keep(s *Source, id identity) {
	if m.dir == "" || s.fingerprint == "" || id == s.known {
		return
	}
	n := note{Identity: id, Warnings: s.warnings}
	if s.packing != nil {
		n.Packing = s.packing.Error()
	}
	m.write(s.fingerprint, n)
}

// vouches reports whether this machine has uploaded a copy or checked its content, as it is now.
func (m Memo) vouches(r records.LocalResource) bool {
	return m.dir != "" && m.read(copyKey(r), &note{})
}

func (m Memo) vouchFor(r records.LocalResource) {
	if m.dir != "" {
		m.write(copyKey(r), note{})
	}
}

func copyKey(r records.LocalResource) string {
	return fmt.Sprintf("copy-%x", sha256.Sum256(fmt.Append(nil, r.URL, " ", r.Size, r.ModTime.UnixMilli())))
}

func (m Memo) read(key string, n *note) bool {
	if !m.isPrivate() {
		return false
	}
	path := filepath.Join(m.dir, key)
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, n) != nil { // as for one that is half written
		return false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now())
	return true
}

// write also removes the notes that have long not been read.
func (m Memo) write(key string, n note) {
	if os.MkdirAll(m.dir, store.ModePrivate) != nil || !m.isPrivate() {
		return
	}
	entries, _ := os.ReadDir(m.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > noteLife {
			_ = os.Remove(filepath.Join(m.dir, entry.Name()))
		}
	}
	if text, err := json.Marshal(n); err == nil {
		_ = os.WriteFile(filepath.Join(m.dir, key), text, 0o600)
	}
}

// fingerprintOf sums up what the operating system says of a source's files, so that it differs after any
// change to them. Above all that is the time of each one's last change, which no program can set back. It is
// empty if no note should be kept.
func fingerprintOf(s *Source) string {
	files := s.entries
	if s.info != nil {
		files = []entry{{info: s.info}}
	}
	hash := sha256.New()
	host, _ := os.Hostname() // machines may share a home
	fmt.Fprintf(hash, "%q %q %d\n", host, s.name, s.kind)
	var size int64
	for _, e := range files {
		device, inode, changed := changeOf(e.info)
		if !isSettled(changed) {
			return ""
		}
		size += e.info.Size()
		fmt.Fprintf(hash, "%q %q %d %d %d %d %d\n", e.name, e.link, device, inode, e.info.Size(), e.info.ModTime().UnixNano(), changed.UnixNano())
	}
	if size < worthANote {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// isSettled reports whether a further change would get a later time. One within the same tick of the file
// system's clock would not.
func isSettled(changed time.Time) bool {
	tick := 50 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return !changed.IsZero() && time.Since(changed) > tick
}

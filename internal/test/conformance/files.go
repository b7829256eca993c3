package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing/iotest"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/bucket"
	"github.com/yarnam/yarnam/rpc"
)

// noise returns bytes that depend on the seed alone.
func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// stream hides all that data can do but Read.
func stream(data []byte) io.Reader { return struct{ io.Reader }{bytes.NewReader(data)} }

func (p *place) write(name string, data []byte) {
	p.Helper()
	p.check(p.files.WriteFile(p.ctx, p.url(name), data))
}

func (p *place) wantContent(files *dfs.FS, name string, want []byte) {
	p.Helper()
	got, err := files.ReadFile(p.ctx, p.url(name))
	p.check(err)
	if !bytes.Equal(got, want) {
		p.Fatalf("%q has %d bytes that are not the %d that were written", name, len(got), len(want))
	}
}

// wantEntries checks a listing, in which directories end in a slash.
func (p *place) wantEntries(dir string, want ...string) {
	p.Helper()
	infos, err := p.files.List(p.ctx, p.url(dir))
	p.check(err)
	var got []string
	for _, info := range infos {
		if info.Dir {
			info.Name += "/"
		}
		got = append(got, info.Name)
	}
	if !slices.Equal(got, want) {
		p.Fatalf("%q holds %q, want %q", dir, got, want)
	}
}

func testFiles(p *place) {
	p.want(fs.ErrNotExist, failure(p.files.ReadFile(p.ctx, p.url("f"))), "reading what is absent")
	p.want(fs.ErrNotExist, failure(p.store.OpenAt(p.ctx, p.at.Join("f").Path, 0)), "opening what is absent")
	p.want(fs.ErrNotExist, failure(p.store.ReadDir(p.ctx, p.at.Path)), "listing what is absent")
	p.check(p.files.RemoveAll(p.ctx, p.url("f")))

	for _, content := range []string{"first", "", "\x1f\x8b no gzip\r\n"} {
		p.write("f", []byte(content))
		p.wantContent(p.files, "f", []byte(content))
		resource, err := p.files.Resource(p.ctx, p.url("f"))
		p.check(err)
		listed, err := p.files.List(p.ctx, p.dir)
		p.check(err)
		if resource.Size != int64(len(content)) || resource.ModTime.IsZero() || resource.URL != p.url("f") ||
			len(listed) != 1 || listed[0].Size != resource.Size || !listed[0].ModTime.Equal(resource.ModTime) {
			p.Fatalf("a file of %d bytes is the resource %+v, and is listed as %+v", len(content), resource, listed)
		}
		for offset := range len(content) + 2 {
			r, err := p.store.OpenAt(p.ctx, p.at.Join("f").Path, int64(offset))
			p.check(err)
			got, err := io.ReadAll(r)
			p.check(errors.Join(err, r.Close()))
			if want := content[min(offset, len(content)):]; string(got) != want {
				p.Fatalf("from offset %d: got %q, want %q", offset, got, want)
			}
		}
	}

	// A node refuses a resource whose time has changed.
	first, err := p.files.StageBytes(p.ctx, p.url("staged"), "job.sh", []byte("exit 0"))
	p.check(err)
	again, err := p.connect(nil).StageBytes(p.ctx, p.url("staged"), "job.sh", []byte("exit 0"))
	p.check(err)
	if again.URL != first.URL || !again.ModTime.Equal(first.ModTime) {
		p.Fatalf("staged as %+v, and then as %+v", first, again)
	}
}

func testNames(p *place) {
	names := []string{"100%", "a b", "a#b?c", "a%2Fb", "a&b=c;d", "a+b", "é世界"}
	for _, name := range names {
		p.write(name+"/"+name, []byte(name))
	}
	var dirs []string
	for _, name := range names {
		p.wantContent(p.files, name+"/"+name, []byte(name))
		p.wantEntries(name, name)
		dirs = append(dirs, name+"/")
	}
	p.wantEntries("", dirs...)
	p.check(p.files.RemoveAll(p.ctx, p.dir))
	for _, name := range names {
		p.want(fs.ErrNotExist, failure(p.files.Stat(p.ctx, p.url(name+"/"+name))), "a file that was removed")
	}
}

func testDirectories(p *place) {
	for _, name := range []string{"a/1", "a/deep/er/2", "a.b", "ab/3", "z"} {
		p.write(name, []byte(name))
	}
	p.wantEntries("", "a/", "a.b", "ab/", "z")
	p.wantEntries("a", "1", "deep/")
	if info, err := p.files.Stat(p.ctx, p.url("a/deep")); err != nil || !info.Dir {
		p.Fatalf("a directory is %+v, %v", info, err)
	}
	p.want(fs.ErrNotExist, failure(p.files.Stat(p.ctx, p.url("a/de"))), "the beginning of a name")

	p.check(p.files.RemoveAll(p.ctx, p.url("a")))
	p.check(p.files.RemoveAll(p.ctx, p.url("z")))
	for _, name := range []string{"a", "a/1", "a/deep/er/2", "z"} {
		p.want(fs.ErrNotExist, failure(p.files.Stat(p.ctx, p.url(name))), name+" after its removal")
	}
	p.wantEntries("", "a.b", "ab/")
}

func testLargeFile(p *place) {
	for _, size := range []int{2 * bucket.PartSize, 2*bucket.PartSize + 1000} {
		data := noise(1, size)
		p.check(p.files.WriteFrom(p.ctx, p.url("large"), stream(data)))
		p.wantContent(p.files, "large", data)
	}
	data := noise(1, 2*bucket.PartSize+1000)
	r, err := p.files.Open(p.ctx, p.url("large"))
	p.check(err)
	defer r.Close()
	for _, offset := range []int{len(data) - 100, 0, bucket.PartSize - 50} {
		got := make([]byte, 100)
		if _, err := r.ReadAt(got, int64(offset)); err != nil && !errors.Is(err, io.EOF) || !bytes.Equal(got, data[offset:][:100]) {
			p.Fatalf("at %d: wrong bytes, or %v", offset, err)
		}
	}

	// Content that breaks off must not pass for a shorter file.
	for _, size := range []int{10, bucket.PartSize + 10} {
		broken := io.MultiReader(stream(noise(2, size)), iotest.ErrReader(io.ErrUnexpectedEOF))
		p.want(io.ErrUnexpectedEOF, p.files.WriteFrom(p.ctx, p.url("large"), broken), "content that breaks off")
	}
	p.wantContent(p.files, "large", data)
	p.wantEntries("", "large")
}

func testPutIfAbsent(p *place) {
	for size, racers := range map[int]int{100: 12, bucket.PartSize + 100: 2} {
		name := fmt.Sprint(size, "/file")
		results := make([]error, racers)
		var racing sync.WaitGroup
		for i := range results {
			racing.Go(func() {
				results[i] = p.store.PutIfAbsent(p.ctx, p.at.Join(name).Path, bytes.NewReader(noise(byte(i), size)))
			})
		}
		racing.Wait()
		winner := slices.Index(results, nil)
		for i, err := range results {
			if i != winner || winner < 0 {
				p.want(fs.ErrExist, err, fmt.Sprintf("racer %d with %d bytes, where %d has won", i, size, winner))
			}
		}
		if winner < 0 {
			p.Fatalf("nobody has written the file of %d bytes", size)
		}
		p.want(fs.ErrExist, p.store.PutIfAbsent(p.ctx, p.at.Join(name).Path, stream(noise(99, size))), "a latecomer")
		p.wantContent(p.files, name, noise(byte(winner), size))
	}
}

func testClosed(p *place) {
	files := p.connect(nil)
	p.check(files.WriteFile(p.ctx, p.url("f"), nil))
	p.check(files.Close())
	p.want(rpc.ErrClosed, failure(files.ReadFile(p.ctx, p.url("f"))), "a read after Close")
}

// testFileFaults is for object stores, where the hook sits below the retries.
func testFileFaults(p *place) {
	faults := newFaults(3)
	files := p.connect(faults.hook)
	for i := range 10 {
		name, data := fmt.Sprint("dir/", i), noise(byte(i), 1000)
		p.check(files.WriteFile(p.ctx, p.url(name), data))
		p.wantContent(files, name, data)
		staged, err := files.StageBytes(p.ctx, p.url("dir"), "file", data)
		p.check(err)
		p.wantContent(p.files, strings.TrimPrefix(staged.URL, p.dir), data)
	}
	large := noise(1, 2*bucket.PartSize+1)
	p.check(files.WriteFrom(p.ctx, p.url("dir/large"), bytes.NewReader(large)))
	p.wantContent(files, "dir/large", large)
	p.check(files.RemoveAll(p.ctx, p.url("dir")))
	p.want(fs.ErrNotExist, failure(p.files.Stat(p.ctx, p.url("dir"))), "a directory that was removed")
	faults.wantBothKinds(p)
}

// testLongListing needs more than one page.
func testLongListing(p *place) {
	var names []string
	var group errgroup.Group
	group.SetLimit(8)
	for i := range 1005 {
		name := fmt.Sprintf("%04d", i)
		names = append(names, name)
		group.Go(func() error { return p.files.WriteFile(p.ctx, p.url(name), nil) })
	}
	p.check(group.Wait())
	p.wantEntries("", names...)
	p.check(p.files.RemoveAll(p.ctx, p.dir))
	p.want(fs.ErrNotExist, failure(p.files.Stat(p.ctx, p.dir)), "a directory that was removed")
}

package stage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// dialer returns that of the user ann, on a machine with this home.
func dialer(t testing.TB, home string) *rpc.Dialer {
	d, err := rpc.NewDialer(rpc.Options{
		Config: conf.New(nil), Credentials: rpc.NewCredentials("ann"),
		Getenv: func(name string) string { return map[string]string{"HOME": home}[name] },
	})
	must(t, err)
	return d
}

// A client is one process that uses the cache.
type client struct {
	*Cache
	memo Memo
}

func newClient(t *testing.T, d *rpc.Dialer, root string) client {
	t.Helper()
	m := store.NewMounts(d)
	t.Cleanup(m.Close)
	cache, err := OpenCache(t.Context(), m, root)
	must(t, err)
	return client{cache, OpenMemo(t.Context(), m)}
}

// ship makes the application's directory, and stages a source for it.
func (c client) ship(ctx context.Context, app string, s *Source) (records.LocalResource, error) {
	if err := store.Mark(ctx, c.store, c.root.Join(app, ".keep").Path); err != nil {
		return records.LocalResource{}, err
	}
	shipment, err := c.For(ctx, app, c.memo)
	if err != nil {
		return records.LocalResource{}, err
	}
	return shipment.Stage(ctx, s)
}

func (c client) shipText(t *testing.T, app, text string) records.LocalResource {
	t.Helper()
	resource, err := c.ship(t.Context(), app, textSource(text))
	must(t, err)
	return resource
}

func textSource(text string) *Source {
	s, _ := Bytes("file", []byte(text)) // the name is sound
	return s
}

func (c client) end(t *testing.T, apps ...string) {
	for _, app := range apps {
		must(t, c.store.RemoveAll(t.Context(), c.root.Join(app).Path))
	}
}

// isFetchable reports whether a node would accept the resource.
func (c client) isFetchable(ctx context.Context, r records.LocalResource) bool {
	_, at, _ := c.mounts.Open(r.URL)
	info, err := c.store.Stat(ctx, at.Path)
	return err == nil && info.ModTime.Equal(r.ModTime)
}

func unknown(context.Context, string) bool { return false }

// A backEnd returns a root, and a function that makes a dialer whose every operation on it goes through hook.
type backEnd func(t *testing.T) (root string, dial func(hook storetest.Hook) *rpc.Dialer)

func inMemory(t *testing.T) (string, func(storetest.Hook) *rpc.Dialer) {
	disk, d := storetest.NewMemory(), dialer(t, "")
	return "file:///in-memory", func(hook storetest.Hook) *rpc.Dialer { return storetest.Dialer(d, disk, hook) }
}

func inBucket(t *testing.T) (string, func(storetest.Hook) *rpc.Dialer) {
	bucket, d := storetest.NewBucket(), dialer(t, "")
	bucket.PageSize = 3
	return "s3a://bucket/root", func(hook storetest.Hook) *rpc.Dialer { return storetest.BucketDialer(d, bucket, hook) }
}

func onEachBackEnd(t *testing.T, test func(*testing.T, backEnd)) {
	for name, b := range map[string]backEnd{"file system": inMemory, "object store": inBucket} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

func TestOnlyWhatIsOldAndUnneededIsRemoved(t *testing.T) {
	onEachBackEnd(t, func(t *testing.T, b backEnd) {
		synctest.Test(t, func(t *testing.T) {
			const day = 24 * time.Hour
			root, dial := b(t)
			c, files := newClient(t, dial(nil), root), map[string]records.LocalResource{}
			for _, name := range []string{"lives", "killed", "old", "taken again"} {
				files[name] = c.shipText(t, name, name)
			}
			time.Sleep(100 * day)
			if again := c.shipText(t, "later", "taken again"); again != files["taken again"] {
				t.Errorf("the same content gave %+v, and then %+v", files["taken again"], again)
			}
			time.Sleep(day)
			files["young"] = c.shipText(t, "young", "young")
			c.end(t, "old", "taken again", "later", "young")
			want := func(limits Limits, want ...string) {
				t.Helper()
				_, err := c.Tidy(t.Context(), limits, func(_ context.Context, app string) bool { return app == "killed" })
				must(t, err)
				for name, file := range files {
					if got := c.isFetchable(t.Context(), file); got != slices.Contains(want, name) {
						t.Errorf("within %+v, %q is kept: %v", limits, name, got)
					}
				}
			}
			want(Limits{7 * day, 100}, "lives", "taken again", "young")
			want(Limits{7 * day, 100}, "lives", "taken again", "young")
			want(Limits{7 * day, 12}, "lives", "young")
			want(Limits{}, "lives")
			c.end(t, "lives")
			want(Limits{})
			for _, dir := range []string{filesDir, usesDir, retiredDir} {
				if left, err := c.list(t.Context(), dir); err != nil || len(left) > 0 {
					t.Errorf("left in %s: %v, %v", dir, left, err)
				}
			}
		})
	})
}

// Submitters and tidiers take their steps in any order, pause for long, and die at any of them.
func TestNoApplicationLosesAFile(t *testing.T) {
	onEachBackEnd(t, func(t *testing.T, b backEnd) {
		shipped, reused, removed := 0, 0, 0
		for seed := range uint64(50) {
			synctest.Test(t, func(t *testing.T) {
				ctx := t.Context()
				root, dial := b(t)
				node, errDead := newClient(t, dial(nil), root), fmt.Errorf("the process has died, so nothing is tried again: %w", rpc.ErrClosed)
				var mu sync.Mutex
				random := rand.New(rand.NewPCG(seed, 0))
				draw := func(n int) int {
					mu.Lock()
					defer mu.Unlock()
					return random.IntN(n)
				}
				pause := func() { time.Sleep(time.Duration(1+draw(1000)) * time.Millisecond << (draw(12) / 11 * 5)) }
				process := func() client {
					steps := draw(120) + 2 // OpenCache takes one, or two
					return newClient(t, dial(func(_ context.Context, _ storetest.Op, do func() error) error {
						pause()
						mu.Lock()
						steps--
						dead := steps < 0
						mu.Unlock()
						if dead {
							return errDead
						}
						return do()
					}), root)
				}
				urls := map[string]bool{}
				var all sync.WaitGroup
				for i := range 2 {
					all.Go(func() {
						for round := range 6 {
							app := fmt.Sprint("app-", i, "-", round)
							file, err := process().ship(ctx, app, textSource("same"))
							if pause(); err == nil && !node.isFetchable(ctx, file) {
								t.Errorf("seed %d: %s has lost %s", seed, app, file.URL)
							} else if err != nil && !errors.Is(err, errDead) {
								t.Errorf("seed %d: %v", seed, err)
							}
							time.Sleep(time.Duration(draw(2)) * time.Minute)
							if err == nil && !node.isFetchable(ctx, file) {
								t.Errorf("seed %d: %s has lost %s later", seed, app, file.URL)
							}
							mu.Lock()
							if shipped++; err == nil && urls[file.URL] {
								reused++
							}
							urls[file.URL] = true
							mu.Unlock()
							node.end(t, app)
							pause()
						}
					})
					all.Go(func() {
						for range 20 {
							n, _ := process().Tidy(ctx, Limits{}, unknown)
							mu.Lock()
							removed += n
							mu.Unlock()
						}
					})
				}
				all.Wait()
				_, err := node.Tidy(ctx, Limits{}, unknown)
				must(t, err)
				if left, err := node.list(ctx, filesDir); err != nil || len(left) > 0 {
					t.Errorf("seed %d: left for ever: %v, %v", seed, left, err)
				}
			})
		}
		if reused < shipped/10 || removed < 50 {
			t.Errorf("of %d shipments %d found a copy, and %d copies were removed: too few to prove anything", shipped, reused, removed)
		}
	})
}

// Whatever step one side has reached when the other runs from start to end, the file is there.
func TestARemovalAndASubmissionMeetAtEachStep(t *testing.T) {
	onEachBackEnd(t, func(t *testing.T, b backEnd) {
		for _, tidierPauses := range []bool{true, false} {
			for step, reached := 0, true; reached; step++ {
				root, dial := b(t)
				whole := newClient(t, dial(nil), root)
				whole.shipText(t, "first", "same")
				whole.end(t, "first")

				var file records.LocalResource
				paused := func(c client) { file = c.shipText(t, "second", "same") }
				other := func(c client) {
					_, err := c.Tidy(t.Context(), Limits{}, unknown)
					must(t, err)
				}
				if tidierPauses {
					paused, other = other, paused
				}
				var mu sync.Mutex
				left := step
				reached = false
				paused(newClient(t, dial(func(_ context.Context, _ storetest.Op, do func() error) error {
					mu.Lock()
					defer mu.Unlock()
					if left--; left == -1 {
						reached = true
						other(whole)
					}
					return do()
				}), root))
				if reached && !whole.isFetchable(t.Context(), file) {
					t.Errorf("the file is lost if the tidier (%v) or else the submitter pauses at step %d", tidierPauses, step)
				}
			}
		}
	})
}

func TestTidyingIsDueOnceAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, dial := inMemory(t)
		c := newClient(t, dial(nil), root)
		must(t, c.TidyIfDue(t.Context(), Limits{}, unknown))
		file := c.shipText(t, "app", "text")
		c.end(t, "app")
		for _, want := range []bool{true, false} {
			time.Sleep(40 * time.Minute)
			must(t, c.TidyIfDue(t.Context(), Limits{}, unknown))
			if c.isFetchable(t.Context(), file) != want {
				t.Errorf("at %v the file is kept: %v", time.Now(), !want)
			}
		}
	})
}

// The fixture is never regenerated: other releases share the cache, and must see each other's uses.
func TestLayoutOfVersion1(t *testing.T) {
	root := t.TempDir()
	must(t, os.CopyFS(root, os.DirFS("testdata/v1")), os.Chmod(filepath.Join(root, "cache-v1-ann"), 0o700))
	c := newClient(t, dialer(t, ""), "file://"+root)
	if got := c.shipText(t, "new", "wanted\n"); !strings.HasSuffix(got.URL, "-7-second/file") {
		t.Errorf("got %s, want the copy that is not retired", got.URL)
	}
	_, err := c.Tidy(t.Context(), Limits{}, unknown)
	must(t, err)
	var left []string
	copies, err := c.list(t.Context(), filesDir)
	must(t, err)
	for _, name := range copies {
		left = append(left, name[strings.LastIndex(name, "-")+1:])
	}
	if slices.Sort(left); !slices.Equal(left, []string{"future", "live", "second", "strange"}) {
		t.Errorf("these copies are left: %v", left)
	}
}

func FuzzNames(f *testing.F) {
	f.Add("0123456789abcdef0123456789abcdef-12-abc.1700000000.application_1_0001")
	f.Add("0123456789abcdef0123456789abcdef-99999999999999999999-abc")
	f.Fuzz(func(t *testing.T, name string) {
		if u, ok := parseUse(name); ok && u.String() != name || !strings.HasPrefix(name, string(u.of)) {
			t.Errorf("%q is taken for %+v", name, u)
		}
		if id, ok := copyName(name).identity(); ok && (id.Size < 0 || path.Base(name) != name || strings.Contains(name, ".")) {
			t.Errorf("%q is taken for %+v", name, id)
		}
	})
}

func TestAFileThatChangesOnItsWayIsNotCached(t *testing.T) {
	local := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(local, []byte("before"), 0o600))
	root, dial := inMemory(t)
	c := newClient(t, dial(func(_ context.Context, op storetest.Op, do func() error) error {
		if op.Kind == storetest.Create {
			must(t, os.WriteFile(local, []byte("behind"), 0o600))
		}
		return do()
	}), root)
	s, err := File(local)
	must(t, err)
	if _, err := c.ship(t.Context(), "app", s); err == nil || !strings.Contains(err.Error(), "has changed while") {
		t.Fatalf("got %v", err)
	}
	_, at, err := c.mounts.Open(c.shipText(t, "next", "before").URL)
	must(t, err)
	if got, err := c.store.Read(t.Context(), at.Path); string(got) != "before" {
		t.Errorf("the next application gets %q, %v", got, err)
	}
}

func TestWithoutOwnersAPlantedFileIsNotUsed(t *testing.T) {
	onEachBackEnd(t, func(t *testing.T, b backEnd) {
		root, dial := b(t)
		c := newClient(t, dial(nil), root)
		id, err := identifyStream(t.Context(), "file", strings.NewReader("honest"))
		must(t, err)
		planted := c.dir.Join(filesDir, id.prefix()+"0", "file")
		must(t, c.store.Put(t.Context(), planted.Path, strings.NewReader("forged")))
		first := c.shipText(t, "first", "honest")
		if second := c.shipText(t, "second", "honest"); first.URL == planted.String() || second != first {
			t.Errorf("got %s and %s, with %s planted", first.URL, second.URL, planted)
		}
	})
}

func TestWithoutOwnersEachMachineChecksACopyOnce(t *testing.T) {
	bucket, reads := storetest.NewBucket(), 0
	machine := func() client {
		return newClient(t, storetest.BucketDialer(dialer(t, t.TempDir()), bucket, func(_ context.Context, op storetest.Op, do func() error) error {
			if op.Kind == storetest.Read {
				reads++
			}
			return do()
		}), "s3a://bucket/root")
	}
	uploader, other := machine(), machine()
	for i, turn := range []struct {
		client
		reads int
	}{{uploader, 0}, {uploader, 0}, {other, 1}, {other, 1}} {
		if turn.shipText(t, fmt.Sprint("app-", i), "text"); reads != turn.reads {
			t.Errorf("%d readings by turn %d, want %d", reads, i, turn.reads)
		}
	}
}

func TestACacheThatOthersCanEnterIsRefused(t *testing.T) {
	for name, plant := range map[string]func(cache string) error{
		"open":   func(cache string) error { return errors.Join(os.Mkdir(cache, 0), os.Chmod(cache, fs.ModePerm)) },
		"a file": func(cache string) error { return os.WriteFile(cache, nil, 0o600) },
		"a link": func(cache string) error { return errors.Join(os.Mkdir(cache+"2", 0o700), os.Symlink(cache+"2", cache)) },
	} {
		root := t.TempDir()
		must(t, plant(filepath.Join(root, "cache-v1-ann")))
		if _, err := OpenCache(t.Context(), store.NewMounts(dialer(t, "")), "file://"+root); !errors.Is(err, store.ErrUntrusted) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

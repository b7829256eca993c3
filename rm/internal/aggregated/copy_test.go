package aggregated_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/remotelogs"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/internal/test/effort"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rm/internal/aggregated"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

// A world has one running container on the embedded cluster. The test writes its stdout, and uploads for its node.
type world struct {
	*rm.Application

	t         *testing.T
	cluster   *yarntest.Cluster
	fs        *dfs.FS
	container records.Container
	local     string // the path of stdout on the node
	remote    string // the name of the node's aggregated file
	written   string
	uploads   int
	ifile     ifile
	outage    atomic.Bool // of the object store
}

var errOutage = errors.New("the store is down")

func inWorld(t *testing.T, site map[string]string, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		settings := bothFormats()
		settings["yarn.nodemanager.remote-app-log-dir"] = t.TempDir()
		maps.Copy(settings, site)
		started := make(chan error, 1)
		w := &world{t: t}
		w.cluster = yarntest.New(t, yarntest.Options{InMemory: true, Site: settings, Run: func(ctx context.Context, c *yarntest.Container) int {
			_, err := c.Dir()
			w.local = filepath.Join(c.Getenv("LOG_DIRS"), "stdout")
			started <- err
			return yarntest.Idle(ctx, c)
		}})
		d := storetest.BucketDialer(w.cluster.Dialer(), storetest.NewBucket(), func(_ context.Context, _ storetest.Op, do func() error) error {
			if w.outage.Load() {
				return errOutage
			}
			return do()
		})
		var client *rm.Client
		client, w.fs = open(t, d)
		var err error
		w.Application, err = client.Submit(t.Context(), rm.Spec{Unmanaged: true, NoChangeLog: true})
		must(t, err)
		am, err := w.Dialer(t.Context())
		must(t, err)
		m, err := master.Open(t.Context(), master.Options{Dialer: am})
		must(t, err)
		defer m.Close()
		task, err := m.Start(t.Context(), master.Spec{
			Name: "a", Launch: launch.Exec("a"), AtMostOnce: true, Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
		})
		must(t, err)
		must(t, <-started)
		w.container = task.Status().Container
		w.remote = remotelogs.Directories(d.Config(), d.Credentials().User(), w.ID())[0] + "/" + strings.ReplaceAll(w.container.Node.String(), ":", "_")
		test(w)
	})
}

func (w *world) write(text string) {
	f, err := os.OpenFile(w.local, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(w.t, err)
	_, err = f.WriteString(text)
	must(w.t, errors.Join(err, f.Close()))
	w.written += text
}

// snapshot reads stdout for an upload, and returns the function that completes that.
func (w *world) snapshot(k kind) (upload func()) {
	content, err := os.ReadFile(w.local)
	must(w.t, err)
	e := entry{container: w.container.ID, name: "stdout", content: string(content)}
	return func() {
		if w.uploads++; k.format == "TFile" {
			w.put(fmt.Sprint("_", 999_998+w.uploads), k.file(e)) // the times do not sort as text
		} else {
			w.ifile.codec = k.codec
			w.put("_1000000", w.ifile.upload(e))
		}
	}
}

func (w *world) put(suffix string, content []byte) {
	must(w.t, w.fs.WriteFile(w.t.Context(), w.remote+suffix, content))
}

func (w *world) end() {
	must(w.t, w.Kill(w.t.Context()))
	must(w.t, os.RemoveAll(filepath.Dir(w.local)))
}

// follow starts a follower, and returns the function that waits for it.
func (w *world) follow(tail int64) func() (string, error) {
	var text strings.Builder
	done := make(chan error, 1)
	go func() { done <- w.CopyLog(w.t.Context(), &text, w.container, rm.LogOptions{Follow: true, Tail: tail}) }()
	synctest.Wait()
	return func() (string, error) {
		err := <-done
		return text.String(), err
	}
}

func (w *world) wantFailure(target error, text string) {
	w.t.Helper()
	err := w.CopyLog(w.t.Context(), io.Discard, w.container, rm.LogOptions{})
	if !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		w.t.Errorf("got %v, want %v with %q", err, target, text)
	}
}

func TestAFollowerGetsTheLastLines(t *testing.T) {
	for _, k := range kinds() {
		for _, nodeGoes := range []bool{false, true} {
			inWorld(t, nil, func(w *world) {
				w.write("first\n")
				whole, tail := w.follow(0), w.follow(3)
				w.write("last\n")
				w.snapshot(k)()
				if w.end(); nodeGoes {
					must(w.t, w.cluster.LoseNode(w.container.Node))
				}
				for want, wait := range map[string]func() (string, error){"first\nlast\n": whole, "st\nlast\n": tail, "t\n": w.follow(2)} {
					if got, err := wait(); got != want || err != nil {
						t.Errorf("%v: followed %q, %v; want %q", k, got, err, want)
					}
				}
			})
		}
	}
}

// TestRolling writes, uploads and deletes at random, while one follower has been there from the start and one joins.
func TestRolling(t *testing.T) {
	for seed := range uint64(effort.Pick(8, 24)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inWorld(t, map[string]string{rollKey: "3600"}, func(w *world) {
				random, k := rand.New(rand.NewPCG(seed, 0)), kinds()[seed%4]
				pause := func() {
					time.Sleep(time.Duration(random.IntN(2)) * 3 * time.Second)
					synctest.Wait()
				}
				write := func() {
					var lines []byte
					for range 1 + random.IntN(2)*random.IntN(600) {
						lines = fmt.Appendf(lines, "line at %d\n", len(w.written)+len(lines))
					}
					w.write(string(lines))
					pause()
				}
				followers := map[int]func() (string, error){0: w.follow(0)}
				for round, joinIn := 0, random.IntN(5); round < 5; round++ {
					write()
					if wantLog(w.t, w.Application, w.container, "stdout", w.written); round == joinIn {
						tail := 1 + random.IntN(len(w.written)-1)
						followers[len(w.written)-tail] = w.follow(int64(tail))
					}
					upload, deletes := w.snapshot(k), k.format == "TFile" && random.IntN(3) > 0
					if !deletes {
						write()
					}
					upload()
					if pause(); deletes {
						must(w.t, os.Remove(w.local))
					}
					pause()
					wantLog(w.t, w.Application, w.container, "stdout", w.written, 1+random.IntN(len(w.written)+100))
				}
				write()
				w.snapshot(k)()
				w.end()
				for from, wait := range followers {
					if got, err := wait(); got != w.written[from:] || err != nil {
						t.Errorf("%v: followed %d bytes from %d, want %d: %v", k, len(got), from, len(w.written)-from, err)
					}
				}
				wantLog(w.t, w.Application, records.Container{ID: w.container.ID}, "stdout", w.written, 1, len(w.written)/2, len(w.written)+1)
			})
		})
	}
}

func TestEqualRolledFilesAreEachCopied(t *testing.T) {
	inWorld(t, map[string]string{rollKey: "3600"}, func(w *world) {
		for range 3 {
			w.write("tick\n")
			w.snapshot(kind{"TFile", "none"})()
			must(w.t, os.Remove(w.local))
		}
		wantLog(w.t, w.Application, w.container, "stdout", w.written)
	})
}

func TestAnUploadUnderWayIsLeftOut(t *testing.T) {
	inWorld(t, map[string]string{rollKey: "3600"}, func(w *world) {
		w.write("uploaded\n")
		w.snapshot(kind{"IFile", "none"})()
		whole, name := w.ifile.content, filepath.Base(w.remote)+"_1000000"
		w.put("_1000000", append(slices.Clone(whole), "half of the next"...))
		w.put(".tmp", []byte("half of a TFile"))
		w.end()
		w.wantFailure(rm.ErrLogsGone, "has no index")
		w.put("-checksum", slices.Concat([]byte{0, 0}, utf(name), long(int64(len(whole)))))
		wantLog(w.t, w.Application, w.container, "stdout", w.written)
	})
}

// A node of Hadoop 2 deletes a log once it has copied it, and only then gives its TFile the name.
func TestALogThatIsDeletedBeforeItsUploadEndsIsAwaited(t *testing.T) {
	for _, interval := range []string{"-1", "3600"} {
		inWorld(t, map[string]string{rollKey: interval}, func(w *world) {
			w.write("first\n")
			wait := w.follow(0)
			w.write("second\n")
			upload := w.snapshot(kind{"TFile", "none"})
			w.put(".tmp", []byte("half of a TFile"))
			must(w.t, os.Remove(w.local))
			if interval == "-1" {
				w.end()
			} else {
				w.write("the start of a new file\n")
			}
			time.Sleep(20 * time.Second)
			synctest.Wait()
			upload()
			must(w.t, w.fs.RemoveAll(w.t.Context(), w.remote+".tmp"))
			time.Sleep(20 * time.Second)
			must(w.t, w.Kill(w.t.Context()))
			if got, err := wait(); got != w.written || err != nil {
				t.Errorf("with the interval %s: followed %q, %v; want %q", interval, got, err, w.written)
			}
		})
	}
}

// A listing fails at once, or after the retries of its file system. The outages are measured from that failure.
func TestAnOutageOfTheRolledLogsIsAwaitedOrReported(t *testing.T) {
	for _, long := range []bool{false, true} {
		inWorld(t, map[string]string{rollKey: "3600", "yarn.nodemanager.remote-app-log-dir": "s3a://bucket/logs"}, func(w *world) {
			w.write("rolled\n")
			w.snapshot(kind{"TFile", "none"})()
			must(w.t, os.Remove(w.local))
			w.write("on the node\n")
			w.outage.Store(true)
			began := time.Now()
			if err := w.CopyLog(w.t.Context(), io.Discard, w.container, rm.LogOptions{}); !errors.Is(err, errOutage) {
				t.Errorf("a copy that lacks its beginning ends with %v", err)
			}
			outage := time.Since(began) + 20*time.Second
			if long {
				outage = 3*outage + 2*time.Minute
			}
			wait := w.follow(0)
			time.Sleep(outage)
			w.outage.Store(false)
			time.Sleep(time.Minute)
			must(w.t, w.Kill(w.t.Context()))
			if got, err := wait(); long && !errors.Is(err, errOutage) || !long && (got != w.written || err != nil) {
				t.Errorf("after an outage of %v: followed %q, %v", outage, got, err)
			}
		})
	}
}

func TestARolledFileThatIsCutShortIsNotPassedOver(t *testing.T) {
	inWorld(t, map[string]string{rollKey: "3600"}, func(w *world) {
		file := tfile("none", entry{container: w.container.ID, name: "stdout", content: "rolled\n"})
		w.put("_1000000", file[:len(file)-1])
		w.write("on the node\n")
		w.wantFailure(aggregated.ErrCorrupt, "has no index")
	})
}

func TestOtherFileSystems(t *testing.T) {
	for root, site := range map[string]map[string]string{
		"s3a://bucket/logs":   {},
		"viewfs://table/logs": {"fs.viewfs.mounttable.table.link./logs": "file://" + t.TempDir()},
	} {
		site["yarn.log-aggregation.TFile.remote-app-log-dir"] = root
		inWorld(t, site, func(w *world) {
			w.write("hello\n")
			w.snapshot(kind{"TFile", "gz"})()
			w.end()
			wantLog(w.t, w.Application, w.container, "stdout", w.written)
		})
	}
}

func TestWhatCannotBeRead(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		stdout := entry{container: w.container.ID, name: "stdout", content: "hello\n"}
		w.end()
		w.wantFailure(rm.ErrLogsGone, "there is no directory")
		w.put("0", []byte("another node's file is corrupt, and does not matter"))
		w.wantFailure(rm.ErrLogsGone, "has none of this container")
		for _, format := range []string{"TFile", "IFile"} {
			w.put("", kind{format, "lzo"}.file(stdout))
			w.wantFailure(errors.ErrUnsupported, `compressed with "lzo"`)
			w.wantFailure(rm.ErrLogsGone, "yarn logs -applicationId "+w.ID().String())
		}
		w.put("", []byte(strings.Repeat("text", 100)))
		w.wantFailure(rm.ErrLogsGone, "neither a TFile nor an IFile")
		w.put("", tfile("none", entry{container: w.container.ID, name: "stderr"}))
		w.wantFailure(fs.ErrNotExist, "the container has stderr")

		w.put("", tfile("none", stdout))
		wantLog(w.t, w.Application, records.Container{ID: w.container.ID}, "stdout", "hello\n")
		r, closed := io.Pipe()
		must(w.t, r.Close())
		if err := w.CopyLog(w.t.Context(), closed, w.container, rm.LogOptions{}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("copying to a closed pipe: %v", err)
		}

		must(w.t, w.fs.RemoveAll(w.t.Context(), w.remote))
		must(w.t, w.fs.MkdirAll(w.t.Context(), filepath.Dir(w.remote)+"/"+w.ID().String()+".har"))
		w.wantFailure(errors.ErrUnsupported, "Hadoop archive")
	})
}

func TestRolledLogsThatAreIncompleteSaySo(t *testing.T) {
	inWorld(t, map[string]string{rollKey: "3600"}, func(w *world) {
		w.write("rolled\n")
		w.snapshot(kind{"TFile", "lzo"})()
		w.wantFailure(errors.ErrUnsupported, "lzo")
		must(w.t, w.fs.RemoveAll(w.t.Context(), filepath.Dir(w.remote)))
		w.snapshot(kind{"TFile", "none"})()
		must(w.t, w.cluster.LoseNode(w.container.Node))
		var got strings.Builder
		if err := w.CopyLog(w.t.Context(), &got, w.container, rm.LogOptions{}); got.String() != "rolled\n" || !errors.Is(err, rpc.ErrUnavailable) {
			t.Errorf("without the node: %q, %v", &got, err)
		}
	})
}

func TestTheNodeServesWhoCannotListTheDirectory(t *testing.T) {
	inWorld(t, map[string]string{rollKey: "3600", "yarn.nodemanager.remote-app-log-dir": "oss://bucket/logs"}, func(w *world) {
		w.write("hello\n")
		wantLog(w.t, w.Application, w.container, "stdout", w.written)
		w.end()
		w.wantFailure(rm.ErrLogsGone, `"oss"`)
	})
}

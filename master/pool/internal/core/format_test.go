package core

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const fixtureFile = "../../../../testdata/pool/format-1.json"

var writeFixture = flag.Bool("fixture", false, "write the fixture of the present format, which is for a new version only")

// A fixture is a pool's values in the log, its files, and one message of each kind.
type fixture struct {
	Log, Files     map[string][]byte
	Report, Orders []byte
}

var (
	fixtureConfig = Config{Application: "first", Max: 1, Slots: 8, IdleTimeout: time.Hour, SilenceLimit: time.Hour, SpillAt: 1}
	fixtureReport = Report{
		Epoch: 2, Seq: 1, Slots: 4, Ready: true, Stuck: true, Held: []Ref{{NewID(1, 1), 300, 2}}, Returned: []Ref{{NewID(1, 1), 7, 1}},
		Ended: []EndedTry{{NewID(1, 1), Result{300, 2, OverTime, 99, []byte("part"), "late", 0}, time.Second}},
	}
	fixtureOrders = Orders{Epoch: 2, Seq: 3, Logged: 200, Recall: true, Exit: true, Cancel: []Ref{{NewID(1, 1), 7, 1}}, Run: []Try{
		{Ref{NewID(1, 1), 8, 1}, "a", "f", time.Minute, 5, []byte("x")}, {Ref{NewID(1, 1), 9, 1}, "a", "f", time.Minute, 6, nil},
	}}
	fixtureResults = []Result{
		{Index: 0, Try: 1, Digest: 1, Value: bytes.Repeat([]byte("f"), minBlock)}, // goes to a file
		{Index: 1, Try: 1, Digest: 2, Value: bytes.Repeat([]byte("b"), minBlock)}, // stays a block
		{Index: 3, Try: 1, Digest: 4, Outcome: TooLarge, Error: "large"},          // stays in the head
	}
)

// makeFixture leaves the set "map" with three results and a failure of item 2, and "once" with a try at a worker.
func makeFixture() fixture {
	var now time.Time
	f := fixture{Log: map[string][]byte{}, Files: map[string][]byte{}, Report: fixtureReport.Encode(), Orders: fixtureOrders.Encode()}
	p, epoch, _ := New(now, fixtureConfig, maps.All(f.Log), nil)
	f.Log[epoch.Key] = epoch.Value
	settle := func() {
		for range 4 {
			out := p.Advance(now)
			for _, c := range out.Commit {
				if f.Log[c.Key] = c.Value; c.Delete {
					delete(f.Log, c.Key)
				}
			}
			if out.Commit != nil {
				p.Committed(now)
			}
			if out.Spill != nil && len(f.Files) == 0 {
				data, digest := out.Spill.Data()
				f.Files["results-file"] = data
				p.Spilled(now, "results-file", digest)
			}
		}
	}
	set, _, _ := p.Open(SetSpec{Name: "map", Func: "f", Policy: Policy{Failures: 2, Interruptions: 10, Backoff: time.Second, MaxBackoff: time.Minute}})
	once, _, _ := p.Open(SetSpec{Name: "once", Func: "f", Policy: Policy{AtMostOnce: true}})
	for i := range 4 {
		p.Submit(now, set, i, uint64(i+1), nil, nil)
	}
	p.Submit(now, once, 0, 9, nil, nil)
	settle()
	worker := p.workers[0].id
	p.Report(now, worker, "", "", Report{Epoch: 1, Seq: 1, Slots: 8, Ready: true})
	settle()
	for i, r := range append(slices.Clone(fixtureResults), Result{Index: 2, Try: 1, Outcome: Failed}) {
		p.Report(now, worker, "", "", Report{Epoch: 1, Seq: i + 2, Ended: []EndedTry{{Set: set, Result: r}}})
		settle()
	}
	return f
}

func readFixture(t testing.TB) (f fixture) {
	data, err := os.ReadFile(fixtureFile)
	if err := errors.Join(err, json.Unmarshal(data, &f)); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestFormat1IsWhatIsWritten(t *testing.T) {
	if *writeFixture {
		data, err := json.MarshalIndent(makeFixture(), "", " ")
		if err := errors.Join(err, os.WriteFile(fixtureFile, append(data, '\n'), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(makeFixture(), readFixture(t)) {
		t.Error("the bytes have changed: give the format a new version and a new fixture")
	}
}

func TestFormat1Opens(t *testing.T) {
	f := readFixture(t)
	p, _, err := New(time.Time{}, fixtureConfig, maps.All(f.Log), nil)
	if err != nil {
		t.Fatal(err)
	}
	if s := p.Stats(); p.Epoch() != 2 || s.Succeeded != 2 || s.Failed != 1 || !slices.Equal(s.Failures, []Failure{{"map", 3, 1, "large"}}) {
		t.Errorf("epoch %d, %+v", p.Epoch(), s)
	}
	if s := p.byName["map"]; s.tallies[2] != (tally{failures: 1}) || s.policy != (Policy{2, 10, time.Second, time.Minute, false}) {
		t.Errorf("the map has %+v and %+v", s.tallies, s.policy)
	}
	if lost := p.byName["once"].unwritten; len(lost) != 1 || lost[0].Outcome != Lost {
		t.Errorf("the at-most-once try, whose worker is gone, has %+v", lost)
	}
	_, history, _ := p.Open(SetSpec{Name: "map"})
	replay := history.Replay()
	for _, want := range fixtureResults {
		got, err := replay.Next(want.Index, func(file string) ([]byte, error) { return f.Files[file], nil })
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	if got, err := DecodeReport(f.Report); err != nil || !reflect.DeepEqual(got, fixtureReport) {
		t.Errorf("the report is %+v, %v", got, err)
	}
	if got, err := DecodeOrders(f.Orders); err != nil || !reflect.DeepEqual(got, fixtureOrders) {
		t.Errorf("the orders are %+v, %v", got, err)
	}
}

func TestAnotherApplicationRunsAgainWhatHasFailed(t *testing.T) {
	var now time.Time
	f, config := readFixture(t), fixtureConfig
	config.Application, config.SpillAt = "second", 0
	p, _, _ := New(now, config, maps.All(f.Log), nil)
	set, history, _ := p.Open(SetSpec{Name: "map"})
	if !history.Has(0) || !history.Has(1) || history.Has(3) || len(p.byName["map"].tallies)+len(p.byName["once"].unwritten)+p.Stats().Failed > 0 {
		t.Errorf("the resumed pool has %v and %+v", history.done, p.Stats())
	}
	p.Reject(set, Result{Index: 3, Outcome: Failed, Error: "anew"})
	for _, c := range p.Advance(now).Commit {
		f.Log[c.Key] = c.Value
	}
	p, _, _ = New(now, config, maps.All(f.Log), nil)
	if got, err := p.byName["map"].logged.Replay().Next(3, nil); err != nil || got.Error != "anew" || p.Stats().Failed != 1 {
		t.Errorf("its next attempt has %+v, %v and %+v", got, err, p.Stats())
	}
}

func TestDamageIsNamed(t *testing.T) {
	f := readFixture(t)
	for key, value := range f.Log {
		for want, damaged := range map[error][]byte{ErrVersion: append([]byte{2}, value[1:]...), ErrDamaged: value[:len(value)-1]} {
			log := maps.Clone(f.Log)
			log[key] = damaged
			if _, _, err := New(time.Time{}, fixtureConfig, maps.All(log), nil); !errors.Is(err, want) || !strings.Contains(err.Error(), key) {
				t.Errorf("%s: got %v, want %v", key, err, want)
			}
		}
	}
	p, _, _ := New(time.Time{}, fixtureConfig, maps.All(f.Log), nil)
	_, err := p.byName["map"].logged.Replay().Next(0, func(file string) ([]byte, error) {
		return bytes.Replace(f.Files[file], []byte("ff"), []byte("fg"), 1), nil
	})
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "results-file") {
		t.Errorf("a changed file gives %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	fixture := readFixture(f)
	f.Add("", fixture.Report)
	f.Add("", fixture.Orders)
	f.Add("", EncodeTexts("a", ""))
	for key, value := range fixture.Log {
		f.Add(key, value)
	}
	f.Fuzz(func(t *testing.T, key string, data []byte) {
		if r, err := DecodeReport(data); err == nil {
			if again, err := DecodeReport(r.Encode()); err != nil || !reflect.DeepEqual(again, r) {
				t.Errorf("%+v has become %+v, %v", r, again, err)
			}
		}
		if o, err := DecodeOrders(data); err == nil {
			if again, err := DecodeOrders(o.Encode()); err != nil || !reflect.DeepEqual(again, o) {
				t.Errorf("%+v has become %+v, %v", o, again, err)
			}
		}
		_, _ = DecodeTexts(data)
		log := maps.Clone(fixture.Log)
		log[key] = data
		if p, _, err := New(time.Time{}, fixtureConfig, maps.All(log), nil); err == nil {
			p.Advance(time.Time{})
			for _, s := range p.sets {
				_, _ = s.logged.Replay().Next(1, func(string) ([]byte, error) { return data, nil })
			}
		}
	})
}

func TestRangesAreASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var r ranges
		indexes := rapid.SliceOfDistinct(rapid.IntRange(0, 20), rapid.ID).Draw(t, "indexes")
		for _, i := range indexes {
			r = r.with(i)
		}
		var subset, rest ranges
		for n, i := range indexes {
			if n%2 == 0 {
				subset = subset.with(i)
			} else {
				rest = rest.with(i)
			}
		}
		if got := r.without(subset); !slices.Equal(got, rest) {
			t.Fatalf("%v without %v is %v", r, subset, got)
		}
		for i, count := 21, 0; i >= 0; i-- {
			if slices.Contains(indexes, i) {
				count++
			}
			if r.has(i) != slices.Contains(indexes, i) || r.countFrom(i) != count || r.has(r.gapFrom(i)) {
				t.Fatalf("%v is wrong at %d", r, i)
			}
		}
	})
}

// Package kept is what stays of an application's private directory after its end, and for how long.
//
//	kept/record          a [Record], as JSON
//	kept/history         from changelog.Log.SaveHistory, if the application succeeded
//	kept/successor/id    the id of the application that has resumed it
//	kept/incomplete      while its log is being filled from that of the application which it resumes
//
// Beside those stay its result, its change log or the pointer to that, and the files that go with the log.
// The parties may be built from different
// releases, so the names never change.
package kept

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/yarnam/yarnam/dfs"
)

// The names below an application's directory.
const (
	History    = "kept/history"
	Successor  = "kept/successor/id"
	Incomplete = "kept/incomplete"
	// State holds files that values in the log refer to.
	State = "state"
	// Log is the change log, unless that lies apart. LogPointer then has its URL.
	Log        = "changelog"
	LogPointer = "changelog-url"

	recordFile = "kept/record"
)

const version = 1

// A Record says how long an application's directory stays, and how to tell that it has ended.
type Record struct {
	Version int `json:"version"`
	// For is how long it stays after the end.
	For time.Duration `json:"for_ns"`
	// Until is set once the directory holds only what stays. It can be removed after that time.
	Until time.Time `json:"until,omitzero"`

	// Cluster stands for the ResourceManager that the application is submitted to.
	Cluster string `json:"cluster,omitempty"`
	// Submitted is when the submission began, and PID is the process that made it.
	// Host stands for the machine, and for the namespace in which that id is valid.
	Submitted time.Time `json:"submitted,omitzero"`
	Host      string    `json:"host,omitempty"`
	PID       int       `json:"pid,omitempty"`
}

// Read returns the record in an application's directory, and whether it has one.
func Read(ctx context.Context, files *dfs.FS, dir string) (r Record, found bool, _ error) {
	name := dir + "/" + recordFile
	text, err := files.ReadFile(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return r, false, nil
	case err != nil:
		return r, false, err
	case json.Unmarshal(text, &r) != nil || r.Version != version:
		return r, false, fmt.Errorf("%s is damaged, or not of version %d", name, version)
	}
	return r, true, nil
}

// Write stores r in an application's directory.
func (r Record) Write(ctx context.Context, files *dfs.FS, dir string) error {
	r.Version = version
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return files.WriteFile(ctx, dir+"/"+recordFile, text)
}

// Trim removes the secret, the keytab and all else that does not stay from the directory of an
// application that has ended. Several may do so at once.
func Trim(ctx context.Context, files *dfs.FS, dir string) error {
	entries, err := files.List(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !slices.Contains([]string{"kept", "result", State, Log, LogPointer}, entry.Name) {
			err = errors.Join(err, files.RemoveAll(ctx, entry.URL))
		}
	}
	return err
}

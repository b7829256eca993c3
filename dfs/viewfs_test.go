package dfs_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/rpc"
)

func TestAWalkFindsEveryFileOfAMountTable(t *testing.T) {
	const link = "fs.viewfs.mounttable.cl.link."
	disk := t.TempDir()
	root := "file://" + filepath.ToSlash(disk)
	d, err := rpc.NewDialer(rpc.Options{Credentials: rpc.NewCredentials("ann"), Config: conf.New(map[string]string{
		"fs.defaultFS": "viewfs://cl", link + "/data": root + "/hot", link + "/data/old/cold": root + "/cold", link + "/x/y": root + "/y",
	})})
	check(t, err)
	files, err := dfs.New(d)
	check(t, err)
	defer files.Close()
	names := []string{"/data/a", "/data/old/b", "/data/old/cold/c", "/x/y/d"}
	for _, name := range append(names, root+"/hot/old/cold/hidden") {
		check(t, files.WriteFile(t.Context(), name, []byte(name)))
	}
	_, err = os.Stat(filepath.Join(disk, "cold", "c"))
	check(t, err)

	var (
		found []string
		walk  func(dfs.Info)
	)
	walk = func(info dfs.Info) {
		if !info.Dir {
			data, err := files.ReadFile(t.Context(), info.URL)
			check(t, err)
			found = append(found, string(data))
			return
		}
		entries, err := files.List(t.Context(), info.URL)
		check(t, err)
		for _, entry := range entries {
			walk(entry)
		}
	}
	top, err := files.Stat(t.Context(), "/")
	check(t, err)
	if walk(top); !slices.Equal(found, names) {
		t.Errorf("found %q", found)
	}
	if err := files.RemoveAll(t.Context(), "/data/old"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("removing a directory that holds a link: %v", err)
	}
}

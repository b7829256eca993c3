//go:build long

package install

import (
	"bytes"
	"path/filepath"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

func TestFromZip(t *testing.T) {
	u := newReader(t)
	version := module.Version{Path: library, Version: "v1.0.0"}
	var archive bytes.Buffer
	check(t, zip.CreateFromDir(&archive, version, u.clone))
	proxy := t.TempDir()
	files := filepath.Join(proxy, library, "@v", version.Version)
	write(t, files+".zip", archive.String())
	write(t, files+".mod", read(t, filepath.Join(u.clone, "go.mod")))
	write(t, files+".info", `{"Version": "`+version.Version+`"}`)

	u.env = append(u.env, "GOPROXY=file://"+proxy+","+u.dependencies)
	u.run("go", "get", version.String())
	u.run("go", "mod", "tidy")
	u.wantLibraryIn(u.cache)
	u.runProgram()
}

func TestFromGit(t *testing.T) {
	u := newReader(t)
	u.run("git", "config", "--global", "url.file://"+u.origin+".insteadOf", "https://"+library)
	u.env = append(u.env, "GOPRIVATE="+library)
	u.run("go", "get", library+"@main")
	u.run("go", "mod", "tidy")
	u.wantLibraryIn(u.cache)
	u.runProgram()
}

package docs

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// qualified matches rm.Spec and rm.Spec.Queue, but not a site key such as dfs.replication.
var qualified = regexp.MustCompile(`(?:^|[^\w./])([a-z]+)\.([A-Z]\w*)(?:\.([A-Z]\w*))?`)

func TestQuotedNamesExist(t *testing.T) {
	api := loadAPI(t)
	var faults []string
	for _, p := range manual(t) {
		faults = append(faults, p.unknownNames(api)...)
	}
	wantFaults(t, faults)

	// The check can fail.
	p := parsePage("a.md", "`*rm.Spec.Queue` `rm.Client.Submit(ctx)` `dfs.replication` `task.Wait` rm.Prose\n`rm.Gone`, `f(rm.Spec.Gone)`")
	wantFaults(t, p.unknownNames(api), "2: the API has no rm.Gone", "2: the API has no rm.Spec.Gone")
}

func (p page) unknownNames(api map[string]*types.Package) (faults []string) {
	for _, line := range p.prose {
		for _, span := range codeSpan.FindAllString(line.text, -1) {
			for _, m := range qualified.FindAllStringSubmatch(span, -1) {
				if pkg, ours := api[m[1]]; ours && !declares(pkg, m[2], m[3]) {
					faults = append(faults, p.fault(line.line, "the API has no %s", strings.TrimSuffix(strings.Join(m[1:], "."), ".")))
				}
			}
		}
	}
	return faults
}

func declares(pkg *types.Package, name, member string) bool {
	object := pkg.Scope().Lookup(name)
	if object != nil && member != "" {
		object, _, _ = types.LookupFieldOrMethod(object.Type(), true, pkg, member)
	}
	return object != nil
}

// loadAPI returns the public packages by name.
func loadAPI(t *testing.T) map[string]*types.Package {
	api := map[string]*types.Package{}
	_, packages := library(t)
	for _, dir := range packages {
		compiled := func(string) (io.ReadCloser, error) {
			cmd := exec.CommandContext(t.Context(), "go", "list", "-C", filepath.Join(root, dir), "-export", "-f", "{{.Export}}")
			cmd.Env, cmd.Stderr = append(os.Environ(), static), t.Output()
			name, err := cmd.Output()
			if err != nil {
				return nil, err
			}
			return os.Open(strings.TrimSpace(string(name)))
		}
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", compiled).Import(path.Join(module, dir))
		check(t, err)
		api[pkg.Name()] = pkg
	}
	return api
}

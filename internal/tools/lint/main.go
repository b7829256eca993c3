// Lint checks the one rule that golangci-lint cannot: the cores have no goroutines and no channels.
// .ci/lint runs it, with the library's directory as its argument. Its test shows that this rule and
// those in .golangci.yml each fire.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"path/filepath"
	"strings"
)

// cores are the packages that .golangci.yml also holds to its rules for a core.
var cores = []string{"master/internal/core", "master/pool/internal/core", "master/service/internal/reconcile", "amrm/internal/asks", "amrm/internal/liveness"}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: lint DIRECTORY")
	}
	findings, err := check(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if len(findings) > 0 {
		log.Fatal(strings.Join(findings, "\n"))
	}
}

// check returns a line for each use of concurrency in the cores, outside their tests.
func check(root string) (findings []string, err error) {
	positions := token.NewFileSet()
	for _, core := range cores {
		entries, err := os.ReadDir(filepath.Join(root, core))
		if err != nil {
			return nil, fmt.Errorf("a core has moved, and its rules have not: %w", err)
		}
		for _, entry := range entries {
			name := entry.Name()
			if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(positions, filepath.Join(root, core, name), nil, parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			for node := range ast.Preorder(file) {
				if what := concurrent(node); what != "" {
					line := positions.Position(node.Pos()).Line
					findings = append(findings, fmt.Sprintf("%s/%s:%d: a core has no %s", core, name, line, what))
				}
			}
		}
	}
	return findings, nil
}

// concurrent names the construct, if node is a concurrent one.
func concurrent(node ast.Node) string {
	switch node := node.(type) {
	case *ast.GoStmt:
		return "go statement"
	case *ast.SelectStmt:
		return "select"
	case *ast.ChanType, *ast.SendStmt:
		return "channel"
	case *ast.UnaryExpr:
		if node.Op == token.ARROW {
			return "channel"
		}
	}
	return ""
}

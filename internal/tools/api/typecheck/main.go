// Typecheck fails unless the packages that it is given pass the type checker, for the platform that GOOS
// and GOARCH name. It compiles nothing, and so takes seconds where a first build for a platform takes minutes.
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedImports | packages.NeedDeps}, os.Args[1:]...)
	if err != nil {
		log.Fatal(err)
	}
	if len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
		log.Fatalf("typecheck: %d packages did not pass", len(loaded))
	}
}

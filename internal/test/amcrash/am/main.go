// Am is the program that package amcrash submits, without any driver for an object store.
package main

import "github.com/yarnam/yarnam/internal/test/amcrash/program"

func main() { program.Main() }

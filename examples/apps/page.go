package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/yarnam/yarnam/master/statuspage"
)

func page(flags *flag.FlagSet) action {
	chosen := flags.String("o", "", "write to this `file`, or to stdout if it is -; the default is ID.html")
	return func(ctx context.Context, s *session) error {
		report, history, err := s.past(ctx)
		if err != nil {
			return err
		}
		if *chosen == "-" {
			return statuspage.Write(s.out, report, history)
		}
		var html bytes.Buffer
		if err := statuspage.Write(&html, report, history); err != nil {
			return err
		}
		file := cmp.Or(*chosen, s.id.String()+".html")
		if err := os.WriteFile(file, html.Bytes(), 0o666); err != nil {
			return err
		}
		_, err = fmt.Fprintln(s.out, file)
		return err
	}
}

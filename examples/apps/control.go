package main

import (
	"context"
	"flag"
	"fmt"
)

func upgrade(*flag.FlagSet) action {
	return func(ctx context.Context, s *session) error {
		if err := s.application().Upgrade(ctx, s.operand); err != nil {
			return err
		}
		_, err := fmt.Fprintf(s.out, "%s runs %s\n", s.id, s.operand)
		return err
	}
}

func kill(*flag.FlagSet) action {
	return func(ctx context.Context, s *session) error {
		if err := s.application().Kill(ctx); err != nil {
			return err
		}
		report, err := s.application().Report(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(s.out, "%s ended as %v\n", s.id, report.FinalStatus)
		// A killed master cannot remove its secret and its keytab. The history stays.
		if _, err := s.client.Clean(ctx, s.stagingDir); err != nil {
			printError(s.log, "warn:", err)
		}
		return nil
	}
}

func clean(*flag.FlagSet) action {
	return func(ctx context.Context, s *session) error {
		cleaned, err := s.client.Clean(ctx, s.stagingDir)
		for _, c := range cleaned {
			if c.KeptUntil.IsZero() {
				fmt.Fprintf(s.out, "%s: removed\n", c.ID)
			} else {
				fmt.Fprintf(s.out, "%s: kept until %s\n", c.ID, clock(c.KeptUntil))
			}
		}
		if len(cleaned) == 0 && err == nil {
			fmt.Fprintln(s.out, "nothing to clean")
		}
		return err
	}
}

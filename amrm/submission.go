package amrm

import (
	"context"
	"fmt"

	"github.com/yarnam/yarnam/internal/amenv"
	"github.com/yarnam/yarnam/internal/delegation"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// A Submission is what rm.Submit has prepared for a master. A field is zero if
// there is no such thing, and all are if the application came by another way.
type Submission struct {
	// ChangeLog is the directory to give to changelog.Open.
	ChangeLog string
	// StagingDir is the URL of the application's private directory.
	StagingDir string
	// Program is the master's own binary.
	Program records.LocalResource
	// Files are those of rm.Spec.Files, by name, to add to containers' commands.
	Files map[string]records.LocalResource

	tokens *delegation.Keeper
}

// OpenSubmission reads what rm.Submit has left in the dialer's environment. It
// is for masters that do without package master, which does this itself.
//
// If a keytab was submitted, it replaces the dialer's delegation tokens, and
// goes on doing so until [Submission.Close]. Call it first, as the tokens of a
// later attempt may have expired. ctx governs only the opening.
func OpenSubmission(ctx context.Context, d *rpc.Dialer) (*Submission, error) {
	if d == nil {
		return nil, errNoDialer
	}
	s := &Submission{ChangeLog: d.Getenv(amenv.ChangeLog), StagingDir: d.Getenv(amenv.StagingDir)}
	var err error
	if s.Program, err = amenv.DecodeProgram(d.Getenv); err == nil {
		s.Files, err = amenv.DecodeFiles(d.Getenv)
	}
	if err == nil {
		s.tokens, err = delegation.Keep(ctx, d)
	}
	if err != nil {
		return nil, fmt.Errorf("amrm: open the submission: %w", err)
	}
	return s, nil
}

// ContainerTokens returns the current tokens to launch a container with, by
// launch.Command.WithTokens. A secure cluster's nodes need them to fetch its
// files. None lets the container act as the master. It never blocks.
func (s *Submission) ContainerTokens() []records.Token { return s.tokens.ForTasks() }

// Close ends the renewal of tokens. It may be repeated, and always returns nil.
func (s *Submission) Close() error {
	s.tokens.Close()
	return nil
}

package rendezvous

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/records"
)

const programFile = "/upgrade/program"

// WriteProgram notes the program that the application has been upgraded to.
func WriteProgram(ctx context.Context, files *dfs.FS, dir string, program records.LocalResource) error {
	text, err := json.Marshal(program)
	if err != nil {
		return err
	}
	return files.WriteFile(ctx, dir+programFile, text)
}

// ReadProgram returns what [WriteProgram] last noted. It is zero if there has been no upgrade.
func ReadProgram(ctx context.Context, files *dfs.FS, dir string) (program records.LocalResource, _ error) {
	text, err := files.ReadFile(ctx, dir+programFile)
	if err != nil {
		return program, unlessAbsent(err)
	}
	if err := json.Unmarshal(text, &program); err != nil {
		return program, fmt.Errorf("%s is damaged: %w", dir+programFile, err)
	}
	return program, nil
}

package rm

import (
	"errors"
	"maps"

	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/internal/wire/script"
	"github.com/yarnam/yarnam/records"
)

// amEnv returns the variables that the AM gets from Submit, unquoted.
func (c *Client) amEnv(spec Spec, s *staged) (map[string]string, error) {
	env := map[string]string{
		amenv.StagingDir: s.place.dir, amenv.ChangeLog: s.changeLog, amenv.Keytab: spec.Keytab, amenv.Principal: spec.Principal,
		// The process may run under the NodeManager's account, which has no right to the user's files.
		amenv.User: c.dialer.Credentials().User(),
	}
	if !spec.Unmanaged && spec.Keytab != "" {
		env[amenv.Keytab] = keytabLink
	}
	if spec.Keep > 0 {
		env[amenv.Keep] = spec.Keep.String()
	}
	var errs [4]error
	if len(s.files) > 0 {
		env[amenv.Files], errs[0] = amenv.EncodeFiles(s.files)
	}
	env[amenv.Program], errs[1] = amenv.EncodeProgram(s.program)
	env[amenv.ACLs], errs[2] = amenv.EncodeACLs(spec.ACLs)
	env[amenv.Settings], errs[3] = amenv.EncodeSettings(s.settings.site)
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	maps.Copy(env, spec.Env)
	return env, errors.Join(errs[:]...)
}

// launchContext says how a node starts the AM.
func launchContext(spec Spec, s *staged, env map[string]string) records.LaunchContext {
	lc := records.LaunchContext{Tokens: s.tokens, ACLs: spec.ACLs}
	if spec.Unmanaged {
		return lc
	}
	lc.Commands = []string{spec.command()}
	lc.Files = maps.Clone(s.files)
	for _, f := range spec.Files {
		if f.TasksOnly {
			delete(lc.Files, f.name())
		}
	}
	lc.Files[programLink] = s.program
	if spec.Keytab != "" {
		lc.Files[keytabLink] = s.keytab
	}
	lc.Env = quoteEnv(env)
	s.settings.addTo(&lc)
	return lc
}

func quoteEnv(env map[string]string) map[string]string {
	quoted := make(map[string]string, len(env))
	for name, value := range env {
		quoted[name] = script.Value(value)
	}
	return quoted
}

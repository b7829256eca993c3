package rm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/internal/wire/script"
	"github.com/yarnam/yarnam/records"
)

// A Spec describes an application. The zero value runs the calling program as
// the AM, in the default queue, with recovery on.
type Spec struct {
	// Name is what YARN's pages show. The default is the program's name.
	Name string
	// Type is a word to filter applications by. The default is "yarnam".
	Type string
	// Queue is a queue's name or path. The default is the cluster's choice.
	Queue string
	// Priority orders applications within a queue. Higher numbers go first. Zero
	// is the queue's default.
	Priority int
	// Tags are words to filter applications by. They are put in lower case, as Java's client does.
	Tags []string
	// Label is the default node partition of the AM and its containers.
	// [records.DefaultPartition] is the nodes without a label, whatever the queue's default.
	Label string
	// Lifetime has the ResourceManager kill the application so long after its
	// submission. It is rounded up to seconds. Zero is the queue's default.
	Lifetime time.Duration
	// ACLs say who besides the user may see or kill the application, and read
	// the logs of all its containers.
	ACLs records.ACLs
	// LogAggregation chooses the logs that the nodes keep.
	LogAggregation LogAggregation

	// Program is the path of the local binary, or "#!" script, to run as the AM.
	// The default is the running program.
	Program string
	// Args and Env reach the AM byte for byte.
	Args []string
	Env  map[string]string
	// Files appear in the working directory of the AM, and of each task that
	// package master starts.
	Files []File
	// Resource is the size of the AM's container. Its defaults are 1024 MB and
	// one vcore. Where nodes check virtual memory, a size in which they would
	// kill a Go program is refused, and the default is raised if need be. At
	// Hadoop's default ratio the least is 640 MB, or 896 MB with cgo.
	Resource records.Resource
	// Unmanaged starts no AM: the caller is the AM, through [Application.Dialer].
	// Program, Args and Resource must then be unset, and there is one attempt.
	Unmanaged bool

	// MaxAttempts is how many failures of the AM within FailureWindow end the
	// application. The default, and usually the limit, is the cluster's
	// yarn.resourcemanager.am.max-attempts.
	MaxAttempts int
	// FailureWindow is how long a failure of the AM counts. The default is an
	// hour; a negative value is for ever.
	FailureWindow time.Duration
	// NoKeepContainers has YARN kill the containers when an attempt fails.
	NoKeepContainers bool
	// NoChangeLog creates no change log, for an AM that keeps no state in one.
	NoChangeLog bool
	// Keep is how long the application's history and result stay after its end and, unless it has
	// succeeded, its change log. Submit then also spends up to two seconds on what [Client.Clean]
	// does. Unless it is positive, the AM and [Application.Supervise] remove everything at the end.
	Keep time.Duration
	// Resume names an application in the same StagingDir that has ended without success, and whose change
	// log is still there. The new one begins with its values, and with its tasks that succeeded, results
	// included. It knows nothing of the others, so they run again with fresh retries, even if AtMostOnce.
	// Only one application can resume another: see [ErrResumed] and [ErrNotEnded].
	Resume records.ApplicationID

	// StagingDir is where the application gets a private directory, named by its
	// id, for its files and change log. The user's cache is there too. It is a name
	// as package dfs takes them, and all nodes must reach it. The default is the
	// site's yarnam.staging-dir, or else .yarnam in the user's home on fs.defaultFS.
	// A user who cannot have that gets a private directory in the site's
	// yarn.app.mapreduce.am.staging-dir, or else in /tmp.
	StagingDir string
	// FileSystems names, as package dfs takes names, what else the application reads or
	// writes on a secure cluster, such as hdfs://archive/. It gets the tokens for each. It
	// has those for fs.defaultFS, with all its mounts, and for its own files in any case.
	FileSystems []string
	// ChangeLogDir puts the change log elsewhere than the staged files, as on HDFS
	// where those are in an object store. The log gets a private directory there,
	// which is removed with the application's own. The default is the site's
	// yarnam.change-log-dir, if it has one.
	ChangeLogDir string
	// NoCache stages everything in the application's own directory. Otherwise the
	// program and the site's settings go to the user's cache, as do the Files that
	// ask for it: see [File.Cache].
	NoCache bool
	// Progress, if set, is called once a second for each upload that is under way,
	// and at the end of those. The calls come one at a time, on a goroutine of their
	// own, and Submit waits for the last.
	Progress func(Upload)
	// Keytab is the path of a local keytab, with which the AM gets new tokens
	// for as long as it runs. Without one a secure application lasts only as
	// long as its first tokens, usually a week. The keytab is put in no task's
	// container, but it is staged as the user, so a task's HDFS token can read it.
	Keytab string
	// Principal picks one of the keytab's principals, if it has several.
	Principal string
	// KeepTokens stops the ResourceManager from cancelling the application's
	// delegation tokens when it ends, for work that goes on with them. It is implied
	// when Submit passes on a token that the submitter holds, as inside another job.
	KeepTokens bool
}

// LogAggregation chooses the log files that nodes copy to the cluster's file
// system, where yarn.log-aggregation-enable is on. The zero value is all of
// them, once the application has ended. Patterns are Java regular expressions,
// which match any part of a file's name.
type LogAggregation struct {
	// Include and Exclude choose the files to copy when the application ends.
	Include, Exclude string
	// RolledInclude and RolledExclude choose those to copy, and then delete,
	// while it runs, as often as the nodes'
	// yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds says.
	RolledInclude, RolledExclude string
	// Policy is the full name of the Java class that chooses the containers, and
	// PolicyParameters are for that class. The default is the node's.
	Policy, PolicyParameters string
}

// The names that Submit's own files have in the AM's working directory.
const (
	programLink = "appmaster"
	keytabLink  = "appmaster.keytab"
)

const (
	defaultMemoryMB      = 1024
	defaultFailureWindow = time.Hour
)

func (s Spec) resource() records.Resource {
	r := s.Resource
	r.MemoryMB, r.VCores = cmp.Or(r.MemoryMB, defaultMemoryMB), cmp.Or(r.VCores, 1)
	return r
}

// command is the AM's command line, quoted for the NodeManager.
func (s Spec) command() string {
	words := []script.Word{script.Literal("./" + programLink)}
	for _, arg := range s.Args {
		words = append(words, script.Literal(arg))
	}
	return script.Command(words...)
}

// validate finds the mistakes that need no I/O to find.
func (s Spec) validate() error {
	switch {
	case s.Unmanaged && (s.Program != "" || len(s.Args) > 0 || !s.Resource.IsZero()):
		return errors.New("an unmanaged AM is not started by YARN: leave Program, Args and Resource unset")
	case hasNegative(s.Resource):
		return fmt.Errorf("the Resource (%v) has a negative amount", s.Resource)
	case s.MaxAttempts < 0 || s.MaxAttempts > math.MaxInt32:
		return fmt.Errorf("MaxAttempts is %d; use 0 for the cluster's default", s.MaxAttempts)
	case s.Priority < 0 || s.Priority > math.MaxInt32:
		return fmt.Errorf("the Priority is %d, and must be from 0 to %d", s.Priority, math.MaxInt32)
	case s.Lifetime < 0:
		return fmt.Errorf("the Lifetime is %v; use 0 for the queue's default", s.Lifetime)
	case s.NoChangeLog && s.Resume != (records.ApplicationID{}):
		return errors.New("to Resume takes a change log, and NoChangeLog is set")
	case s.Principal != "" && s.Keytab == "":
		return errors.New("a Principal needs a Keytab")
	}
	if err := script.CheckText(s.command()); err != nil {
		return fmt.Errorf("the command line (Args) %w", err)
	}
	return errors.Join(validateEnv(s.Env), validateFiles(s.Files), script.CheckSize(quoteEnv(s.Env), s.command()))
}

func hasNegative(r records.Resource) bool {
	return slices.Min(slices.AppendSeq([]int64{r.MemoryMB, int64(r.VCores)}, maps.Values(r.Custom))) < 0
}

func validateEnv(env map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if err := script.CheckVariable(name); err != nil {
			return fmt.Errorf("in Env, %w", err)
		}
		if amenv.Has(name) {
			return fmt.Errorf("in Env, the variable %s is Submit's own", name)
		}
		if err := script.CheckText(script.Value(env[name])); err != nil {
			return fmt.Errorf("in Env, the value of %s %w", name, err)
		}
	}
	return nil
}

package records

import "time"

// A LaunchContext tells a NodeManager what to run, in YARN's raw terms: the
// node rewrites Commands and Env as text and passes them through a shell.
// Package launch builds contexts whose values arrive unchanged.
type LaunchContext struct {
	Commands    []string
	Env         map[string]string
	Files       map[string]LocalResource // by name in the working directory
	ServiceData map[string]Secret        // by auxiliary service
	Tokens      []Token                  // for localizing Files, and for the process itself
	ACLs        ACLs
	Relaunch    Relaunch
}

// ACLs say who else may see or change an application. Each is in Hadoop's
// form: "user1,user2 group1,group2", or "*" for everyone.
type ACLs struct {
	View, Modify string
}

// A Relaunch is the NodeManager's own retry policy: it runs a failed process
// again in the same container, and tells nobody. The zero value never does.
type Relaunch struct {
	Max      int           // how often; it may be [Unlimited]
	Codes    []int         // the exit codes that count; none means all
	Interval time.Duration // the pause before each
	Window   time.Duration // failures older than this are forgotten; zero never forgets
}

// A LocalResource is a file that the node copies before the container starts.
type LocalResource struct {
	URL        string
	Size       int64
	ModTime    time.Time // must equal the file's, to the millisecond
	Type       FileType
	Visibility Visibility
	Pattern    string // for a PatternArchive, the entries to unpack
}

// A FileType says what the node does with a [LocalResource].
type FileType int

const (
	// File is copied as it is, and made executable.
	File FileType = iota
	// Archive is unpacked into a directory. Its URL must end in .zip, .jar,
	// .tar, .tar.gz or .tgz.
	Archive
	// PatternArchive is a jar that is kept whole and also unpacked in part.
	PatternArchive
)

func (t FileType) String() string {
	return enumName(t, "FileType", []string{"file", "archive", "pattern"})
}

// A Visibility says who shares a node's cached copy of a [LocalResource].
type Visibility int

const (
	// VisibleToApplication copies are deleted when the application ends.
	VisibleToApplication Visibility = iota
	// VisibleToUser copies serve all of the user's applications.
	VisibleToUser
	// VisibleToAll copies serve everyone. The file must be readable by all.
	VisibleToAll
)

func (v Visibility) String() string {
	return enumName(v, "Visibility", []string{"application", "user", "all"})
}

package stage

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The directories of a cache. Programs of several releases may share one, so its layout never changes
// but with the version in its name. What a release does not understand in it, it leaves alone.
//
//	cache-v1-USER/
//	  files/COPY/NAME          a staged file. COPY is DIGEST-SIZE-RANDOM
//	  uses/COPY.TIME.APP       the application APP took the copy at TIME, in seconds since 1970
//	  uses/COPY.TIME.ended     the same, of an application that needs it no more
//	  retired/COPY             the copy is being removed, and no further application may take it
//	  tidied/TIME              when the last search for old copies began
//
// All but the staged files are empty.
const (
	filesDir   = "files"
	usesDir    = "uses"
	retiredDir = "retired"
	tidiedDir  = "tidied"

	endedApp     = "ended"
	randomLength = 12
)

// CacheName returns the name of a user's cache, in the directory that holds the applications' own.
func CacheName(user string) string { return "cache-v1-" + safeName(user) }

// An identity stands for a file's name and content.
type identity struct {
	Digest string
	Size   int64
}

// A copyName names one upload of a file. It is never used for another, so a node finds the time that
// it was told, and a removal that comes late hits nothing new.
type copyName string

func (id identity) prefix() string { return fmt.Sprintf("%s-%d-", id.Digest, id.Size) }

func (id identity) newCopy() copyName {
	return copyName(id.prefix() + strings.ToLower(rand.Text()[:randomLength]))
}

var copyPattern = regexp.MustCompile(`^([0-9a-f]{32})-([0-9]+)-[0-9a-z]+$`)

// identity reports false for a name that is not a copy's.
func (c copyName) identity() (identity, bool) {
	parts := copyPattern.FindStringSubmatch(string(c))
	if parts == nil {
		return identity{}, false
	}
	size, err := strconv.ParseInt(parts[2], 10, 64)
	return identity{parts[1], size}, err == nil
}

// A use records that an application has taken a copy.
type use struct {
	of   copyName
	time int64 // by the submitter's clock, on which only the order of removal depends
	app  string
}

func newUse(of copyName, app string) use { return use{of, time.Now().Unix(), app} }

func (u use) String() string { return fmt.Sprintf("%s.%d.%s", u.of, u.time, u.app) }

// parseUse reports false for a name that [use.String] does not give. The result still names any copy.
func parseUse(name string) (u use, ok bool) {
	of, rest, _ := strings.Cut(name, ".")
	seconds, app, _ := strings.Cut(rest, ".")
	u.of, u.app = copyName(of), app
	u.time, _ = strconv.ParseInt(seconds, 10, 64) // or else the names differ
	return u, app != "" && u.String() == name
}

package store

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/bucket"
	"github.com/yarnam/yarnam/internal/storage/seam"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// driverOf has, for the scheme of each object store, the package below dfs that holds its driver.
var driverOf = map[string]string{
	"s3a": "s3", "s3": "s3",
	"wasb": "azure", "wasbs": "azure", "abfs": "azure", "abfss": "azure",
	"gs": "gcs",
}

// IsObject reports whether l is in an object store. Those have no owners or modes.
func (l Location) IsObject() bool { return driverOf[l.Scheme] != "" }

type openBucket struct {
	site    *bucket.Site
	objects *Objects
}

// bucket returns the bucket that holds l. It sends no request.
func (m *Mounts) bucket(l Location) (openBucket, error) {
	driver, ok := seam.Get(m.dialer).(bucket.Driver)
	if !ok {
		driver = bucket.Registered(driverOf[l.Scheme])
	}
	if driver == nil {
		return openBucket{}, missingDriver(l.Scheme)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return openBucket{}, rpc.ErrClosed
	}
	root := l.at("/")
	if b, ok := m.buckets[root]; ok {
		return b, nil
	}
	site, err := bucket.NewSite(m.dialer, l.Scheme, l.Authority)
	if err != nil {
		return openBucket{}, err
	}
	b, err := driver(site)
	if err != nil {
		site.Close()
		return openBucket{}, err
	}
	m.buckets[root] = openBucket{site, newObjects(b, root)}
	return m.buckets[root], nil
}

// KeyTokens returns, for the buckets that hold names, the keys that their drivers have from the settings, as tokens
// for containers. A name on another file system has none, and nor has one whose driver is not imported. Settings that a
// driver refuses are a warning, as only the containers may use that bucket.
func (m *Mounts) KeyTokens(names ...string) (tokens []records.Token) {
	for _, name := range names {
		l, err := m.Locate(name)
		if err != nil || !l.IsObject() {
			continue
		}
		b, err := m.bucket(l)
		if err != nil {
			if !errors.Is(err, unsupportedError{}) {
				m.dialer.Logger().Warn("the application gets no keys for a place that it may use", zap.Stringer("place", l), zap.Error(err))
			}
			continue
		}
		token, ok := b.site.Token()
		if ok && !slices.ContainsFunc(tokens, func(t records.Token) bool { return t.Service == token.Service }) {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

func missingDriver(scheme string) error {
	return fmt.Errorf(`%w %q: add import _ "github.com/yarnam/yarnam/dfs/%s" to the program, or set yarnam.staging-dir to a directory on HDFS`,
		unsupportedError{}, scheme, driverOf[scheme])
}

// bucketIn returns the authority of an object store's URL. On Azure that has the container as its user.
func bucketIn(u *url.URL) (string, error) {
	_, hasPassword := u.User.Password()
	onAzure := driverOf[u.Scheme] == "azure"
	switch {
	case hasPassword, u.User != nil && !onAzure,
		u.User == nil && strings.Contains(u.Host, ":") && strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@"): // as in ID:/KEY@BUCKET
		return "", fmt.Errorf("%s URL with a key in it: every user of the cluster could read that; put keys in the site's files", u.Scheme)
	case onAzure && u.Host != "" && u.User.Username() == "":
		return "", fmt.Errorf("%s://%s names no container: want %[1]s://CONTAINER@%[2]s/PATH", u.Scheme, u.Host)
	case onAzure && u.Host != "":
		return u.User.Username() + "@" + u.Host, nil
	}
	return u.Host, nil
}

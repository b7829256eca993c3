package store

import (
	"fmt"
	"net/url"
)

// driverOf has, for the scheme of each object store, the package below dfs that holds its driver.
var driverOf = map[string]string{
	"s3a": "s3", "s3": "s3",
	"wasb": "azure", "wasbs": "azure", "abfs": "azure", "abfss": "azure",
	"gs": "gcs",
}

// IsObject reports whether l is in an object store. Those issue no tokens, and have no owners or modes.
func (l Location) IsObject() bool { return driverOf[l.Scheme] != "" }

func missingDriver(scheme string) error {
	return fmt.Errorf(`%w %q: add import _ "github.com/yarnam/yarnam/dfs/%s" to the program, or set yarnam.staging-dir to a directory on HDFS`,
		unsupportedError{}, scheme, driverOf[scheme])
}

// bucketIn returns the authority of an object store's URL. On Azure that has the container as its user.
func bucketIn(u *url.URL) (string, error) {
	_, hasPassword := u.User.Password()
	onAzure := driverOf[u.Scheme] == "azure"
	switch {
	case hasPassword, u.User != nil && !onAzure:
		return "", fmt.Errorf("%s URL with a key in it: every user of the cluster could read that; put keys in the site's files", u.Scheme)
	case onAzure && u.Host != "" && u.User.Username() == "":
		return "", fmt.Errorf("%s://%s names no container: want %[1]s://CONTAINER@%[2]s/PATH", u.Scheme, u.Host)
	case onAzure && u.Host != "":
		return u.User.Username() + "@" + u.Host, nil
	}
	return u.Host, nil
}

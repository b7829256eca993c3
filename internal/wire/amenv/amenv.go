// Package amenv names the environment variables through which rm.Submit tells
// an ApplicationMaster what it has prepared, and gives their encoding.
//
// The submitter and the AM may be built from different releases, so names and
// encodings never change.
package amenv

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/yarnam/yarnam/records"
)

// The variables. Each is unset when there is nothing to tell.
const (
	// ChangeLog is the URL of the change log's directory.
	ChangeLog = "YARNAM_CHANGE_LOG"
	// StagingDir is the URL of the application's private directory.
	StagingDir = "YARNAM_STAGING_DIR"
	// Keytab is the name of a keytab in the AM's working directory, or its
	// path for an unmanaged AM.
	Keytab = "YARNAM_KEYTAB"
	// Principal is whom to log in as with that keytab.
	Principal = "YARNAM_PRINCIPAL"
	// Files holds the files submitted with the application, without the
	// program and the keytab. See [DecodeFiles].
	Files = "YARNAM_FILES"
	// Program holds the staged binary of the AM. See [DecodeProgram].
	Program = "YARNAM_PROGRAM"
	// ACLs holds the application's ACLs. See [DecodeACLs].
	ACLs = "YARNAM_ACLS"
	// Settings holds the staged site file with the submitter's settings. See [DecodeSettings].
	Settings = "YARNAM_SETTINGS"
	// Site is the path of that file in a container, the AM's or a task's.
	Site = "YARNAM_SITE"
	// Keep is set if the history, and the log of a failure, are to stay after the end.
	Keep = "YARNAM_KEEP"
)

// The names that Submit's settings have in a container's working directory.
const (
	SiteLink     = ".yarnam-site.xml"
	Krb5ConfLink = ".yarnam-krb5.conf"
)

// User is Hadoop's own variable for the user whom a process without a Kerberos login acts as.
const User = "HADOOP_USER_NAME"

// Has reports whether name is one of the variables.
func Has(name string) bool {
	return slices.Contains([]string{ChangeLog, StagingDir, Keytab, Principal, Files, Program, ACLs, Settings, Site, Keep}, name)
}

// EncodeFiles returns the value of [Files].
func EncodeFiles(files map[string]records.LocalResource) (string, error) { return encode(files) }

// EncodeProgram returns the value of [Program].
func EncodeProgram(program records.LocalResource) (string, error) { return encode(program) }

// EncodeACLs returns the value of [ACLs].
func EncodeACLs(acls records.ACLs) (string, error) { return encode(acls) }

// EncodeSettings returns the value of [Settings].
func EncodeSettings(site records.LocalResource) (string, error) { return encode(site) }

// DecodeACLs reads [ACLs]. It returns the zero value if that is unset.
func DecodeACLs(getenv func(string) string) (records.ACLs, error) {
	return decode[records.ACLs](getenv, ACLs)
}

// DecodeSettings reads [Settings]. It returns the zero value if that is unset.
func DecodeSettings(getenv func(string) string) (records.LocalResource, error) {
	return decode[records.LocalResource](getenv, Settings)
}

// DecodeFiles reads [Files]. It returns nil if that is unset.
func DecodeFiles(getenv func(string) string) (map[string]records.LocalResource, error) {
	return decode[map[string]records.LocalResource](getenv, Files)
}

// DecodeProgram reads [Program]. It returns the zero value if that is unset.
func DecodeProgram(getenv func(string) string) (records.LocalResource, error) {
	return decode[records.LocalResource](getenv, Program)
}

// AddSite gives a container the staged settings, unless its environment names site files of its own.
func AddSite(lc *records.LaunchContext, site records.LocalResource) {
	if site.URL != "" && lc.Env["HADOOP_CONF_DIR"] == "" && lc.Env["YARN_CONF_DIR"] == "" {
		lc.Files[SiteLink], lc.Env[Site] = site, "$PWD/"+SiteLink
	}
}

// encode gives the zero value no text, so that its variable stays unset.
func encode[T any](value T) (string, error) {
	if reflect.ValueOf(value).IsZero() {
		return "", nil
	}
	text, err := json.Marshal(value)
	return string(text), err
}

func decode[T any](getenv func(string) string, name string) (T, error) {
	var value, zero T
	text := getenv(name)
	if text == "" {
		return zero, nil
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return zero, fmt.Errorf("$%s is not as rm.Submit sets it: %w", name, err)
	}
	return value, nil
}

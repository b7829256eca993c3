// Package amenv names the environment variables through which rm.Submit tells
// an ApplicationMaster what it has prepared, and gives their encoding.
//
// The submitter and the AM may be built from different releases, so names and
// encodings never change.
package amenv

import (
	"encoding/json"
	"fmt"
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
)

// Has reports whether name is one of the variables.
func Has(name string) bool {
	return slices.Contains([]string{ChangeLog, StagingDir, Keytab, Principal, Files, Program}, name)
}

// EncodeFiles returns the value of [Files].
func EncodeFiles(files map[string]records.LocalResource) (string, error) { return encode(files) }

// EncodeProgram returns the value of [Program].
func EncodeProgram(program records.LocalResource) (string, error) { return encode(program) }

// DecodeFiles reads [Files]. It returns nil if that is unset.
func DecodeFiles(getenv func(string) string) (map[string]records.LocalResource, error) {
	return decode[map[string]records.LocalResource](getenv, Files)
}

// DecodeProgram reads [Program]. It returns the zero value if that is unset.
func DecodeProgram(getenv func(string) string) (records.LocalResource, error) {
	return decode[records.LocalResource](getenv, Program)
}

func encode[T any](value T) (string, error) {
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

package stage

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// CheckNoCredentials fails if the source is a local file of credentials, by its first bytes, or is the keytab
// at the given path, if any. In a directory it looks for that keytab, and for others that are named *.keytab.
func (s *Source) CheckNoCredentials(keytab string) error {
	own, _ := os.Stat(keytab) // nil is the same as no file
	check := func(local string, info fs.FileInfo, read bool) error {
		var kind string
		if os.SameFile(own, info) {
			kind = "the application's keytab"
		} else if read {
			kind = credentialsIn(local)
		}
		if kind != "" {
			return fmt.Errorf("%s is %s, which must not outlast the application in a cache; ship it without Cache", local, kind)
		}
		return nil
	}
	if s.info != nil {
		return check(s.origin, s.info, true)
	}
	for _, e := range s.entries {
		if err := check(e.local, e.info, e.info.Mode().IsRegular() && strings.HasSuffix(e.name, ".keytab")); err != nil {
			return err
		}
	}
	return nil
}

// credentialsIn returns what kind of credentials a file holds, if its beginning shows any.
func credentialsIn(local string) string {
	file, err := os.Open(local)
	if err != nil {
		return "" // then it cannot be staged either
	}
	defer func() { _ = file.Close() }()
	head := make([]byte, 64)
	_, _ = io.ReadFull(file, head) // a shorter file leaves zeros
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts("\x05\x02\x00\x00") && head[6] == 0 && head[7] > 0 && head[7] <= 4: // the parts of its first principal's name
		return "a keytab"
	case starts("\x05\x04\x00\x0c\x00\x01\x00\x08"), starts("\x05\x04\x00\x00\x00\x00\x00\x01"):
		return "a Kerberos ticket cache"
	case starts("HDTS\x00"), starts("HDTS\x01"):
		return "a file of Hadoop's tokens"
	case starts("\xce\xce\xce\xce\x00\x00\x00\x02"):
		return "a Java key store"
	case bytes.Contains(head, []byte("-----BEGIN ")) && bytes.Contains(head, []byte(" PRIVATE KEY-----")):
		return "a private key"
	}
	return ""
}

package service

import (
	"net"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/master/service/internal/reconcile"
	"github.com/yarnam/yarnam/records"
)

// Recode reads a record of the service web, and writes it again.
func Recode(key, value string) (string, error) {
	core := reconcile.New(0)
	if key != "web" {
		core.Restore("web", reconcile.Plan{})
	}
	writers := map[string]records.ApplicationID{}
	s, err := restoreRecord(core, key, []byte(value), writers, func(string) bool { return true })
	switch {
	case err != nil:
		return "", err
	case key == s.Name():
		return string(encode(storedPlan{format, writers[key], s.Plan})), nil
	}
	return string(encode(s.All()[len(s.All())-1])), nil
}

func FuzzRecord(f *testing.F) {
	f.Add("web", `{"format":1,"replicas":4}`)
	f.Add("web/3", `{"instances":[{"serial":4,"host":"node","ports":{"http":1}},null]}`)
	f.Fuzz(func(t *testing.T, key, value string) {
		if once, err := Recode(key, value); err == nil {
			if twice, err := Recode(key, once); err != nil || len(twice) > len(once) {
				t.Errorf("%s is read as %s, %v", once, twice, err)
			}
		}
	})
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{":80", "[::]:80\r\n", "\uFEFFnode-1.example:65535", "a,b:1", "[fe80::1%eth0]:080", "x:65536"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := parseAddress(text, "node")
		if err != nil {
			return
		}
		again, _ := parseAddress(address, "other")
		if host, _, err := net.SplitHostPort(address); err != nil || host == "" || again != address || strings.ContainsAny(address, ", \n$") {
			t.Errorf("%q is taken as %q", text, address)
		}
	})
}

package statuspage

import "testing"

func TestHostsToBindAndPublish(t *testing.T) {
	for _, c := range []struct{ asked, own, bind, name string }{
		{"", "am.invalid", "", "am.invalid"},
		{"", "localhost", "localhost", "localhost"},
		{"", "::1", "::1", "::1"},
		{"0.0.0.0", "am.invalid", "0.0.0.0", "am.invalid"},
		{"192.0.2.1", "am.invalid", "192.0.2.1", "192.0.2.1"},
	} {
		if bind, name := hosts(c.asked, c.own); bind != c.bind || name != c.name {
			t.Errorf("%+v: got %q and %q", c, bind, name)
		}
	}
}

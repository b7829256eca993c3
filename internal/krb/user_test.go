package krb

import "testing"

const siteRules = `
	RULE:[1:$1@$0](hdfs-prod@HADOOP\.TEST)s/.*/hdfs/
	RULE:[1:$1@$0]((?!admin).*@JAVA.ONLY)s/@.*//
	RULE:[1:$1@$0](.*@CORP\.TEST)s/@.*///L
	RULE:[2:$1/$2](etl/.*)s/[.\x2f]/_/g
	RULE:[2:$2;$1](.*;app)s/([a-z]+);app/$1x/
	DEFAULT`

func TestUserNames(t *testing.T) {
	for principal, want := range map[string]string{
		"hdfs-prod@HADOOP.TEST":  "hdfs",
		"hdfs-prod2@HADOOP.TEST": "hdfs-prod2",
		"Alice@CORP.TEST":        "alice",
		"Alice/admin@CORP.TEST":  "Alice",
		"etl/a.b@HADOOP.TEST":    "etl_a_b",
		"app/web@HADOOP.TEST":    "webx",
	} {
		if got := ParsePrincipal(principal).User(siteRules); got != want {
			t.Errorf("%s is %q, want %q", principal, got, want)
		}
	}
}

func FuzzUserRules(f *testing.F) {
	f.Add("etl/a.b@CORP.TEST", siteRules)
	f.Fuzz(func(t *testing.T, principal, rules string) {
		p := ParsePrincipal(principal)
		p.User(rules)
		if got := p.User("RULE:[99999:$0]"); got != p.Primary() {
			t.Errorf("a rule that does not apply gave %q", got)
		}
	})
}

package hadoop

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Realm is the Kerberos realm of secure clusters.
const Realm = "YARNAM.TEST"

const krb5Conf = `[libdefaults]
  %[3]s
  default_realm = %[1]s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  rdns = false
  udp_preference_limit = 1

[realms]
  %[1]s = {
    kdc = %[2]s
  }
`

const kdcConf = `[kdcdefaults]
  kdc_listen = %[2]s
  kdc_tcp_listen = %[2]s

[realms]
  %[1]s = {
    %[4]s
    database_name = %[3]s/principal
    key_stash_file = %[3]s/stash
    max_renewable_life = 7d
  }

[logging]
  kdc = STDERR
`

// KDCOptions describe a Kerberos realm.
type KDCOptions struct {
	Realm         string   // default: [Realm]
	Libdefaults   []string // lines for that section of krb5.conf, which override ours
	RealmSettings []string // lines for the realm's section of kdc.conf, likewise
}

// A KDC is MIT Kerberos's key distribution centre, on loopback.
type KDC struct {
	Realm   string
	Address string

	dir    string
	daemon *daemon
}

// NewKDC runs a KDC with no principals for the rest of the test. It needs no
// Java and no cluster, and does not queue.
func NewKDC(t testing.TB, opts KDCOptions) *KDC {
	t.Helper()
	dir := t.TempDir()
	w, err := startWarden(dir)
	must(t, err)
	t.Cleanup(func() { must(t, w.sweep()) })
	k, err := startKDC(dir, FreePort(), opts)
	must(t, err)
	return k
}

// ConfigFile returns the path of the realm's krb5.conf.
func (k *KDC) ConfigFile() string { return filepath.Join(k.dir, "krb5.conf") }

// Admin runs one command of kadmin.local, such as "modprinc -maxlife 1m alice".
// Its words are split at spaces.
func (k *KDC) Admin(t testing.TB, query string) {
	t.Helper()
	must(t, run(k.command("kadmin.local", strings.Fields(query)...)))
}

// AddPrincipal adds a principal with a random key, and returns the path of its
// keytab. The flags are those of kadmin's addprinc.
func (k *KDC) AddPrincipal(t testing.TB, name string, flags ...string) (keytab string) {
	t.Helper()
	keytab = filepath.Join(t.TempDir(), "keytab")
	must(t, k.addPrincipal(name, keytab, flags...))
	return keytab
}

// Kinit returns the path of a new ticket cache. The flags are those of kinit.
func (k *KDC) Kinit(t testing.TB, principal, keytab string, flags ...string) (cache string) {
	t.Helper()
	cache = filepath.Join(t.TempDir(), "ccache")
	must(t, k.kinit(cache, principal, keytab, flags...))
	return cache
}

func startKDC(dir, port string, opts KDCOptions) (*KDC, error) {
	k := &KDC{Realm: cmp.Or(opts.Realm, Realm), Address: net.JoinHostPort("127.0.0.1", port), dir: dir}
	k.daemon = &daemon{
		address: k.Address, logPath: filepath.Join(dir, "kdc.log"), ready: logged("commencing operation"),
		command: func() *exec.Cmd { return k.command("krb5kdc", "-n") },
	}
	if err := errors.Join(
		writeFile(k.ConfigFile(), fmt.Sprintf(krb5Conf, k.Realm, k.Address, strings.Join(opts.Libdefaults, "\n  "))),
		writeFile(filepath.Join(dir, "kdc.conf"), fmt.Sprintf(kdcConf, k.Realm, k.Address, dir, strings.Join(opts.RealmSettings, "\n    "))),
		run(k.command("kdb5_util", "create", "-s", "-P", rand.Text())),
	); err != nil {
		return nil, fmt.Errorf("creating a realm (Debian's krb5-kdc, krb5-admin-server and krb5-user have the tools): %w", err)
	}
	if err := k.daemon.launch(); err != nil {
		return nil, err
	}
	return k, k.daemon.awaitReady()
}

func (k *KDC) addPrincipal(name, keytab string, flags ...string) error {
	if err := run(k.command("kadmin.local", slices.Concat([]string{"addprinc", "-randkey"}, flags, []string{name})...)); err != nil {
		return err
	}
	return run(k.command("kadmin.local", "ktadd", "-norandkey", "-k", keytab, name))
}

func (k *KDC) kinit(cache, principal, keytab string, flags ...string) error {
	return run(k.command("kinit", slices.Concat([]string{"-c", "FILE:" + cache, "-kt", keytab}, flags, []string{principal})...))
}

// command returns a tool of MIT Kerberos that knows only this realm.
func (k *KDC) command(tool string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(tool); err != nil {
		tool = filepath.Join("/usr/sbin", tool) // not on an ordinary user's PATH
	}
	cmd := exec.Command(tool, args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "KRB5_CONFIG=" + k.ConfigFile(), "KRB5_KDC_PROFILE=" + filepath.Join(k.dir, "kdc.conf"),
	}
	return cmd
}

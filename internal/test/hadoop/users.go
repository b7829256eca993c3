package hadoop

import (
	"errors"
	"io/fs"
	"os/exec"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"
	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// The users of every cluster. None has an account on the machine. Containers run under the
// account of the tests, which has no rights and no home on HDFS.
const (
	// Superuser is that of HDFS.
	Superuser = "hdfs"
	// Admin is YARN's administrator.
	Admin = "yarn"
	// Submitter is an ordinary user.
	Submitter = "dana"
)

// User returns [Submitter], whom [Cluster.Env] logs in, and who has a home on HDFS
// and, on a secure cluster, a principal.
func (*Cluster) User() string { return Submitter }

// Env returns the variables that a client needs, as NAME=value: HADOOP_CONF_DIR, and
// HADOOP_USER_NAME or, on a secure cluster, KRB5_CONFIG and KRB5CCNAME.
func (c *Cluster) Env() []string { return c.envOf(Submitter) }

// Getenv looks a variable up in [Cluster.Env], and nowhere else.
func (c *Cluster) Getenv(name string) string { return c.AsUser(Submitter)(name) }

// AsUser is [Cluster.Getenv] for another user. A secure cluster has tickets only for
// [Cluster.User] and [Superuser].
func (c *Cluster) AsUser(user string) (getenv func(string) string) {
	return func(name string) string {
		for _, pair := range c.envOf(user) {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func (c *Cluster) envOf(user string) []string {
	if c.opts.Kerberos == "" {
		return []string{"HADOOP_CONF_DIR=" + c.ConfDir(), "HADOOP_USER_NAME=" + user}
	}
	return []string{"HADOOP_CONF_DIR=" + c.ConfDir(), "KRB5_CONFIG=" + c.Krb5Conf(), "KRB5CCNAME=FILE:" + c.ticketCacheOf(user)}
}

// SuperuserJava is [Cluster.Java] for the [Superuser].
func (c *Cluster) SuperuserJava(t testing.TB, args ...string) *exec.Cmd {
	return forTest(t, c.client(Superuser, nil, args...))
}

// DFSAdmin runs "hdfs dfsadmin" as the [Superuser], and returns its output.
func (c *Cluster) DFSAdmin(t testing.TB, args ...string) string {
	t.Helper()
	return Output(t, c.SuperuserJava(t, append([]string{"org.apache.hadoop.hdfs.tools.DFSAdmin"}, args...)...))
}

// AddHome makes a user's home on HDFS.
func (c *Cluster) AddHome(t testing.TB, user string) {
	t.Helper()
	must(t, c.asSuperuser(func(files *hdfs.Client) error { return addHome(files, user) }))
}

// accessSettings turn ACLs on, and leave the administration to those whose job it is.
func accessSettings() settings {
	return settings{
		"yarn.acl.enable":                            "true",
		"yarn.admin.acl":                             Admin,
		csPrefix + "root.acl_administer_queue":       Admin,
		"dfs.permissions.superusergroup":             "supergroup",
		"hadoop.user.group.static.mapping.overrides": Superuser + "=supergroup;" + Admin + "=hadoop;" + Submitter + "=users",
	}
}

// makeDirectories gives a new HDFS what an administrator would: /tmp for all, and a home.
func (c *Cluster) makeDirectories() error {
	return c.asSuperuser(func(files *hdfs.Client) error {
		const sticky fs.FileMode = 0o1000 // the client passes the bits on as they are
		return errors.Join(files.MkdirAll("/tmp", 0o755), files.Chmod("/tmp", sticky|0o777), addHome(files, Submitter))
	})
}

func addHome(files *hdfs.Client, user string) error {
	return errors.Join(files.MkdirAll("/user/"+user, 0o755), files.Chown("/user/"+user, user, user))
}

// asSuperuser calls do with a client of the active NameNode.
func (c *Cluster) asSuperuser(do func(*hdfs.Client) error) error {
	return c.asSuperuserAt(c.Address(c.ActiveNameNode()), "hadoop/"+strings.ToLower(c.host), do)
}

func (c *Cluster) asSuperuserAt(address, principal string, do func(*hdfs.Client) error) error {
	opts := hdfs.ClientOptions{Addresses: []string{address}, User: Superuser}
	if c.opts.Kerberos != "" {
		keys, keysErr := keytab.Load(c.keytabOf(Superuser))
		realm, realmErr := config.Load(c.Krb5Conf())
		if err := errors.Join(keysErr, realmErr); err != nil {
			return err
		}
		opts.KerberosClient = client.NewWithKeytab(Superuser, Realm, keys, realm, client.DisablePAFXFAST(true))
		opts.KerberosServicePrincipleName = principal
		defer opts.KerberosClient.Destroy()
	}
	files, err := hdfs.NewClient(opts)
	if err != nil {
		return err
	}
	return errors.Join(do(files), files.Close())
}

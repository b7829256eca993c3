//go:build hadoop

package secure

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/yarnam/yarnam/internal/auth/delegation"
	"github.com/yarnam/yarnam/internal/test/amcrash"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

const marker = "a-known-marker"

// tokens returns credentials like an ApplicationMaster's: the tokens of a
// submission, and no login.
func (u user) tokens(t *testing.T, opts rpc.Options) *rpc.Credentials {
	t.Helper()
	d := u.dialer(t, nil, opts)
	tokens, err := delegation.Fetch(within(t), d, openFS(t, d))
	check(t, err)
	creds := rpc.NewCredentials(u.name)
	for _, token := range tokens {
		creds.AddToken(token)
	}
	return creds
}

// logins returns each way to authenticate. The cache is the default, nil.
func (u user) logins(t *testing.T, opts rpc.Options) map[string]*rpc.Credentials {
	return map[string]*rpc.Credentials{"cache": nil, "keytab": rpc.KeytabCredentials(u.keytab, ""), "token": u.tokens(t, opts)}
}

func testHDFS(t *testing.T, u user) {
	content := bytes.Repeat([]byte("0123456789"), 30_000)
	for login, creds := range u.logins(t, rpc.Options{Dial: newRelay(t).dial}) {
		for _, level := range levels() {
			t.Run(login+" "+level, func(t *testing.T) {
				r, ctx := newRelay(t), within(t)
				fs := openFS(t, u.dialer(t, settings{protectionKey: level}, rpc.Options{Credentials: creds, Dial: r.dial}))
				dir := "/user/" + u.name + "/" + login + level
				check(t, fs.MkdirAll(ctx, dir))
				check(t, fs.WriteFile(ctx, dir+"/"+marker, content))
				if got, err := fs.ReadFile(ctx, dir+"/"+marker); err != nil || !bytes.Equal(got, content) {
					t.Errorf("read %d bytes of %d: %v", len(got), len(content), err)
				}
				client, err := fs.HDFS(ctx, dir)
				check(t, err)
				defer client.Close()
				entries, err := client.ReadDir(dir)
				if err != nil || len(entries) != 1 || entries[0].(*hdfs.FileInfo).Owner() != u.name {
					t.Errorf("the directory holds %v: %v", entries, err)
				}
				if _, err := client.Stat(strings.Repeat("/long", 30_000)); !errors.Is(err, os.ErrNotExist) {
					t.Errorf("a request that takes several wrapped messages: %.200v", err)
				}
				for _, toServer := range []bool{true, false} {
					if saw := r.saw(u.cluster.Address(hadoop.NN1), toServer, marker); saw != (level != "privacy") {
						t.Errorf("marker in clear: %v (to the NameNode: %v)", saw, toServer)
					}
				}
			})
		}
	}
}

// testDataTransfer writes files until each datanode has had one.
func testDataTransfer(t *testing.T, u user) {
	for i, level := range levels() {
		t.Run(level, func(t *testing.T) {
			r, ctx, datanode := newRelay(t), within(t), u.cluster.Address(hadoop.DN(i+1))
			fs := openFS(t, u.dialer(t, nil, rpc.Options{Dial: r.dial}))
			name := "/user/" + u.name + "/transfer-" + level
			for len(r.recorded(datanode, true)) == 0 {
				check(t, fs.WriteFile(ctx, name, []byte(marker)))
			}
			if got, err := fs.ReadFile(ctx, name); err != nil || string(got) != marker {
				t.Errorf("read %q: %v", got, err)
			}
			for _, toServer := range []bool{true, false} {
				if saw := r.saw(datanode, toServer, marker); saw != (level != "privacy") {
					t.Errorf("marker in clear: %v (to the datanode: %v)", saw, toServer)
				}
			}
			if level == "privacy" {
				return
			}
			strict := openFS(t, u.dialer(t, settings{transferKey: "privacy"}, rpc.Options{}))
			_, err := strict.ReadFile(ctx, name)
			wantText(t, fmt.Sprint(err), transferKey)
		})
	}
}

// testJobInZone needs a KMS token for the node, for both attempts of the AM, and for a task.
func testJobInZone(t *testing.T, u user) {
	u.cluster.CreateZone(t, "/user/"+u.name, hadoop.ZoneKey)
	amcrash.Run(within(t), t, u.cluster, u.dialer(t, nil, rpc.Options{}), rm.Spec{})
}

// testUserNames covers proxy users, and principals that the site renames.
func testUserNames(t *testing.T, bob user) {
	c, ctx := bob.cluster, within(t)
	ownerOfNewFile := func(opts rpc.Options, name string) (string, error) {
		fs := openFS(t, bob.dialer(t, nil, opts))
		home, err := fs.Home(ctx)
		check(t, err)
		if err := fs.WriteFile(ctx, home+"/"+name, nil); err != nil {
			return "", err
		}
		return stat(t, fs, home+"/"+name).Sys().(*hdfs.FileStatus).GetOwner(), nil
	}
	gateway := newUser(t, c, "gateway")
	env := gateway.env()
	env["HADOOP_PROXY_USER"] = "bob"
	gateway.shell(t, "bob", env)
	forBob := rpc.KeytabCredentials(gateway.keytab, "").ActingFor("bob")
	newUser(t, c, "carol")
	for name, tc := range map[string]struct {
		opts rpc.Options
		want string
	}{
		"variable": {rpc.Options{Getenv: lookup(env)}, "bob"},
		"keytab":   {rpc.Options{Credentials: forBob}, "bob"},
		"token":    {rpc.Options{Credentials: bob.tokens(t, rpc.Options{Credentials: forBob})}, "bob"},
		"renamed":  {rpc.Options{Credentials: rpc.KeytabCredentials(c.KDC().AddPrincipal(t, "Carol-prod"), "")}, "carol"},
	} {
		if owner, err := ownerOfNewFile(tc.opts, name); err != nil || owner != tc.want {
			t.Errorf("%s: the file is %q's: %v", name, owner, err)
		}
	}
	_, err := ownerOfNewFile(rpc.Options{Credentials: forBob.ActingFor("alice")}, "refused")
	wantText(t, fmt.Sprint(err), "not allowed to impersonate alice")

	_, err = delegation.CheckKeytab(ctx, bob.dialer(t, nil, rpc.Options{Credentials: forBob}), gateway.keytab, "")
	wantText(t, fmt.Sprint(err), "is for gateway@", "would run as bob")
}

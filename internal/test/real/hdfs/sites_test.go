//go:build hadoop

package hdfs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/test/amcrash"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rm"
)

// storagePolicies has, for each policy, the storages of a block's three replicas.
func storagePolicies() map[string]map[string]int {
	return map[string]map[string]int{
		"ALL_SSD": {"SSD": 3}, "ONE_SSD": {"SSD": 1, "DISK": 2}, "WARM": {"DISK": 1, "ARCHIVE": 2}, "COLD": {"ARCHIVE": 3},
	}
}

// TestSites shares one cluster that has block tokens, three kinds of storage, a KMS, and encryption of file data
// that only the servers' files mention. Each kind of directory is a user's home.
func TestSites(t *testing.T) {
	hadoop.Build(t, amcrash.Package)
	tools := hadoop.Compile(t, "testdata/Tools.java")
	const encrypt = "dfs.encrypt.data.transfer"
	opts := hadoop.Options{
		NodeManagers: 1,
		DataNodes:    3,
		Site:         map[string]string{"dfs.block.access.token.enable": "true", encrypt + ".cipher.suites": "AES/CTR/NoPadding"},
		DaemonSite:   map[hadoop.Daemon]map[string]string{hadoop.NN1: {encrypt: "true"}},
	}
	for dn := 1; dn <= 3; dn++ {
		var dirs []string
		for _, kind := range []string{"DISK", "SSD", "ARCHIVE"} {
			dirs = append(dirs, fmt.Sprintf("[%s]file://${hadoop.tmp.dir}/%[1]s/%d", kind, dn))
		}
		opts.DaemonSite[hadoop.DN(dn)] = map[string]string{encrypt: "true", "dfs.datanode.data.dir": strings.Join(dirs, ",")}
	}
	setUp := []string{"hdfs.tools.StoragePolicyAdmin -setStoragePolicy -path /user/ssd -policy ALL_SSD"}
	dirs := []string{"/tmp/zone", "/tmp/closed", "/tmp/rs", "/tmp/xor"}
	for policy := range storagePolicies() {
		dirs = append(dirs, "/tmp/"+policy)
		setUp = append(setUp, "hdfs.tools.StoragePolicyAdmin -setStoragePolicy -path /tmp/"+policy+" -policy "+policy)
	}
	tests := []subtest{{"EncryptedTransfer", testEncryptedTransfer}, {"StoragePolicies", testStoragePolicies}}
	homes := []string{"encrypted", "ssd"}
	if hadoop.Has(hadoop.StandaloneKMS) && hadoop.Has(hadoop.ErasureCoding) {
		opts.KeyServers = 1
		homes = append(homes, "zone", "striped")
		tests = append(tests, subtest{"Zone", testZone}, subtest{"ClosedZone", testClosedZone}, subtest{"ZoneTakeovers", testZoneTakeovers}, subtest{"StripedFiles", testStripedFiles})
		setUp = append(setUp, zonesAndStripes(must(filepath.Abs("testdata/policies.xml"))(t))...)
	}

	c := hadoop.Use(t, opts)
	for _, user := range homes {
		c.AddHome(t, user)
	}
	for _, dir := range dirs {
		check(t, connect(t, c).MkdirAll(bounded(t), dir))
	}
	hadoop.Output(t, c.SuperuserJava(t, append([]string{"-cp", c.ConfDir() + ":" + hadoop.ClassPath(t) + ":" + tools, "Tools"}, setUp...)...))

	for _, user := range homes {
		tests = append(tests, subtest{"Job/" + user, func(t *testing.T, c *hadoop.Cluster) {
			amcrash.Run(bounded(t), t, c, client{user: user}.dialer(t, c), rm.Spec{})
		}})
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(t, c)
		})
	}
}

// zonesAndStripes returns the superuser's commands for what only Hadoop 3 has here.
func zonesAndStripes(policies string) []string {
	const zone, ec = "hdfs.tools.CryptoAdmin -createZone -keyName ", "hdfs.tools.ECAdmin "
	return []string{
		zone + hadoop.ZoneKey + " -path /user/zone",
		zone + hadoop.ZoneKey + " -path /tmp/zone",
		zone + hadoop.ClosedKey + " -path /tmp/closed",
		"fs.FsShell -mkdir /tmp/zone/rs",
		"fs.FsShell -chown " + hadoop.Submitter + " /tmp/zone/rs",
		ec + "-addPolicies -policyFile " + policies,
		ec + "-enablePolicy -policy RS-2-1-64k",
		ec + "-enablePolicy -policy XOR-2-1-1024k",
		ec + "-setPolicy -path /user/striped -policy RS-6-3-1024k",
		ec + "-setPolicy -path /tmp/rs -policy RS-2-1-64k",
		ec + "-setPolicy -path /tmp/zone/rs -policy RS-2-1-64k",
		ec + "-setPolicy -path /tmp/xor -policy XOR-2-1-1024k",
	}
}

// shell runs commands of Hadoop's FsShell as the ordinary user, with blocks of 1 MiB.
func shell(t *testing.T, c *hadoop.Cluster, commands ...string) string {
	t.Helper()
	args := []string{"Tools"}
	for _, command := range commands {
		args = append(args, "fs.FsShell -D dfs.blocksize=1m "+command)
	}
	return hadoop.Output(t, c.Java(t, hadoop.Compile(t, "testdata/Tools.java"), args...))
}

func localFile(t *testing.T, content []byte) string {
	name := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(name, content, 0o600))
	return name
}

func testEncryptedTransfer(t *testing.T, c *hadoop.Cluster) {
	marker := []byte("a-known-marker")
	var sent, exposed atomic.Int64
	ctx, files := bounded(t), client{dial: onDatanodes(c, func(_ int, conn net.Conn) (net.Conn, error) {
		return tappedConn{conn, func(p []byte) (int, error) {
			sent.Add(int64(len(p)))
			exposed.Add(int64(bytes.Count(p, marker)))
			return conn.Write(p)
		}}, nil
	})}.connect(t, c)
	content := bytes.Repeat(marker, 20_000)
	check(t, files.WriteFile(ctx, "/tmp/transfer", content))
	wantContent(ctx, t, files, "/tmp/transfer", content)
	if sent.Load() < int64(len(content)) || exposed.Load() > 0 {
		t.Errorf("%d bytes were sent, with %d markers in clear", sent.Load(), exposed.Load())
	}
}

// testStoragePolicies looks for the replicas on the datanodes' disks.
func testStoragePolicies(t *testing.T, c *hadoop.Cluster) {
	ctx, files := bounded(t), connect(t, c)
	for policy, want := range storagePolicies() {
		content := []byte("stored as " + policy)
		check(t, files.WriteFile(ctx, "/tmp/"+policy+"/file", content))
		wantContent(ctx, t, files, "/tmp/"+policy+"/file", content)
		got := map[string]int{}
		for kind := range want {
			for _, block := range must(filepath.Glob(filepath.Join(c.Setting("hadoop.tmp.dir"), kind, "*/current/*/current/finalized/*/*/blk_*[0-9]")))(t) {
				if info, err := os.Stat(block); err == nil && info.Size() == int64(len(content)) {
					if data, _ := os.ReadFile(block); bytes.Equal(data, content) {
						got[kind]++
					}
				}
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: the replicas are on %v, want %v", policy, got, want)
		}
	}
}

// testZone has Java read what we write, and write what we read.
func testZone(t *testing.T, c *hadoop.Cluster) {
	ctx, content := bounded(t), randomBytes(5<<19+3)
	files := client{site: map[string]string{"dfs.blocksize": "1m"}}.connect(t, c)
	check(t, files.WriteFile(ctx, "/tmp/zone/ours", content))
	raw := must(client{user: hadoop.Superuser}.connect(t, c).ReadFile(ctx, "/.reserved/raw/tmp/zone/ours"))(t)
	if len(raw) != len(content) || bytes.Contains(raw, content[:16]) || bytes.Contains(raw, content[len(content)-16:]) {
		t.Error("the file is stored in clear")
	}

	// The library's own client syncs and appends in the middle of the cipher's blocks.
	own := must(files.HDFS(ctx, "/"))(t)
	defer own.Close()
	w := must(own.Create("/tmp/zone/appended"))(t)
	must(w.Write(content[:1001]))(t)
	check(t, w.Sync())
	wantContent(ctx, t, files, "/tmp/zone/appended", content[:1001])
	must(w.Write(content[1001 : 1<<20+5]))(t)
	await(ctx, t, "the file to close", func() bool { return w.Close() == nil })
	w = must(own.Append("/tmp/zone/appended"))(t)
	must(w.Write(content[1<<20+5:]))(t)
	await(ctx, t, "the file to close", func() bool { return w.Close() == nil })

	if got := shell(t, c, "-put "+localFile(t, content)+" /tmp/zone/theirs", "-cat /tmp/zone/ours /tmp/zone/appended"); got != strings.Repeat(string(content), 2) {
		t.Errorf("Java reads %d other bytes", len(got))
	}
	wantContent(ctx, t, files, "/tmp/zone/theirs", content)
	if got := must(own.ReadFile("/tmp/zone/theirs"))(t); !bytes.Equal(got, content) {
		t.Error("the library's client reads other bytes")
	}
}

func testClosedZone(t *testing.T, c *hadoop.Cluster) {
	ctx, files := bounded(t), connect(t, c)
	wantFailure(t, files.WriteFile(ctx, "/tmp/closed/file", []byte("x")), fs.ErrPermission, "/tmp/closed/", "encryption zone", "DECRYPT_EEK")
	own := must(files.HDFS(ctx, "/"))(t)
	defer own.Close()
	_, err := own.Create("/tmp/closed/own")
	wantFailure(t, err, fs.ErrPermission)
	for _, entry := range must(own.ReadDir("/tmp/closed"))(t) {
		if !entry.IsDir() {
			t.Errorf("left %s behind", entry.Name())
		}
	}
}

// testZoneTakeovers reads the synced tail of an encrypted segment, under its live writer.
func testZoneTakeovers(t *testing.T, c *hadoop.Cluster) {
	const dir = "/tmp/zone/log"
	ctx, files := bounded(t), connect(t, c)
	check(t, changelog.Create(ctx, files, dir))
	writer, _ := count(ctx, t, files, dir, 0)
	for attempt := 1; attempt <= 20; attempt++ {
		writer.advance(ctx, t, 2)
		writer = writer.takeOver(ctx, t, files, dir, attempt)
	}
}

// testStripedFiles reads what Java has written, also without each datanode in turn.
func testStripedFiles(t *testing.T, c *hadoop.Cluster) {
	ctx, files := bounded(t), connect(t, c)
	contents := map[string][]byte{
		"/tmp/rs/groups": randomBytes(2<<20 + 200_001), "/tmp/rs/stripe": randomBytes(128 << 10), "/tmp/rs/tiny": randomBytes(10),
		"/tmp/rs/empty": nil, "/tmp/xor/file": randomBytes(3<<19 + 1), "/tmp/zone/rs/file": randomBytes(2<<20 + 70_001),
	}
	var puts []string
	for name, content := range contents {
		puts = append(puts, "-put "+localFile(t, content)+" "+name)
	}
	if got := shell(t, c, append(puts, "-ls -e /tmp/rs/groups")...); !strings.Contains(got, "RS-2-1-64k") {
		t.Fatalf("Java has not striped the file: %s", got)
	}
	own := must(files.HDFS(ctx, "/"))(t)
	defer own.Close()
	for name, content := range contents {
		for lost := range 4 {
			wantContent(ctx, t, without(c, lost).connect(t, c), name, content)
		}
		if got := must(own.ReadFile(name))(t); !bytes.Equal(got, content) {
			t.Errorf("%s: the library's client reads other bytes", name)
		}
	}
	if blocks := must(files.Blocks(ctx, "/tmp/rs/groups"))(t); len(blocks) != 2 || blocks[1].Offset != 2<<20 || blocks[1].Size != 200_001 {
		t.Errorf("the blocks are %v", blocks)
	}
	_, err := without(c, 1, 2).connect(t, c).ReadFile(ctx, "/tmp/rs/groups")
	wantFailure(t, err, syscall.EHOSTUNREACH, "/tmp/rs/groups", "only 1 parts", "2 are needed")
	_, err = must(own.Open("/tmp/rs/groups"))(t).Checksum()
	wantFailure(t, err, errors.ErrUnsupported, "erasure-coded")
}

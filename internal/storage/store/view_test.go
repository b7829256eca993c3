package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/rpc"
)

// viewOf returns the Mounts of a site. A key that starts with a dot belongs to the table cl.
func viewOf(t testing.TB, sites ...map[string]string) *Mounts {
	t.Helper()
	values := map[string]string{"fs.defaultFS": "viewfs://cl/"}
	for _, site := range sites {
		for key, value := range site {
			if strings.HasPrefix(key, ".") {
				key = "fs.viewfs.mounttable.cl" + key
			}
			values[key] = value
		}
	}
	d, err := rpc.NewDialer(rpc.Options{Config: conf.New(values), Credentials: rpc.NewCredentials("ann"), Getenv: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	return NewMounts(d)
}

func sampleTable() map[string]string {
	return map[string]string{
		".link./user": "hdfs://one/homes", ".link./data/": " hdfs://two:8020/ \n", ".link./data/cold": "s3a://bucket/cold",
		".link./a/b.c": "file:///mnt/b", ".link./more": "viewfs://other/x", "fs.viewfs.mounttable.other.link./x": "hdfs://three/y",
		".linkRegex.^/team/(?<name>\\w+)":                     "hdfs://${name}/${1}_",
		".linkRegex.replaceresolveddstpath:_:-#.^/by/([^/]+)": "hdfs://one/by_$1",
	}
}

func overloaded() map[string]string {
	return map[string]string{
		"fs.defaultFS": "hdfs://cl", "fs.hdfs.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
		".link./old": "hdfs://cl/new", ".link./new": "hdfs://two/newer", ".link./tmp": "hdfs://cl/scratch", ".linkFallback": "hdfs://cl/",
	}
}

func TestLocateFollowsLinks(t *testing.T) {
	for _, tc := range []struct {
		site       map[string]string
		name, want string
	}{
		{nil, "x", "hdfs://one/homes/ann/x"},
		{nil, "../../data/x", "hdfs://two:8020/x"},
		{nil, "/data", "hdfs://two:8020/"},
		{nil, "viewfs:///data/colder", "hdfs://two:8020/colder"},
		{nil, "viewfs://cl/data/cold/a%20b", "s3a://bucket/cold/a%20b"},
		{nil, "/a/b.c/d", "file:///mnt/b/d"},
		{nil, "/more/z", "hdfs://three/y/z"},
		{nil, "/team/red/x", "hdfs://red/red_/x"},
		{nil, "/by/a_b?#%/c_d", "hdfs://one/by-a-b%3F%23%25/c_d"},
		{nil, "hdfs://cl/user", "hdfs://cl/user"},
		{map[string]string{".homedir": "/data/homes/"}, "x", "hdfs://two:8020/homes/ann/x"},
		{map[string]string{".linkFallback": "hdfs://old/root"}, "/users/a", "hdfs://old/root/users/a"},
		{map[string]string{".linkNfly.minReplication=2./n": "hdfs://a/n,hdfs://b/n"}, "/data/x", "hdfs://two:8020/x"},
		{map[string]string{"fs.viewfs.mounttable.all.linkMergeSlash": "hdfs://one/all"}, "viewfs://all/x", "hdfs://one/all/x"},
		{map[string]string{"fs.defaultFS": "viewfs:///", "fs.viewfs.mounttable.default.link./d": "hdfs://one/e"}, "/d", "hdfs://one/e"},
		{map[string]string{"fs.defaultFS": "hdfs://one", "fs.viewfs.mounttable.default.name.key": "cl"}, "viewfs:///data", "hdfs://two:8020/"},
	} {
		if got, err := viewOf(t, sampleTable(), tc.site).Locate(tc.name); got.String() != tc.want || err != nil {
			t.Errorf("%s with %v: got %v, %v; want %s", tc.name, tc.site, got, err, tc.want)
		}
	}
}

func TestTableUnderTheHDFSScheme(t *testing.T) {
	m := viewOf(t, overloaded())
	for name, want := range map[string]string{
		"/new/x":                "two /newer/x as hdfs://two/newer/x",
		"hdfs://cl:8020/tmp/x":  "cl /scratch/x as hdfs://cl/scratch/x",
		"x":                     "cl /user/ann/x as hdfs://cl/user/ann/x",
		"hdfs://no-table/old/x": "no-table /old/x as hdfs://no-table/old/x",
		"/old/x":                "cl /new/x as hdfs://cl/old/x", // a node would lead hdfs://cl/new/x to two
	} {
		l, err := m.Locate(name)
		if got := fmt.Sprintf("%s %s as %s", l.Authority, l.Path, l); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, want)
		}
		if again, err := m.Locate(l.Join("y").String()); again.Authority != l.Authority || again.Path != l.Path+"/y" {
			t.Errorf("%s: a file in it is then at %v, %v", name, again, err)
		}
	}
}

func TestUnusableLinks(t *testing.T) {
	for _, tc := range []struct {
		site       map[string]string
		name, says string
		is         error
	}{
		{nil, "/users", "it has /a/b.c, /data, /data/cold, /more, /user", fs.ErrNotExist},
		{nil, "/", "no link of the mount table cl covers /", fs.ErrNotExist},
		{nil, "viewfs://typo/user", "fs.viewfs.mounttable.typo.link", nil},
		{map[string]string{".linkMerge./m": "hdfs://a/m,hdfs://b/m"}, "/m/x", "is a linkMerge", errors.ErrUnsupported},
		{map[string]string{".linkNfly../n": "hdfs://a/n,hdfs://b/n", ".linkFallback": "hdfs://old"}, "/n/x", "is a linkNfly", errors.ErrUnsupported},
		{map[string]string{".linkRegex.^/(?!user)": "hdfs://a/"}, "/user", "as Java does", errors.ErrUnsupported},
		{map[string]string{".link./o": "ofs://key:SECRET@om/"}, "/o", `link./o (from the program): ofs://om/: unsupported`, errors.ErrUnsupported},
		{map[string]string{".linkRegex.^/(g)": "hdfs://a/$1_"}, "/g", "no group gives $1_ a value", nil},
		{map[string]string{".link./p": "/plain"}, "/p", "must be a URL", nil},
		{map[string]string{".link./loop": "viewfs://cl/loop"}, "/loop", "circle", nil},
		{map[string]string{".lnk./typo": "hdfs://a/"}, "/user", "cl.lnk./typo (from the program): a mount table has no such entry", nil},
		{map[string]string{".link.typo": "hdfs://a/"}, "/user", "must start with a slash", nil},
		{map[string]string{".link./": "hdfs://a/"}, "/user", "linkFallback or linkMergeSlash", nil},
		{map[string]string{".link./user/": "hdfs://a/"}, "/user", "linked already", nil},
		{map[string]string{".linkMergeSlash": "hdfs://a/"}, "/user", "the only link", nil},
		{map[string]string{"fs.hdfs.impl": "org.apache.hadoop.hdfs.ViewDistributedFileSystem", "fs.viewfs.mounttable.path": "hdfs://one/tables"},
			"hdfs://one/x", "kept in hdfs://one/tables", errors.ErrUnsupported},
	} {
		_, err := viewOf(t, sampleTable(), tc.site).Locate(tc.name)
		if err == nil || !strings.Contains(err.Error(), tc.says) || strings.Contains(err.Error(), "SECRET") || tc.is != nil && !errors.Is(err, tc.is) {
			t.Errorf("%s with %v: got %v, want %q", tc.name, tc.site, err, tc.says)
		}
	}
	if _, err := viewOf(t, map[string]string{".link./tmp": "hdfs://one/tmp"}).Home(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a home that no link covers: %v", err)
	}
}

func TestLinksAreNotRemoved(t *testing.T) {
	m := viewOf(t, sampleTable(), map[string]string{".linkFallback": "hdfs://old/root"})
	for name, kept := range map[string]bool{"/": true, "/user": true, "/a": true, "/team/red": true, "/user/ann": false, "/b": false, "hdfs://one/homes": false} {
		if err := m.CheckRemovable(name); errors.Is(err, fs.ErrPermission) != kept || !kept && err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// FuzzLocate checks that the URL of whatever is found leads to the same place.
func FuzzLocate(f *testing.F) {
	f.Add("link./a", "hdfs://cl/new/b", "/a/b")
	f.Add("linkRegex.replaceresolveddstpath:a:$1#.^/(a)(?<x>.*)", "hdfs://cl/$2${x}", "/ab c/d")
	f.Add("linkNfly.x./a", "hdfs://one,hdfs://two", "/a")
	f.Fuzz(func(t *testing.T, entry, target, name string) {
		site := map[string]string{"." + entry: target}
		maps.Copy(site, overloaded())
		m := viewOf(t, site)
		m.MountsBelow("/")
		l, err := m.Locate(path.Join("/", name))
		if err != nil || l.Scheme != SchemeHDFS || l.Authority != "cl" {
			return
		}
		if again, err := m.Locate(l.String()); err != nil || again.Authority != l.Authority || again.Path != l.Path {
			t.Errorf("%s is %s on %s, but %v is %s on %s: %v", name, l.Path, l.Authority, l, again.Path, again.Authority, err)
		}
	})
}

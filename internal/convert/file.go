package convert

import (
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/internal/pb"
	"github.com/yarnam/yarnam/records"
)

var fileTypes = enum[records.FileType, pb.LocalResourceType]{
	records.File:           pb.LocalResourceType_FILE,
	records.Archive:        pb.LocalResourceType_ARCHIVE,
	records.PatternArchive: pb.LocalResourceType_PATTERN,
}

var visibilities = enum[records.Visibility, pb.LocalResourceVisibility]{
	records.VisibleToApplication: pb.LocalResourceVisibility_APPLICATION,
	records.VisibleToUser:        pb.LocalResourceVisibility_PRIVATE,
	records.VisibleToAll:         pb.LocalResourceVisibility_PUBLIC,
}

// FilesToPB converts local resources, in the order of their names. It fails on one that no
// NodeManager could fetch.
func FilesToPB(files map[string]records.LocalResource) ([]*pb.StringLocalResourceMap, error) {
	var entries []*pb.StringLocalResourceMap
	for _, name := range sortedKeys(files) {
		m, err := localResourceToPB(files[name])
		if err != nil {
			return nil, fmt.Errorf("file %q: %w", name, err)
		}
		entries = append(entries, &pb.StringLocalResourceMap{Key: &name, Value: m})
	}
	return entries, nil
}

// FilesFromPB converts local resources.
func FilesFromPB(entries []*pb.StringLocalResourceMap) (files map[string]records.LocalResource) {
	for _, entry := range entries {
		m := entry.GetValue()
		put(&files, entry.GetKey(), records.LocalResource{
			URL:        urlFromPB(m.GetResource()),
			Size:       m.GetSize(),
			ModTime:    time.UnixMilli(m.GetTimestamp()),
			Type:       fileTypes.fromPB(m.GetType()),
			Visibility: visibilities.fromPB(m.GetVisibility()),
			Pattern:    m.GetPattern(),
		})
	}
	return files
}

func localResourceToPB(r records.LocalResource) (*pb.LocalResource, error) {
	location, err := urlToPB(r.URL)
	if err != nil {
		return nil, err
	}
	m := &pb.LocalResource{
		Resource:   location,
		Size:       new(r.Size),
		Timestamp:  new(r.ModTime.UnixMilli()),
		Type:       fileTypes.toPB(r.Type),
		Visibility: visibilities.toPB(r.Visibility),
	}
	if m.Type == nil || m.Visibility == nil {
		return nil, fmt.Errorf("invalid type or visibility: %v, %v", r.Type, r.Visibility)
	}
	if r.Pattern != "" {
		m.Pattern = new(r.Pattern)
	}
	return m, nil
}

// urlToPB splits a URL. The wire carries the path without percent-encoding.
func urlToPB(text string) (*pb.URL, error) {
	u, err := url.Parse(text)
	if err != nil {
		return nil, err
	}
	if u.Scheme == "" || !strings.HasPrefix(u.Path, "/") || strings.ContainsAny(text, "?#") {
		return nil, fmt.Errorf("%q is not a URL such as hdfs://namenode/dir/file or file:///dir/file, with any ? or # percent-encoded", u.Redacted())
	}
	m := &pb.URL{Scheme: &u.Scheme, Port: new(int32(-1)), File: &u.Path} // an unset port would be read as 0
	host := u.Host
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil {
			return nil, fmt.Errorf("%q has an invalid port", u.Redacted())
		}
		host, m.Port = strings.TrimSuffix(host, ":"+u.Port()), new(int32(port))
	}
	if host != "" {
		m.Host = &host
	}
	if u.User != nil {
		m.UserInfo = new(u.User.Username())
	}
	return m, nil
}

func urlFromPB(m *pb.URL) string {
	u := url.URL{Scheme: m.GetScheme(), Host: m.GetHost(), Path: m.GetFile()}
	if m.GetPort() > 0 {
		u.Host = net.JoinHostPort(u.Hostname(), strconv.Itoa(int(m.GetPort())))
	}
	if m.GetUserInfo() != "" {
		u.User = url.User(m.GetUserInfo())
	}
	return u.String()
}

package store

import (
	"context"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/yarnam/yarnam/internal/storage/hdfsclient"
)

const (
	// completeTimeout bounds the wait for the datanodes to report a closed file's last block.
	completeTimeout = time.Minute

	blockSizeStep = 1 << 20 // a multiple of any checksum chunk
)

// Create implements [FileSystem]. The file is replicated, even in an erasure-coded directory. One that asks for
// oneBlock stays open for long, so it fails rather than go on with a replica less.
func (h *HDFS) Create(ctx context.Context, name string, oneBlock int64) (Writer, error) {
	s, err := h.clients.Session()
	if err != nil {
		return nil, err
	}
	s.KeepReplicas = oneBlock > 0
	w := &hdfsWriter{hdfs: h, session: s, path: name}
	err = s.Do(ctx, func(c *hdfs.Client) error {
		defaults, err := c.ServerDefaults()
		if err != nil {
			return err
		}
		blockSize := max(defaults.BlockSize, (oneBlock+blockSizeStep-1)/blockSizeStep*blockSizeStep)
		w.file, err = c.CreateFile(name, defaults.Replication, blockSize, fileMode)
		return err
	})
	if err != nil {
		s.Close()
		return nil, h.failure("create", name, err)
	}
	return w, nil
}

// An hdfsWriter has a session to itself, and so a lease of its own.
type hdfsWriter struct {
	hdfs    *HDFS
	session *hdfsclient.Session
	path    string
	file    *hdfs.FileWriter
	ended   bool
}

func (w *hdfsWriter) Write(ctx context.Context, data []byte) error {
	if len(data) == 0 { // the HDFS library would allocate a block, and never fill it
		return nil
	}
	return w.do(ctx, "write", func() error {
		_, err := w.file.Write(data)
		return err
	})
}

// Sync uses Hsync, whose call to the NameNode checks the lease. Datanodes alone would go on
// acknowledging a writer that has lost it.
func (w *hdfsWriter) Sync(ctx context.Context) error { return w.do(ctx, "sync", w.file.Hsync) }

func (w *hdfsWriter) Close(ctx context.Context) error {
	defer w.Abort()
	return w.do(ctx, "close", func() error {
		return Retry(ctx, completeTimeout, hdfs.IsErrReplicating, w.file.Close)
	})
}

func (w *hdfsWriter) Abort() {
	if w.ended {
		return
	}
	w.ended = true
	w.session.Close()
	_ = w.file.Close() // with the connections cut, this only ends the HDFS library's goroutines
}

func (w *hdfsWriter) do(ctx context.Context, op string, f func() error) error {
	return w.hdfs.failure(op, w.path, w.session.Do(ctx, func(*hdfs.Client) error { return f() }))
}

package main

import (
	"time"

	"github.com/yarnam/yarnam/master/call"
)

const (
	// exchange trades lines for outputs. The client makes one such call at a time, and each may be repeated.
	exchange = call.Method[request, reply]("exchange")
	// ping shows that the client is there, even while its own output is blocked.
	ping = call.Method[call.None, call.None]("ping")
)

const (
	pingInterval = 30 * time.Second
	// patience is how long the master goes on without a client.
	patience = 10 * time.Minute
	// maxBatch is the size at which a request or a reply takes no more, in bytes. With perEntry
	// more for each line or output, that keeps it under [call.MaxSize].
	maxBatch, perEntry = 1 << 20, 64
)

// A request says how far the client is, and offers lines. They are counted from 0.
type request struct {
	Printed, Failed int
	First           int // the index of Lines[0]
	Lines           [][]byte
	Ended           bool // the input has ended, after Total lines
	Total           int
}

// A reply holds the outputs that follow those which are printed.
type reply struct {
	Next    int // the line that the master wants next
	Outputs []output
	Done    int // commands that have ended, in any order
	Workers int
}

type output struct {
	Stdout, Stderr []byte `json:",omitzero"`
	Failure        string `json:",omitzero"`
}

func (o output) size() int { return perEntry + len(o.Stdout) + len(o.Stderr) + len(o.Failure) }

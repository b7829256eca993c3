package changelog

import (
	"errors"
	"io"
	"math"
)

// A source streams a segment from its start to read, as often as it is called.
type source func(read func(io.Reader) error) error

// readSegment returns the state at a segment's last whole frame. It returns errEnd if the segment
// ends before its snapshot does.
func readSegment(segment source, garbage *collector) (*ledger, error) {
	for end := int64(math.MaxInt64); ; {
		r := replay{state: newLedger(), garbage: garbage}
		switch err := segment(func(file io.Reader) error { return r.run(io.LimitReader(file, end)) }); {
		case err != nil:
			return nil, err
		case !r.whole:
			return nil, errEnd
		case !r.partial:
			return r.state, nil
		}
		end = r.end // read it again, without the torn commit
	}
}

// A replay is one pass over a segment.
type replay struct {
	state   *ledger
	garbage *collector
	whole   bool  // the snapshot has been read to its end
	partial bool  // the state holds a part of a long frame that has not ended
	end     int64 // of the last whole frame
}

// run reads up to the end of the file, torn or not.
func (r *replay) run(file io.Reader) error {
	last := false
	use := func(fields []byte) (err error) {
		if r.partial = true; r.whole {
			err = r.state.applyCommit(fields)
		} else {
			var marked bool
			marked, err = r.state.applySnapshot(fields)
			last = last || marked
		}
		r.garbage.step(len(fields), r.state.size)
		return err
	}
	frames, err := newFrameReader(file, fileFormat)
	for err == nil {
		if err = frames.read(use); err == nil {
			r.whole, r.partial, r.end = last, false, frames.offset
		}
	}
	if errors.Is(err, errEnd) {
		return nil
	}
	return err
}

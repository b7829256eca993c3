package datanode

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

var errLost = errors.New("lost")

// readParts reads a group from an offset. The set bits of lost are the parts that cannot be read.
func readParts(c code, parts [][]byte, size, offset int64, lost uint) ([]byte, error) {
	r := &groupReader{code: c, size: size, parts: make([]part, len(parts)), loaded: -1, next: offset, end: size}
	for i, content := range parts {
		r.parts[i].sources = append(r.parts[i].sources, func(offset int64) (io.ReadCloser, error) {
			if lost&(1<<i) != 0 {
				return nil, errLost
			}
			return io.NopCloser(bytes.NewReader(content[offset:])), nil
		})
	}
	defer r.Close()
	return io.ReadAll(r)
}

// The parity is what Hadoop 3.4.2's RSRawEncoder makes of the text in cells of four bytes.
func TestEveryLossWithHadoopsParity(t *testing.T) {
	for id, parity := range map[uint32]string{1: "92edd657d0b637817e0b7637", 2: "f147fb269aa9a700", 5: "d5336a6601a26f45183ab4c6afe7d7e3"} {
		c, _ := codeOf(&pb.ErasureCodingPolicy{Id: &id})
		c.cellSize = 4
		data := []byte(replica[:4*c.data])
		decoded, _ := hex.DecodeString(parity)
		parts := slices.Collect(slices.Chunk(slices.Concat(data, decoded), 4))
		for lost := range uint(1) << min(len(parts), 11) {
			got, err := readParts(c, parts, int64(len(data)), 0, lost)
			if bits.OnesCount(lost) > c.parity {
				if !errors.Is(err, errLost) || len(got) > 0 {
					t.Fatalf("%+v without %b: got %q, %v", c, lost, got, err)
				}
			} else if err != nil || !bytes.Equal(got, data) {
				t.Fatalf("%+v without %b: got %q, %v", c, lost, got, err)
			}
		}
	}
}

// stripe deals data out to parts, and adds their parity.
func stripe(c code, data []byte) [][]byte {
	parts := make([][]byte, c.data+c.parity)
	for i, cell := range slices.Collect(slices.Chunk(data, int(c.cellSize))) {
		parts[i%c.data] = append(parts[i%c.data], cell...)
	}
	for i := c.data; i < len(parts); i++ {
		parts[i] = make([]byte, len(parts[0]))
		for j, weight := range c.weights(i) {
			addMultiple(parts[i], parts[j], weight)
		}
	}
	return parts
}

func TestGroupsOfEverySize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []code{{"rs", 3, 2, 4}, {"xor", 2, 1, 4}} {
		for size := range len(replica) {
			parts, offset, lost := stripe(c, []byte(replica[:size])), random.IntN(size+1), uint(0)
			for i, part := range parts {
				if got := c.partSize(int64(size), i); got != int64(len(part)) {
					t.Errorf("%+v, %d bytes: part %d has %d bytes, want %d", c, size, i, got, len(part))
				}
			}
			for range c.parity {
				lost |= 1 << random.IntN(len(parts))
			}
			if got, err := readParts(c, parts, int64(size), int64(offset), lost); err != nil || string(got) != replica[offset:size] {
				t.Errorf("%+v, bytes %d to %d without %b: got %q, %v", c, offset, size, lost, got, err)
			}
		}
	}
}

func TestUnknownCodes(t *testing.T) {
	legacy := code{"rs-legacy", 3, 2, 4}
	parts := stripe(legacy, []byte(replica))
	if got, err := readParts(legacy, parts, int64(len(replica)), 0, 0); err != nil || string(got) != replica {
		t.Errorf("with all parts: got %q, %v", got, err)
	}
	if _, err := readParts(legacy, parts, int64(len(replica)), 0, 1); !errors.Is(err, errors.ErrUnsupported) || !errors.Is(err, errLost) {
		t.Errorf("without a part: %v", err)
	}
	if _, err := codeOf(&pb.ErasureCodingPolicy{Id: new(uint32(6))}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a policy of a later release: %v", err)
	}
}

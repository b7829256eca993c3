package datanode

import (
	"errors"
	"fmt"
	"slices"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

const (
	maxParts    = 16       // the low four bits of a block's id number them
	maxCellSize = 64 << 20 // a NameNode by default allows 4 MiB
)

// A code is an erasure coding policy.
type code struct {
	codec        string
	data, parity int
	cellSize     int64
}

// codeOf returns what a policy means. The NameNode names one that is built in by its id alone.
func codeOf(policy *pb.ErasureCodingPolicy) (code, error) {
	builtIn := map[uint32]code{
		1: {"rs", 6, 3, 1 << 20}, 2: {"rs", 3, 2, 1 << 20}, 3: {"rs-legacy", 6, 3, 1 << 20}, 4: {"xor", 2, 1, 1 << 20}, 5: {"rs", 10, 4, 1 << 20},
	}
	schema := policy.GetSchema()
	if c, ok := builtIn[policy.GetId()]; ok && schema == nil {
		return c, nil
	}
	data, parity, cellSize := int64(schema.GetDataUnits()), int64(schema.GetParityUnits()), int64(policy.GetCellSize())
	if data == 0 || data+parity > maxParts || cellSize == 0 || cellSize > maxCellSize {
		return code{}, fmt.Errorf("%w: the erasure coding policy %d %q", errors.ErrUnsupported, policy.GetId(), policy.GetName())
	}
	return code{schema.GetCodecName(), int(data), int(parity), cellSize}, nil
}

// partSize returns the length of one part of a group. Parity is as long as the first part.
func (c code) partSize(groupSize int64, index int) int64 {
	if index >= c.data {
		index = 0
	}
	stripe := c.cellSize * int64(c.data)
	return groupSize/stripe*c.cellSize + min(max(groupSize%stripe-int64(index)*c.cellSize, 0), c.cellSize)
}

// weights returns the factors by which a part is the sum of the data parts. Those of Reed-Solomon parity form a
// Cauchy matrix.
func (c code) weights(index int) []byte {
	row := make([]byte, c.data)
	for j := range row {
		switch {
		case index == j, index >= c.data && c.codec == "xor":
			row[j] = 1
		case index >= c.data:
			row[j] = inverse(byte(index ^ j))
		}
	}
	return row
}

// rebuild fills in the data cells that are missing, from the cells of as many parts as there are data parts.
func (c code) rebuild(cells [][]byte, have []int) error {
	if c.codec != "rs" && (c.codec != "xor" || c.parity != 1) {
		return fmt.Errorf("%w: a missing part cannot be rebuilt with the codec %q", errors.ErrUnsupported, c.codec)
	}
	// Gauss-Jordan elimination turns [weights | identity] into [identity | what makes each data part from the cells].
	rows := make([][]byte, c.data)
	for i, index := range have {
		rows[i] = append(c.weights(index), make([]byte, c.data)...)
		rows[i][c.data+i] = 1
	}
	for column := range rows {
		pivot := column + slices.IndexFunc(rows[column:], func(row []byte) bool { return row[column] != 0 }) // any such parts are independent
		scaled := make([]byte, 2*c.data)
		addMultiple(scaled, rows[pivot], inverse(rows[pivot][column]))
		rows[pivot], rows[column] = rows[column], nil
		for _, row := range rows {
			if row != nil {
				addMultiple(row, scaled, row[column])
			}
		}
		rows[column] = scaled
	}
	for missing := range c.data {
		if slices.Contains(have, missing) {
			continue
		}
		clear(cells[missing])
		for i, index := range have {
			addMultiple(cells[missing], cells[index], rows[missing][c.data+i])
		}
	}
	return nil
}

// addMultiple adds factor times src to dst, in GF(256).
func addMultiple(dst, src []byte, factor byte) {
	var products [256]byte
	for b := range products {
		products[b] = multiply(byte(b), factor)
	}
	for i, b := range src {
		dst[i] ^= products[b]
	}
}

// multiply multiplies in GF(256), modulo Hadoop's polynomial x^8 + x^4 + x^3 + x^2 + 1.
func multiply(a, b byte) (product byte) {
	for ; b != 0; b >>= 1 {
		product ^= a * (b & 1)
		a = a<<1 ^ 0x1d*(a>>7)
	}
	return product
}

// inverse returns 1/a in GF(256), which is a to the power of 254.
func inverse(a byte) byte {
	power := byte(1)
	for range 7 {
		a = multiply(a, a)
		power = multiply(power, a)
	}
	return power
}

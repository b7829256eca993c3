package records

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// GPU is the name of YARN's resource type for GPUs, for use in [Resource.Custom].
const GPU = "yarn.io/gpu"

// A Resource is an amount of memory, cores and whatever else the cluster counts.
type Resource struct {
	MemoryMB int64
	VCores   int
	// Custom holds the other resource types by name, each in the unit that
	// the cluster declares for it. An absent type counts as zero.
	Custom map[string]int64
}

// Add returns the sum of r and other.
func (r Resource) Add(other Resource) Resource { return r.plus(other, 1) }

// Sub returns r less other. Amounts may come out negative.
func (r Resource) Sub(other Resource) Resource { return r.plus(other, -1) }

func (r Resource) plus(other Resource, sign int) Resource {
	r.MemoryMB += int64(sign) * other.MemoryMB
	r.VCores += sign * other.VCores
	r.Custom = maps.Clone(r.Custom)
	for name, n := range other.Custom {
		if r.Custom == nil {
			r.Custom = map[string]int64{}
		}
		r.Custom[name] += int64(sign) * n
	}
	return r
}

// Fits reports whether r has no more of anything than limit has.
func (r Resource) Fits(limit Resource) bool {
	for name, n := range r.Custom {
		if n > limit.Custom[name] {
			return false
		}
	}
	return r.MemoryMB <= limit.MemoryMB && r.VCores <= limit.VCores
}

// Equal reports whether r and other have the same amount of everything.
func (r Resource) Equal(other Resource) bool { return r.Fits(other) && other.Fits(r) }

// IsZero reports whether r has none of anything.
func (r Resource) IsZero() bool { return r.Equal(Resource{}) }

// String returns a form such as "1024 MB, 2 vcores, 1 yarn.io/gpu".
func (r Resource) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d MB, %d vcore", r.MemoryMB, r.VCores)
	if r.VCores != 1 {
		b.WriteByte('s')
	}
	for _, name := range slices.Sorted(maps.Keys(r.Custom)) {
		if n := r.Custom[name]; n != 0 {
			fmt.Fprintf(&b, ", %d %s", n, name)
		}
	}
	return b.String()
}

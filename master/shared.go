package master

import "reflect"

// Shared returns the one value of type T that m has, which begins as zero. A layer keeps there what
// all its calls for one attempt have in common, in a type of its own, and guards that itself.
func Shared[T any](m *Master) *T {
	value, _ := m.shared.LoadOrStore(reflect.TypeFor[T](), new(T))
	return value.(*T)
}

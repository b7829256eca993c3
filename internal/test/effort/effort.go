// Package effort sizes the tests whose full form takes minutes under the race detector.
package effort

// Pick returns full if the tests were built with the tag long, and otherwise quick.
func Pick(quick, full int) int {
	if long {
		return full
	}
	return quick
}

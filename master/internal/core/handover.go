package core

// Launching reports whether some try is on its way from the log to its node. The next master could not
// tell whether such a try has run. Its cost grows with the number of tries.
func (c *Core) Launching() bool {
	for id := range c.tries.Keys() {
		if state := c.tries.Get(id).state; logging <= state && state <= starting {
			return true
		}
	}
	return false
}

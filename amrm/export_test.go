package amrm

// CheckVersion runs the check that follows the first scheduling request to be accepted.
func (c *Client) CheckVersion() { c.checkVersion() }

package reconcile

type hostPort struct {
	host string
	port int
}

// choosePorts picks ports of the policy's range that no instance holds on the host. Whether
// another process has one is for the container to find out.
func (c *Core) choosePorts(host string, p *Policy) (ports map[string]int, ok bool) {
	if len(p.Ports) == 0 {
		return nil, true
	}
	ports = make(map[string]int, len(p.Ports))
	size := p.LastPort - p.FirstPort + 1
	start := 0 // a range without a port to spare is given out in order
	if size > len(p.Ports) {
		start = c.rand.IntN(size)
	}
	for n := 0; n < size && len(ports) < len(p.Ports); n++ {
		if port := p.FirstPort + (start+n)%size; !c.ports[hostPort{host, port}] {
			ports[p.Ports[len(ports)]] = port
		}
	}
	return ports, len(ports) == len(p.Ports)
}

func (c *Core) holdPorts(i *Instance) {
	for _, port := range i.Ports {
		c.ports[hostPort{i.Host, port}] = true
	}
}

func (c *Core) freePorts(i *Instance) {
	for _, port := range i.Ports {
		delete(c.ports, hostPort{i.Host, port})
	}
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/rpc"
)

// showResourceManagers returns the addresses for clients.
func (d *doctor) showResourceManagers(c *conf.Config) ([]string, error) {
	schedulers, schedulerErr := c.ResourceManagers(conf.SchedulerPort)
	for _, address := range schedulers {
		d.say("scheduler", address)
	}
	clients, clientErr := c.ResourceManagers(conf.ClientPort)
	for _, address := range clients {
		d.say("resourcemanager", address)
	}
	if clientErr != nil {
		return nil, clientErr
	}
	if err := c.CheckFailoverProvider(); err != nil {
		d.say("note", err.Error()+"; only the addresses above are tried")
	}
	// A Federation's clients may know only the Router: masters talk to a proxy on their node.
	if errors.Is(schedulerErr, conf.ErrNoResourceManager) && c.Bool("yarn.federation.enabled", false) {
		return clients, nil
	}
	return clients, schedulerErr
}

// showNameNodes returns those of the default file system, if that is HDFS.
func (d *doctor) showNameNodes(c *conf.Config) ([]string, error) {
	defaultFS := c.Get("fs.defaultFS")
	d.say("file system", defaultFS)
	mayBeMountTable := strings.Contains(c.Get("fs.hdfs.impl"), ".View") // only staging can tell
	if !strings.HasPrefix(strings.ToLower(defaultFS), "hdfs:") || mayBeMountTable {
		return nil, nil
	}
	addresses, err := c.NameNodes("")
	for _, address := range addresses {
		d.say("namenode", address)
	}
	return addresses, err
}

func (d *doctor) showSecurity(dialer *rpc.Dialer) {
	d.say("authentication", cmp.Or(dialer.Config().Get("hadoop.security.authentication"), "simple"))
	d.say("protection", cmp.Or(dialer.Config().Get("hadoop.rpc.protection"), "authentication"))
	credentials := dialer.Credentials()
	// Not a failure by itself: tokens may do, and the servers have the last word.
	if id, err := credentials.Identity(); err != nil {
		d.say("identity", "none: "+err.Error())
	} else {
		d.say("identity", describe(id))
		d.say("expires", expiry(id))
	}
	for _, token := range credentials.Tokens() {
		d.say("token", token.String())
	}
}

func describe(id rpc.Identity) string {
	if id.Principal == "" {
		return id.User
	}
	if id.Proxy {
		return fmt.Sprintf("%s, by way of %s from %s", id.User, id.Principal, id.Source)
	}
	return id.Principal + " from " + id.Source
}

func expiry(id rpc.Identity) string {
	if id.Expires.IsZero() {
		return "never"
	}
	return fmt.Sprintf("%s, in %v", id.Expires.Format(time.RFC3339), time.Until(id.Expires).Round(time.Second))
}

package main

import (
	"fmt"
	"regexp"
)

const maxReplicas = 1000

// A plan is what the service should be. The change log has it under planKey.
type plan struct {
	Replicas int
	Version  string
	Stopped  bool
}

const planKey = "plan"

func (p plan) String() string {
	if p.Stopped {
		return "stopping"
	}
	return fmt.Sprintf("wanted: %d of %s", p.Replicas, p.Version)
}

func (p plan) validate() error {
	if p.Replicas < 0 || p.Replicas > maxReplicas {
		return fmt.Errorf("the number of replicas must be from 0 to %d", maxReplicas)
	}
	if !regexp.MustCompile(`^[\w.-]{1,64}$`).MatchString(p.Version) {
		return fmt.Errorf("the version %q is not 1 to 64 letters, digits, dots, dashes and underscores", p.Version)
	}
	return nil
}

// An order changes those parts of the plan that it sets.
type order struct {
	Replicas *int
	Version  *string
	Stop     bool
}

func (p plan) after(o order) plan {
	if o.Replicas != nil {
		p.Replicas = *o.Replicas
	}
	if o.Version != nil {
		p.Version = *o.Version
	}
	p.Stopped = p.Stopped || o.Stop
	return p
}

package reconcile

// awaited returns the name of a service that this one needs and that is not up, or "". A service is up
// once all its replicas have been ready, for as long as one is.
func (s *Service) awaited() string {
	for _, name := range s.policy.Needs {
		if need := s.core.named[name]; need == nil || !need.Established || need.census.available == 0 {
			return name
		}
	}
	return ""
}

// told returns the digest of the endpoints of the services that this one needs. All must be there.
func (s *Service) told() (digest uint64) {
	for _, name := range s.policy.Needs {
		digest = mix(digest, s.core.named[name].census.digest)
	}
	return digest
}

// followNeeds marks the instances that were told other addresses than there are now. It waits until
// those have settled, so that a rolling upgrade there costs one restart here.
func (s *Service) followNeeds() {
	if !s.policy.RestartOnMove || s.awaited() != "" {
		return
	}
	for _, name := range s.policy.Needs {
		if !s.core.named[name].settled() {
			return
		}
	}
	told := s.told()
	for _, r := range s.replicas {
		for _, i := range r.Instances {
			if i.active() && i.Host != "" && i.Told != told && i.Reason == "" {
				i.Reason = Moved
				r.save()
			}
		}
	}
}

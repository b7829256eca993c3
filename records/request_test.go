package records_test

import (
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/records"
)

func TestRequestValidate(t *testing.T) {
	apart := records.AntiAffinity(records.NodeScope, "db")
	hosts := []string{"h1", "h2:8041"}
	for _, r := range []records.Request{
		{},
		{Placement: records.Placement{Hosts: hosts, Racks: []string{"/r"}, Required: true, FallBackAfter: time.Second, Spread: "s"}},
		{Placement: records.Placement{Hosts: hosts}, Execution: records.Opportunistic},
		{Label: "ssd", Tags: []string{"db"}, Constraint: apart.In("app-id/application_1_0001")},
		{Constraint: records.Or(records.And(apart.In("all"), records.AttributeIs("os", "")), records.Affinity(records.RackScope, "web"))},
	} {
		if err := r.Validate(); err != nil {
			t.Errorf("%+v: %v", r, err)
		}
	}
	for want, r := range map[string]records.Request{
		"negative amount: -1 MB":    {Resource: records.Resource{MemoryMB: -1}},
		"-1 yarn.io/gpu":            {Resource: records.Resource{Custom: map[string]int64{records.GPU: -1}}},
		"Priority -1":               {Priority: -1},
		"Timeout":                   {Timeout: -1},
		"not an execution type":     {Execution: 9},
		"one partition":             {Label: "a&&b"},
		"empty tag":                 {Tags: []string{""}},
		"opportunistic containers":  {Execution: records.Opportunistic, Placement: records.Placement{Spread: "s"}},
		"Constraint with Placement": {Constraint: apart, Placement: records.Placement{Hosts: hosts}},
		"Label with And":            {Label: "ssd", Constraint: records.And(apart)},
		`"*" is not a host`:         {Placement: records.Placement{Hosts: []string{"*"}}},
		`"r1" is not a rack`:        {Placement: records.Placement{Racks: []string{"r1"}}},
		"Required needs":            {Placement: records.Placement{Required: true}},
		"FallBackAfter":             {Placement: records.Placement{Hosts: hosts, FallBackAfter: time.Second}},
		"needs tags":                {Constraint: records.Affinity(records.NodeScope)},
		"needs bounds":              {Constraint: records.And(records.Cardinality(records.NodeScope, 2, 1, "db"))},
		"unknown scope":             {Constraint: records.Affinity(7, "db")},
		"unknown namespace":         {Constraint: apart.In("app-id/7")},
		"attribute's name":          {Constraint: records.AttributeIsNot("", "x")},
		"needs terms":               {Constraint: records.Or()},
		"empty term":                {Constraint: records.Or(apart, records.Constraint{})},
		"is not a kind":             {Constraint: records.Constraint{Kind: 99}},
	} {
		if err := r.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", r, err, want)
		}
	}
}

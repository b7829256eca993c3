package records

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Constraint is a condition on the node that a container is placed on. Build
// one with [Affinity], [AntiAffinity], [Cardinality], [AttributeIs],
// [AttributeIsNot], [And] and [Or]. The zero value allows every node.
type Constraint struct {
	Kind ConstraintKind

	// For TagCount.
	Scope     Scope
	Tags      []string
	Namespace string // see [Constraint.In]
	Min, Max  int

	// For AttributeEqual and AttributeNotEqual.
	Attribute, Value string

	// For AllOf and AnyOf.
	Terms []Constraint
}

// A ConstraintKind says which fields of a [Constraint] apply.
type ConstraintKind int

// The kinds of constraint.
const (
	Unconstrained ConstraintKind = iota
	TagCount
	AttributeEqual
	AttributeNotEqual
	AllOf
	AnyOf
)

// A Scope is the neighbourhood in which a constraint counts containers.
type Scope int

// The scopes.
const (
	NodeScope Scope = iota
	RackScope
)

// String returns YARN's name for the scope.
func (s Scope) String() string { return enumName(s, "Scope", []string{"node", "rack"}) }

// Unlimited stands for no upper bound: of a [Cardinality], or on retries.
const Unlimited = math.MaxInt32

// Affinity allows a node if each of the tags is on some container in its scope.
func Affinity(scope Scope, tags ...string) Constraint {
	return Cardinality(scope, 1, Unlimited, tags...)
}

// AntiAffinity allows a node if none of the tags is on any container in its scope.
func AntiAffinity(scope Scope, tags ...string) Constraint { return Cardinality(scope, 0, 0, tags...) }

// Cardinality allows a node if each of the tags is on between least and most
// containers in its scope, not counting the one that is being placed.
func Cardinality(scope Scope, least, most int, tags ...string) Constraint {
	return Constraint{Kind: TagCount, Scope: scope, Tags: tags, Min: least, Max: most}
}

// In makes a constraint on tags count other applications' containers. The
// namespace is "self" (the default), "not-self", "all", "app-id/ID" or "app-tag/TAG".
func (c Constraint) In(namespace string) Constraint {
	c.Namespace = namespace
	return c
}

// AttributeIs allows a node whose attribute has the value. The name is
// "prefix/name", or a bare name under the ResourceManager's prefix, rm.yarn.io.
func AttributeIs(name, value string) Constraint {
	return Constraint{Kind: AttributeEqual, Attribute: name, Value: value}
}

// AttributeIsNot allows a node that lacks the attribute or has another value for it.
func AttributeIsNot(name, value string) Constraint {
	return Constraint{Kind: AttributeNotEqual, Attribute: name, Value: value}
}

// And allows a node that all of the terms allow.
func And(terms ...Constraint) Constraint { return Constraint{Kind: AllOf, Terms: terms} }

// Or allows a node that any of the terms allows.
func Or(terms ...Constraint) Constraint { return Constraint{Kind: AnyOf, Terms: terms} }

// String returns a form such as `and(0 to 0 of ["db"] per node, "os" = "linux")`.
// Constraints that differ in meaning print differently.
func (c Constraint) String() string {
	switch c.Kind {
	case Unconstrained:
		return "anywhere"
	case TagCount:
		return fmt.Sprintf("%d to %d of %s%q per %v", c.Min, c.Max, c.Namespace, c.Tags, c.Scope)
	case AttributeEqual:
		return fmt.Sprintf("%q = %q", c.Attribute, c.Value)
	case AttributeNotEqual:
		return fmt.Sprintf("%q != %q", c.Attribute, c.Value)
	case AllOf:
		return "and(" + joinTerms(c.Terms) + ")"
	case AnyOf:
		return "or(" + joinTerms(c.Terms) + ")"
	}
	return fmt.Sprintf("ConstraintKind(%d)", int(c.Kind))
}

func joinTerms(terms []Constraint) string {
	texts := make([]string, len(terms))
	for i, term := range terms {
		texts[i] = term.String()
	}
	return strings.Join(texts, ", ")
}

// validate is strict because the ResourceManager is not: it takes a malformed
// constraint without complaint and then matches no node.
func (c Constraint) validate() error {
	switch c.Kind {
	case Unconstrained:
		return nil
	case TagCount:
		return c.validateCount()
	case AttributeEqual, AttributeNotEqual:
		if c.Attribute == "" {
			return errors.New("a constraint on a node attribute needs the attribute's name")
		}
		return nil
	case AllOf, AnyOf:
		return c.validateTerms()
	}
	return fmt.Errorf("%v is not a kind of constraint", c)
}

func (c Constraint) validateCount() error {
	switch {
	case len(c.Tags) == 0 || slices.Contains(c.Tags, ""):
		return fmt.Errorf("constraint %v needs tags, none of them empty", c)
	case c.Min < 0 || c.Max < c.Min || c.Max > Unlimited:
		return fmt.Errorf("constraint %v needs bounds with 0 <= least <= most <= Unlimited", c)
	case c.Scope != NodeScope && c.Scope != RackScope:
		return fmt.Errorf("constraint %v has an unknown scope", c)
	case !validNamespace(c.Namespace):
		return fmt.Errorf("constraint %v has an unknown namespace: use self, not-self, all, app-id/ID or app-tag/TAG", c)
	}
	return nil
}

func validNamespace(namespace string) bool {
	switch kind, value, _ := strings.Cut(namespace, "/"); kind {
	case "", "self", "not-self", "all":
		return kind == namespace
	case "app-id":
		_, err := ParseApplicationID(value)
		return err == nil
	case "app-tag":
		return value != ""
	}
	return false
}

func (c Constraint) validateTerms() error {
	if len(c.Terms) == 0 {
		return fmt.Errorf("constraint %v needs terms", c)
	}
	for _, term := range c.Terms {
		if term.Kind == Unconstrained {
			return fmt.Errorf("constraint %v has an empty term", c)
		}
		if err := term.validate(); err != nil {
			return err
		}
	}
	return nil
}

package main

import (
	"fmt"
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// A printer writes the declarations of one package, without what users cannot depend on.
type printer struct {
	pkg     *types.Package
	sealing map[string]bool
	imports map[string]string // paths by name
	body    strings.Builder
}

func (p *printer) file() []byte {
	text := fmt.Appendf(nil, "package %s\n\n", p.pkg.Name())
	for _, name := range slices.Sorted(maps.Keys(p.imports)) {
		text = fmt.Appendf(text, "import %s %q\n", name, p.imports[name])
	}
	return append(text, p.body.String()...)
}

func (p *printer) line(format string, args ...any) { fmt.Fprintf(&p.body, format+"\n", args...) }

// qualify imports a package, and returns its name in the file.
func (p *printer) qualify(pkg *types.Package) string {
	if pkg == p.pkg {
		return ""
	}
	name := pkg.Name()
	for p.imports[name] != "" && p.imports[name] != pkg.Path() {
		name += "_"
	}
	p.imports[name] = pkg.Path()
	return name
}

func (p *printer) name(t types.Type) string { return types.TypeString(t, p.qualify) }

func (p *printer) signature(f *types.Func) string {
	if !f.Exported() {
		return f.Name() + "()" // it only says which types belong to an interface
	}
	return f.Name() + strings.TrimPrefix(p.name(f.Type()), "func")
}

func (p *printer) declare(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		p.declareConstant(object)
	case *types.Var:
		p.line("var %s %s", object.Name(), p.name(object.Type()))
	case *types.Func:
		if object.Signature().TypeParams().Len() > 0 {
			p.line("func %s {}", p.signature(object)) // a generic function must have a body
		} else {
			p.line("func %s", p.signature(object))
		}
	case *types.TypeName:
		p.declareType(object.Type())
	}
}

func (p *printer) declareConstant(c *types.Const) {
	typeName, value := p.name(c.Type()), c.Val().ExactString()
	if c.Val().Kind() == constant.Float {
		value = "1.0 * " + value // it is an integer or a fraction
	}
	if strings.HasPrefix(typeName, "untyped ") {
		typeName = ""
	}
	p.line("const %s %s = %s", c.Name(), typeName, value)
}

func (p *printer) declareType(t types.Type) {
	if alias, ok := t.(*types.Alias); ok {
		p.line("type %s = %s", p.name(alias), p.name(alias.Rhs()))
		return
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		p.line("type %s struct {", p.name(t))
		p.fields(u)
		p.line("}")
	case *types.Interface:
		p.line("type %s interface {", p.name(t))
		for embedded := range u.EmbeddedTypes() {
			p.line("%s", p.name(embedded))
		}
		for method := range u.ExplicitMethods() {
			p.line("%s", p.signature(method))
		}
		p.line("}")
	default:
		p.line("type %s %s", p.name(t), p.name(u))
	}
	if named, ok := t.(*types.Named); ok {
		p.methods(named)
	}
}

// fields writes a struct's visible fields. One blank field stands for the others, and can be compared if they can.
func (p *printer) fields(s *types.Struct) {
	hidden := ""
	for field := range s.Fields() {
		switch {
		case field.Embedded():
			p.line("%s", p.name(field.Type()))
		case visible(field):
			p.line("%s %s", field.Name(), p.name(field.Type()))
		case !types.Comparable(field.Type()):
			hidden = "func()"
		case hidden == "":
			hidden = "struct{}"
		}
	}
	if hidden != "" {
		p.line("_ %s", hidden)
	}
}

func (p *printer) methods(t *types.Named) {
	byName := func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) }
	for _, method := range slices.SortedFunc(t.Methods(), byName) {
		if method.Exported() || p.sealing[method.Id()] {
			p.line("func (%s) %s", p.name(method.Signature().Recv().Type()), p.signature(method))
		}
	}
}

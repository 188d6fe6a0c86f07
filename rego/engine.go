// Package rego holds karpaudit's rules and the engine that runs them. Rego
// decides what is a finding; the built-ins ask package iam what IAM means.
package rego

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/internal/lists"
)

//go:embed lib rules
var builtinFiles embed.FS

// inputSchema is the JSON Schema of what a rule sees.
//
//go:embed input.schema.json
var inputSchema []byte

// Source is a Rego file of a user's own.
type Source struct {
	Name string
	Text []byte
}

// Engine holds compiled rules. It is safe for concurrent use.
type Engine struct {
	rules    []*Rule
	compiler *ast.Compiler
	parser   access.Parser
	// customUse is what the custom rules read of nodes.
	customUse           nodeUse
	customReadsProfiles bool
}

var clusterProfiles = ast.MustParseRef("input.cluster.profiles")

// NeedsEveryProfile reports whether a custom rule looks at instance profiles itself.
// Only the built-in rules and libraries allow for a sample of them.
func (e *Engine) NeedsEveryProfile() bool { return e.customReadsProfiles }

// New compiles the built-in rules and the custom ones beside them.
func New(ctx context.Context, custom []Source) (*Engine, error) {
	if len(custom) > 0 {
		return compile(ctx, custom)
	}
	builtin, err := compileBuiltin()
	if err != nil {
		return nil, err
	}
	return &Engine{rules: builtin.rules, compiler: builtin.compiler}, nil
}

// compileBuiltin runs once, so that a warm Lambda does not compile again.
var compileBuiltin = sync.OnceValues(func() (*Engine, error) { return compile(context.Background(), nil) })

func compile(ctx context.Context, custom []Source) (*Engine, error) {
	modules, err := parse(custom, func(name string) bool { return !isTest(name) })
	if err != nil {
		return nil, err
	}
	rules, err := prepareRules(modules)
	if err != nil {
		return nil, err
	}
	// The built-in rules are checked against the schema by their tests, which
	// spares every scan the time.
	compiler, err := newCompiler(len(custom) > 0)
	if err != nil {
		return nil, err
	}
	if compiler.Compile(modules); compiler.Failed() {
		return nil, oneLine(compiler.Errors)
	}

	for _, source := range custom {
		if err := checkReferences(compiler, compiler.Modules[source.Name]); err != nil {
			return nil, err
		}
	}

	used := definitionsUsedBy(compiler, lists.Filter(rules, func(r *Rule) bool { return r.Custom }))
	engine := &Engine{rules: rules, compiler: compiler, customUse: nodeUseOf(used)}
	engine.customReadsProfiles = slices.ContainsFunc(used, func(definition *ast.Rule) bool {
		isCustom := slices.ContainsFunc(custom, func(s Source) bool { return s.Name == definition.Location.File })
		return isCustom && refersTo(definition, clusterProfiles)
	})
	for _, rule := range engine.rules {
		rule.query, err = opa.New(
			opa.Compiler(compiler),
			opa.Query(rule.path+".checks"),
			opa.StrictBuiltinErrors(true),
		).PrepareForEval(ctx)
		if err != nil {
			return nil, fmt.Errorf("rule %s: %w", rule.ID, err)
		}
	}
	return engine, nil
}

// Rules returns the rules, ordered by ID.
func (e *Engine) Rules() []*Rule { return e.rules }

func isTest(name string) bool { return strings.HasSuffix(name, "_test.rego") }

// builtinPrefix keeps the names of embedded files apart from a user's.
const builtinPrefix = "karpaudit:"

func parserOptions() ast.ParserOptions {
	return ast.ParserOptions{ProcessAnnotation: true, RegoVersion: ast.RegoV1, Capabilities: capabilities()}
}

// parse returns the wanted modules, built-in and custom, by file name.
func parse(custom []Source, wanted func(name string) bool) (map[string]*ast.Module, error) {
	options := parserOptions()
	modules := map[string]*ast.Module{}
	reserved := map[string]bool{}
	err := fs.WalkDir(builtinFiles, ".", func(path string, entry fs.DirEntry, err error) error {
		name := builtinPrefix + path
		if err != nil || entry.IsDir() || !wanted(name) {
			return err
		}
		text, err := builtinFiles.ReadFile(path)
		if err != nil {
			return err
		}
		if modules[name], err = ast.ParseModuleWithOpts(name, string(text), options); err != nil {
			return err
		}
		reserved[modules[name].Package.Path.String()] = true
		return nil
	})
	if err != nil {
		return nil, err
	}

	for _, source := range custom {
		if !wanted(source.Name) {
			continue
		}
		module, err := ast.ParseModuleWithOpts(source.Name, string(source.Text), options)
		if err != nil {
			return nil, oneLine(err)
		}
		if path := module.Package.Path.String(); reserved[path] {
			return nil, fmt.Errorf("%s: %s is a built-in package; give yours another name", source.Name, module.Package)
		}
		modules[source.Name] = module
	}
	return modules, nil
}

func newCompiler(checkInput bool) (*ast.Compiler, error) {
	compiler := ast.NewCompiler().WithCapabilities(capabilities())
	if !checkInput {
		return compiler, nil
	}
	var schema any
	if err := decodeJSON(inputSchema, &schema); err != nil {
		return nil, err
	}
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, schema)
	return compiler.WithSchemas(schemas), nil
}

// oneLine keeps the first of OPA's errors, without the excerpt under it.
func oneLine(err error) error {
	all, ok := err.(ast.Errors) //nolint:errorlint // OPA returns the list unwrapped
	if !ok || len(all) == 0 {
		return err
	}
	message := all[0].Message
	if detail, ok := all[0].Details.(*ast.RefErrInvalidDetail); ok && len(detail.OneOf) > 0 {
		message += fmt.Sprintf(" (there are %v)", detail.OneOf)
	}
	if name, ok := strings.CutPrefix(message, "undefined function "); ok && ast.BuiltinMap[name] != nil {
		message += ": rules have no network, environment, clock or random numbers"
	}
	if len(all) > 1 {
		message += fmt.Sprintf("; and %d more", len(all)-1)
	}
	return fmt.Errorf("%s: %s", all[0].Location, message)
}

package kube

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

// Manifests gathers the objects of any number of YAML or JSON files. The zero value
// is ready to use.
type Manifests struct {
	Objects
	expander expander
}

// HasKarpenter reports whether any of the objects bears on Karpenter.
func (o *Objects) HasKarpenter() bool {
	return len(o.Deployments)+len(o.Classes)+len(o.Pools)+len(o.GlobalSettings) > 0 || o.AWSAuth.Found() ||
		slices.ContainsFunc(lists.Keys(o.ServiceAccountRoles), func(name string) bool { return karpenter.Mentioned(snapshot.ServiceAccount(name).Name()) })
}

// Add decodes one file, and ignores the kinds that do not bear on Karpenter. An error
// begins with the file's name and the line.
func (m *Manifests) Add(name string, data []byte) error {
	data = asYAMLStream(data)
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s:%w", name, syntaxError(data, err))
		}
		value, err := m.expander.expand(&document, 0)
		if err == nil {
			err = m.addValue(&document, value)
		}
		if err != nil {
			return fmt.Errorf("%s:%w", name, err)
		}
	}
}

var (
	yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	// templateAction is {{ where YAML expects a key or a value.
	templateAction = regexp.MustCompile(`(?m)^(?:[ \t-]*|[^#\n'"]*:[ \t]+)\{\{`)
	// placeholder is what Helm, envsubst, Flux and Terraform replace.
	placeholder = regexp.MustCompile(`\{\{[^"\\]*|\$\{[^"\\]*`)
)

func syntaxError(data []byte, err error) error {
	if at := templateAction.FindIndex(data); at != nil {
		return &lineError{1 + bytes.Count(data[:at[1]], []byte("\n")), unrendered}
	}
	match := append(yamlError.FindStringSubmatch(err.Error()), "", "", err.Error())
	line, _ := strconv.Atoi(match[1])
	return &lineError{max(line, 1), "this is not YAML or JSON: " + text.Truncate(match[2], 200)}
}

// addValue takes an object, a List or an array.
func (m *Manifests) addValue(node *yaml.Node, value any) error {
	fields, _ := value.(map[string]any)
	apiVersion, _ := fields["apiVersion"].(string)
	kind, _ := fields["kind"].(string)
	items, isList := value.([]any)
	if strings.HasSuffix(kind, "List") {
		items, isList = fields["items"].([]any)
		node, _ = locate(node, "/items")
	}
	if !isList {
		return m.addObject(node, apiVersion, snapshot.Kind(kind), fields)
	}
	for i, item := range items {
		// The API leaves these out of the items of a list of one built-in kind.
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && kind != "" {
			fields["apiVersion"], fields["kind"] = apiVersion, strings.TrimSuffix(kind, "List")
		}
		itemNode, _ := locate(node, jsontext.Pointer("/"+strconv.Itoa(i)))
		if err := m.addValue(itemNode, item); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manifests) addObject(node *yaml.Node, apiVersion string, kind snapshot.Kind, fields map[string]any) error {
	r, err := resourceOf(apiVersion, kind)
	if err != nil || r == nil {
		return atField(node, err)
	}
	data, err := json.Marshal(fields, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return atField(node, err)
	}
	_, version := splitAPIVersion(apiVersion)
	var decoded Objects
	err = r.decode(&decoded, object{kind: kind, version: version, json: data, isManifest: true})
	if err != nil && r.group != autoModeGroup && !karpenter.Mentioned(string(data)) && !bytes.Contains(data, []byte(awsAuthName)) {
		return nil // a fault in another program's object is not ours to report
	} else if err != nil {
		return atField(node, err)
	}
	if err := decoded.checkManifest(node); err != nil {
		return err
	}
	for _, class := range decoded.Classes {
		snapshot.Put(&decoded.Versions, class.String(), version)
	}
	for _, pool := range decoded.Pools {
		snapshot.Put(&decoded.Versions, pool.String(), version)
	}
	m.Include(decoded)
	return nil
}

// checkManifest looks for placeholders only in what is kept, since user data and
// other programs' settings may rightly hold such text.
func (o *Objects) checkManifest(node *yaml.Node) error {
	if !o.HasKarpenter() {
		return nil
	}
	kept, _ := json.Marshal(o, json.Deterministic(true)) // it was decoded from JSON
	if found := placeholder.Find(kept); found != nil {
		_, start := locate(node, "")
		return &lineError{cmp.Or(lineHolding(node, string(found)), start), unrendered}
	}
	unnamed := slices.ContainsFunc(o.Classes, func(c snapshot.NodeClass) bool { return c.Name == "" }) ||
		slices.ContainsFunc(o.Pools, func(p snapshot.NodePool) bool { return p.Name == "" })
	if unnamed {
		return atField(node, &fieldError{"/metadata", "must have a name"})
	}
	return nil
}

// Include adds more objects, which come after those that o has.
func (o *Objects) Include(more Objects) {
	o.Deployments, o.Classes, o.Pools = append(o.Deployments, more.Deployments...), append(o.Classes, more.Classes...), append(o.Pools, more.Pools...)
	for name, role := range more.ServiceAccountRoles {
		snapshot.Put(&o.ServiceAccountRoles, name, role)
	}
	for namespace, settings := range more.GlobalSettings {
		snapshot.Put(&o.GlobalSettings, namespace, settings)
	}
	for object, version := range more.Versions {
		snapshot.Put(&o.Versions, object, version)
	}
	if more.AWSAuth.Found() {
		o.AWSAuth = more.AWSAuth
	}
}

// resourceOf returns nil for a kind that manifests cannot change, and an error for
// one that is nearly Karpenter's.
func resourceOf(apiVersion string, kind snapshot.Kind) (*resource, error) {
	group, version := splitAPIVersion(apiVersion)
	own := slices.Concat(classResources, poolResources)
	for _, r := range append(own, deployments, serviceAccounts, configMaps) {
		if r.kind == kind && r.group == group && slices.Contains(r.versions, version) {
			return &r, nil
		}
	}
	for _, r := range own {
		// Other projects have a NodePool or a Provisioner, in groups of their own.
		if r.kind == kind && (r.group == providerGroup || r.group == group || apiVersion == "" || karpenter.Mentioned(apiVersion)) {
			return nil, &fieldError{"/apiVersion", fmt.Sprintf("must be %s/%s for the kind %s", r.group, text.List(r.versions, "or"), kind)}
		}
	}
	isClaim := slices.ContainsFunc(claimResources, func(r resource) bool { return r.kind == kind })
	if isClaim || (group != coreGroup && group != providerGroup) {
		return nil, nil
	}
	if kind == "" {
		return nil, &fieldError{"/kind", "is missing"}
	}
	if suggestion := text.DidYouMean(string(kind), lists.Map(own, func(r resource) string { return string(r.kind) })); suggestion != "" {
		return nil, &fieldError{"/kind", fmt.Sprintf("%q is not one of Karpenter's; %s", kind, suggestion)}
	}
	return nil, nil
}

// atField turns the decoder's error into one that names the line. It never quotes
// the value, which may be a secret in the wrong place.
func atField(node *yaml.Node, err error) error {
	if err == nil {
		return nil
	}
	fault := &fieldError{problem: "is not valid"}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		fault = &fieldError{semantic.JSONPointer, problemOf(semantic)}
	} else if known, ok := errors.AsType[*fieldError](err); ok {
		fault = known
	}
	value, line := locate(node, fault.field)
	if placeholder.MatchString(value.Value) {
		return &lineError{line, unrendered}
	}
	return &lineError{line, fault.Error()}
}

func problemOf(err *json.SemanticError) string {
	switch {
	case errors.Is(err, json.ErrUnknownName):
		suggestion := text.DidYouMean(err.JSONPointer.LastToken(), fieldsOf(err.GoType))
		return "is not a field of Karpenter's; " + cmp.Or(suggestion, "check its indentation, or upgrade karpaudit if the field is new")
	case err.GoType != nil && err.GoType.Kind() == reflect.String:
		return "must be a string; put it in quotes"
	}
	return "has a value of the wrong type"
}

// fieldsOf returns the JSON names of a struct's fields.
func fieldsOf(t reflect.Type) []string {
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	return lists.Names(lists.Map(reflect.VisibleFields(t), func(field reflect.StructField) string { return field.Tag.Get("json") }))
}

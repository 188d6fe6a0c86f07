package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"github.com/karpaudit/karpaudit/audit/kube"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// MaxManifestsSize is the most that all manifests together may hold, in bytes.
const MaxManifestsSize = 16 << 20

// Manifest is a file of Kubernetes objects.
type Manifest struct {
	File
	// Folder is the one that was searched for it, or empty if the file itself was named.
	Folder string
}

// ReadManifests reads files, the YAML and JSON files in and below folders, and standard
// input for the name -.
func ReadManifests(names []string, stdin func() (*File, error)) ([]Manifest, error) {
	var files []Manifest
	var folder string
	size := 0
	add := func(file *File, err error) error {
		if err != nil {
			return err
		}
		if files, size = append(files, Manifest{*file, folder}), size+len(file.Text); size > MaxManifestsSize {
			return fmt.Errorf("%s: the manifests together are larger than the limit of %d MB", file.Name, MaxManifestsSize>>20)
		}
		return nil
	}
	for _, name := range names {
		var err error
		folder = ""
		switch info, _ := os.Stat(name); {
		case name == "":
			err = errors.New("--manifests is empty")
		case name == "-":
			err = add(unlessEmpty(stdin()))
		case info != nil && info.IsDir():
			folder = name
			err = eachManifestIn(name, func(file string) error { return add(ReadFile(file, MaxManifestsSize)) })
		default:
			err = add(ReadFile(name, MaxManifestsSize))
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func unlessEmpty(file *File, err error) (*File, error) {
	if err == nil && len(bytes.TrimSpace(file.Text)) == 0 {
		return nil, errors.New(file.Name + " is empty; did the command that renders the manifests fail?")
	}
	return file, err
}

func eachManifestIn(folder string, do func(file string) error) error {
	names, err := filesIn(os.DirFS(folder), ".yaml", ".yml", ".json")
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	} else if len(names) == 0 {
		return fmt.Errorf("%s holds no .yaml, .yml or .json file", folder)
	}
	for _, name := range names {
		if err := do(filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	return nil
}

// parseManifests refuses a folder whose files disagree about an object, as those for
// several clusters do: the order of their names would decide which one is judged.
func parseManifests(files []Manifest) (kube.Objects, error) {
	type key struct{ folder, object string }
	type definition struct {
		file  string
		value any
	}
	var manifests kube.Manifests
	defined := map[key]definition{}
	for _, file := range files {
		before := manifests.Objects
		if err := manifests.Add(file.Name, file.Text); err != nil {
			return kube.Objects{}, err
		}
		if file.Folder == "" {
			continue
		}
		added := map[string]any{}
		for _, class := range manifests.Classes[len(before.Classes):] {
			added[class.String()] = class
		}
		for _, pool := range manifests.Pools[len(before.Pools):] {
			added[pool.String()] = pool
		}
		for _, d := range manifests.Deployments[len(before.Deployments):] {
			added["Deployment "+d.Name] = d
		}
		for _, object := range lists.Keys(added) {
			if other, ok := defined[key{file.Folder, object}]; ok && !reflect.DeepEqual(other.value, added[object]) {
				return kube.Objects{}, fmt.Errorf("%s: %s differs from the one in %s; give --manifests only the files for one cluster", file.Name, object, other.file)
			}
			defined[key{file.Folder, object}] = definition{file.Name, added[object]}
		}
	}
	return manifests.Objects, nil
}

// WriteRBAC writes the Kubernetes roles that a scan needs for a Karpenter in the namespace.
func WriteRBAC(w io.Writer, namespace string) error { return kube.WriteRBAC(w, namespace) }

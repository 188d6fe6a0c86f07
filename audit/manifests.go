package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/karpaudit/karpaudit/audit/kube"
)

// MaxManifestsSize is the most that all manifests together may hold, in bytes.
const MaxManifestsSize = 16 << 20

// ReadManifests reads files, the YAML and JSON files in and below folders, and standard
// input for the name -.
func ReadManifests(names []string, stdin func() (*File, error)) ([]File, error) {
	var files []File
	size := 0
	add := func(file *File, err error) error {
		if err != nil {
			return err
		}
		if files, size = append(files, *file), size+len(file.Text); size > MaxManifestsSize {
			return fmt.Errorf("%s: the manifests together are larger than the limit of %d MB", file.Name, MaxManifestsSize>>20)
		}
		return nil
	}
	for _, name := range names {
		var err error
		switch info, _ := os.Stat(name); {
		case name == "":
			err = errors.New("--manifests is empty")
		case name == "-":
			err = add(unlessEmpty(stdin()))
		case info != nil && info.IsDir():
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

// WriteRBAC writes the Kubernetes roles that a scan needs for a Karpenter in the namespace.
func WriteRBAC(w io.Writer, namespace string) error { return kube.WriteRBAC(w, namespace) }

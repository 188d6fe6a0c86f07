package audit

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/karpaudit/karpaudit/rego"
)

// RuleFiles names the Rego files in a folder and below it.
func RuleFiles(folder fs.FS) ([]string, error) {
	if folder == nil {
		return nil, nil
	}
	names, err := filesIn(folder, ".rego")
	if err == nil && len(names) == 0 {
		return nil, errors.New("the rules folder holds no .rego file")
	}
	return names, err
}

func readRules(folder fs.FS) ([]rego.Source, error) {
	names, err := RuleFiles(folder)
	if err != nil {
		return nil, err
	}
	var sources []rego.Source
	for _, name := range names {
		file, err := folder.Open(name)
		if err != nil {
			return nil, err
		}
		text, err := ReadText(file, MaxRuleSize)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		sources = append(sources, rego.Source{Name: name, Text: text})
	}
	return sources, nil
}

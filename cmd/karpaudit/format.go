package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// formatsByExtension has the longer of two extensions that overlap first.
var formatsByExtension = []struct{ extension, format string }{
	{".asff.json", "asff"}, {".asff", "asff"},
	{".ocsf.json", "ocsf"}, {".ocsf", "ocsf"},
	{".json", "json"},
	{".md", "markdown"}, {".markdown", "markdown"},
	{".html", "html"}, {".htm", "html"},
	{".tf", "terraform"},
	{".yaml", "cloudformation"}, {".yml", "cloudformation"},
}

// formatsKey is the annotation of --format that lists its values.
const formatsKey = "formats"

// formatFlag adds --format, whose default is the first name.
func formatFlag(cmd *cobra.Command, format *string, names ...string) {
	cmd.Flags().StringVarP(format, "format", "f", names[0], "one of "+strings.Join(names, ", ")+"; if not given, that of --output's extension")
	cobra.CheckErr(cmd.Flags().SetAnnotation("format", formatsKey, names))
	completeFlag(cmd, "format", names)
}

// inferFormat sets --format, unless it was given, by the extension of --output.
func inferFormat(cmd *cobra.Command) error {
	format, output := cmd.Flags().Lookup("format"), cmd.Flags().Lookup("output")
	if format == nil || output == nil || format.Changed {
		return nil
	}
	for _, known := range formatsByExtension {
		if strings.HasSuffix(strings.ToLower(output.Value.String()), known.extension) && slices.Contains(format.Annotations[formatsKey], known.format) {
			return format.Value.Set(known.format)
		}
	}
	return nil
}

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// shownCommand captures a command's arguments, up to a pipe, a comment or the end of the code.
var shownCommand = regexp.MustCompile("karpaudit ((?:scan|explain|fix|collect|rules|permissions|demo)\\b[^|#`\n]*)")

func TestDocsShowOnlyRealFlags(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	shown := 0
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range shownCommand.FindAllStringSubmatch(string(text), -1) {
			shown++
			cmd, args, err := newRoot().Find(strings.Fields(match[1]))
			if err == nil {
				err = cmd.ParseFlags(args)
			}
			if err != nil {
				t.Errorf("%s: karpaudit %s: %v", page, match[1], err)
			}
		}
	}
	if shown == 0 {
		t.Error("no command was found")
	}
}

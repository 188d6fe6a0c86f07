package audit

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// filesIn names the files with one of the extensions in a folder and below it, but for hidden ones.
func filesIn(folder fs.FS, extensions ...string) (names []string, err error) {
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		wanted := slices.Contains(extensions, path.Ext(name))
		switch {
		case err != nil:
			return err
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type() == fs.ModeSymlink && !wanted:
			if target, err := fs.Stat(folder, name); err == nil && target.IsDir() {
				return fmt.Errorf("%s is a link to a folder, whose files would be left out; copy them in", name)
			}
		case !entry.IsDir() && wanted:
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

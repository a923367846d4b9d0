package volume

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"slipway/node/internal/files"
)

const currentLink = "..data"

// write replaces the files in dir all at once, in a kubelet's layout: each visible name is a link
// through ..data, and that one link is swapped. File watchers rely on this.
func write(dir string, wanted content) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	generation, err := os.MkdirTemp(dir, "..")
	if err != nil {
		return err
	}
	if err := os.Chmod(generation, 0o755); err != nil {
		return err
	}
	visible := map[string]bool{}
	for name, file := range wanted {
		name = path.Clean("/" + name)[1:]
		target := filepath.Join(generation, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := files.Create(target, file.mode, strings.NewReader(file.data)); err != nil {
			return err
		}
		top, _, _ := strings.Cut(name, "/")
		visible[top] = true
	}
	next := filepath.Join(dir, currentLink+"_tmp")
	if err := os.Symlink(filepath.Base(generation), next); err != nil {
		return err
	}
	if err := os.Rename(next, filepath.Join(dir, currentLink)); err != nil {
		return err
	}
	for name := range visible {
		if err := os.Symlink(path.Join(currentLink, name), filepath.Join(dir, name)); err != nil && !os.IsExist(err) {
			return err
		}
	}
	visible[currentLink], visible[filepath.Base(generation)] = true, true
	return removeOthers(dir, visible)
}

func removeOthers(dir string, keep map[string]bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !keep[entry.Name()] {
			if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// Package files holds the file operations that several parts of the agent share.
package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is Linux's limit on the symbolic links in one path.
const maxLinks = 40

// Resolve returns where name leads for a process whose root is the folder root. Neither ".." nor
// a link can lead outside it. The path need not exist.
func Resolve(root, name string) (string, error) {
	resolved, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		if next == "/" {
			resolved = next
			continue
		}
		target, err := os.Readlink(filepath.Join(root, next))
		if err != nil {
			resolved = next
			continue
		}
		if links++; links > maxLinks {
			return "", &fs.PathError{Op: "resolve", Path: name, Err: syscall.ELOOP}
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return filepath.Join(root, resolved), nil
}

// EnsureDir makes name a folder inside root and returns its resolved path.
func EnsureDir(root, name string) (string, error) {
	dir, err := Resolve(root, name)
	if err != nil {
		return "", err
	}
	return dir, os.MkdirAll(dir, 0o755)
}

// EnsureFile creates name inside root, empty, unless it exists, and returns its resolved path.
func EnsureFile(root, name string) (string, error) {
	file, err := Resolve(root, name)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return "", err
	}
	handle, err := os.OpenFile(file, os.O_CREATE|os.O_RDONLY, 0o644)
	if err != nil {
		return "", err
	}
	return file, handle.Close()
}

// Create writes a new file with exactly the given mode, whatever the umask.
func Create(name string, mode fs.FileMode, content io.Reader) error {
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// Replace writes a file so that readers see either the old content or the new.
func Replace(name string, data []byte) error {
	if err := os.WriteFile(name+".new", data, 0o644); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

// CopyTree copies the folders, files and links under from into the folder to. Files that
// nobody will write to are shared, as hard links, where the file system allows.
func CopyTree(from, to string, readOnly bool) error {
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		target := to + strings.TrimPrefix(source, from)
		switch {
		case entry.IsDir():
			return os.MkdirAll(target, info.Mode().Perm())
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(source)
			if err != nil {
				return err
			}
			return os.Symlink(link, target)
		case readOnly && os.Link(source, target) == nil:
			return nil
		}
		file, err := os.Open(source)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := Create(target, info.Mode().Perm(), file); err != nil {
			return err
		}
		return os.Chtimes(target, info.ModTime(), info.ModTime())
	})
}

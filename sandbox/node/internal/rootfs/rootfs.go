// Package rootfs builds a container's root: a private copy of the image's files, with the
// machine's own programs standing in, read-only, for the base image.
package rootfs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"slipway/node/internal/files"
)

const (
	// Home is every container's home folder.
	Home = "/root"
	// machineDir is where a tree of the machine is mounted when its own place is taken.
	machineDir = "/.machine"
)

var privateDirs = []string{Home, "/home", "/run", "/tmp", "/var/run", "/var/tmp"}

// Mount makes a file or folder of the machine appear in a container.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}

// Spec describes a root.
type Spec struct {
	// ImageDir holds the image's files, if it has any.
	ImageDir     string
	MachineTrees []string
	// Files are written over the image's, by path.
	Files      map[string]string
	Mounts     []Mount
	WorkingDir string
	// ReadOnly says that the container cannot write to its root.
	ReadOnly bool
}

// Build fills the folder root, and returns what to mount on it, parents first.
func Build(root string, spec Spec) ([]Mount, error) {
	if err := os.MkdirAll(root, 0o755); err != nil {
		return nil, err
	}
	if spec.ImageDir != "" {
		if err := files.CopyTree(spec.ImageDir, root, spec.ReadOnly); err != nil {
			return nil, err
		}
	}
	for _, dir := range append([]string{spec.WorkingDir}, privateDirs...) {
		if _, err := files.EnsureDir(root, dir); err != nil {
			return nil, err
		}
	}
	for name, text := range spec.Files {
		file, err := files.EnsureFile(root, name)
		if err == nil {
			// The image's own file may be a hard link to the store's.
			err = files.Replace(file, []byte(text))
		}
		if err != nil {
			return nil, err
		}
	}
	b := builder{root: root}
	for _, mount := range spec.Mounts {
		if err := b.addMount(mount); err != nil {
			return nil, err
		}
	}
	for _, tree := range spec.MachineTrees {
		if err := b.addTree(tree); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(b.mounts, func(x, y Mount) int { return strings.Compare(x.Target, y.Target) })
	return b.mounts, nil
}

type builder struct {
	root   string
	mounts []Mount
}

// addMount makes the mount point itself, because bubblewrap would follow the image's links.
func (b *builder) addMount(mount Mount) error {
	ensure := files.EnsureFile
	if isDir(mount.Source) {
		ensure = files.EnsureDir
	}
	point, err := ensure(b.root, mount.Target)
	if err != nil {
		return err
	}
	mount.Target = filepath.Join("/", strings.TrimPrefix(point, b.root))
	b.mounts = append(b.mounts, mount)
	return nil
}

// addTree mounts a tree of the machine in its own place. If the container already has something
// there, the two are merged with links, since nothing can be added to a read-only mount.
func (b *builder) addTree(tree string) error {
	parent, err := files.EnsureDir(b.root, filepath.Dir(tree))
	if err != nil {
		return err
	}
	place := filepath.Join(parent, filepath.Base(tree))
	info, err := os.Lstat(place)
	if err == nil {
		if !info.IsDir() {
			return nil
		}
		return errors.Join(b.addMount(Mount{Source: tree, Target: machineDir + tree, ReadOnly: true}), merge(tree, place))
	}
	if link, err := os.Readlink(tree); err == nil && within("/usr", filepath.Join("/", link)) && filepath.Dir(tree) == "/" {
		return os.Symlink(link, place)
	}
	return b.addMount(Mount{Source: tree, Target: tree, ReadOnly: true})
}

// merge links into the folder place whatever the machine's folder has and place lacks.
func merge(folder, place string) error {
	// What the user cannot list, a container could not have listed either.
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		source, target := filepath.Join(folder, entry.Name()), filepath.Join(place, entry.Name())
		info, err := os.Lstat(target)
		if err != nil {
			link, notLink := os.Readlink(source)
			if notLink != nil {
				link = machineDir + source
			}
			err = os.Symlink(link, target)
		} else if info.IsDir() {
			err = merge(source, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

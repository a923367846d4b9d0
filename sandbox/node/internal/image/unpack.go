package image

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"slipway/node/internal/files"
)

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

// unpackLayer applies a tar or tar.gz layer to the tree at root, and checks it against diffID.
func unpackLayer(root string, blob io.Reader, diffID string) error {
	buffered := bufio.NewReaderSize(blob, 1<<16)
	var archive io.Reader = buffered
	switch magic, _ := buffered.Peek(4); {
	case strings.HasPrefix(string(magic), "\x1f\x8b"):
		var err error
		if archive, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	case string(magic) == "\x28\xb5\x2f\xfd":
		return errors.New("the sandbox lacks support for zstd layers")
	}
	return readVerified(archive, diffID, func(archive io.Reader) error { return unpackTar(root, archive) })
}

func unpackTar(root string, archive io.Reader) error {
	return layer{root: root, own: map[string]bool{}}.apply(tar.NewReader(archive))
}

type layer struct {
	root string
	// own holds what this layer wrote, and its parents: whiteouts hide only lower layers.
	own map[string]bool
}

func (l layer) apply(archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		if err := l.applyEntry(header, archive); err != nil {
			return fmt.Errorf("unpacking %q: %w", header.Name, err)
		}
	}
}

// locate resolves all of name but its last part, so that an entry replaces a link rather than
// writing through it.
func (l layer) locate(name string) (dir, base string, err error) {
	parent, base := path.Split(path.Clean("/" + name))
	dir, err = files.EnsureDir(l.root, parent)
	return dir, base, err
}

func (l layer) applyEntry(header *tar.Header, data io.Reader) error {
	dir, base, err := l.locate(header.Name)
	if err != nil || base == "" {
		return err
	}
	if base == opaqueMarker {
		return l.hideChildren(dir)
	}
	if hidden, ok := strings.CutPrefix(base, whiteoutPrefix); ok {
		if hidden == "" || hidden == "." || hidden == ".." {
			return errors.New("invalid whiteout")
		}
		return l.hide(filepath.Join(dir, hidden))
	}
	target := filepath.Join(dir, base)
	for p := target; len(p) > len(l.root); p = filepath.Dir(p) {
		l.own[p] = true
	}
	if info, err := os.Lstat(target); err == nil && !(info.IsDir() && header.Typeflag == tar.TypeDir) {
		if err := os.RemoveAll(target); err != nil {
			return err
		}
	}
	mode := header.FileInfo().Mode().Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		return os.MkdirAll(target, mode|0o700)
	case tar.TypeReg:
		if err := files.Create(target, mode, data); err != nil {
			return err
		}
		return os.Chtimes(target, header.ModTime, header.ModTime)
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, target)
	case tar.TypeLink:
		dir, base, err := l.locate(header.Linkname)
		if err != nil {
			return err
		}
		return os.Link(filepath.Join(dir, base), target)
	}
	return nil // Devices cannot be made without root, and /dev is replaced anyway.
}

func (l layer) hide(target string) error {
	if !l.own[target] {
		return os.RemoveAll(target)
	}
	if info, err := os.Lstat(target); err == nil && info.IsDir() {
		return l.hideChildren(target)
	}
	return nil
}

func (l layer) hideChildren(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, l.hide(filepath.Join(dir, entry.Name())))
	}
	return err
}

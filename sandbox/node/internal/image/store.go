// Package image turns an image reference into files and settings.
package image

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// keepUnused is how long an unpacked image outlives its last use. Containers work on copies, and
// every edit of a user's script makes another image.
const keepUnused = 30 * time.Minute

// Config is the part of an OCI image configuration that says how to run the image.
type Config struct {
	Env, Entrypoint, Cmd []string
	WorkingDir, User     string
}

// Image is what a container gets on top of the machine's own programs.
type Image struct {
	Config
	// ID is the name with its digest, for images that were pulled.
	ID string
	// Dir holds the unpacked layers, for images that were pulled.
	Dir string
	// HostFiles maps paths in the container to files of the machine.
	HostFiles map[string]string
}

// Store pulls images and keeps them unpacked, by digest.
type Store struct {
	dir, registry string
	hostImages    map[string]map[string]string
	client        *http.Client

	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	lastUsed time.Time // Guarded by the store's mutex.

	unpacking sync.Mutex
	dir       string
	config    Config
}

// NewStore starts with an empty cache in dir.
func NewStore(dir, registry string, hostImages map[string]map[string]string) (*Store, error) {
	store := &Store{
		dir: dir, registry: strings.TrimSuffix(registry, "/"), hostImages: hostImages,
		client:  &http.Client{Transport: &http.Transport{ResponseHeaderTimeout: time.Minute}},
		entries: map[string]*entry{},
	}
	return store, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755))
}

// Pull fetches an image that was pushed to the sandbox. Any other is a host image or the stand-in,
// which adds nothing to the machine's programs.
func (s *Store) Pull(ctx context.Context, ref Reference) (Image, error) {
	if hostFiles, found := s.hostImages[ref.Name()]; found && len(hostFiles) > 0 {
		entrypoint := slices.Sorted(maps.Keys(hostFiles))[:1]
		return Image{ID: ref.Name(), HostFiles: hostFiles, Config: Config{Entrypoint: entrypoint}}, nil
	}
	if !ref.pushed() {
		return Image{ID: ref.Name()}, nil
	}
	source := repository{client: s.client, url: s.registry + "/v2/" + ref.Repository}
	m, digest, err := source.resolve(ctx, ref.Version)
	if err != nil {
		return Image{}, err
	}
	cached := s.use(digest)
	cached.unpacking.Lock()
	defer cached.unpacking.Unlock()
	if cached.dir == "" {
		if cached.dir, cached.config, err = s.unpack(ctx, source, m); err != nil {
			return Image{}, err
		}
	}
	return Image{ID: ref.Name() + "@" + digest, Dir: cached.dir, Config: cached.config}, nil
}

// use returns the digest's cache entry, and evicts those that have long been unused.
func (s *Store) use(digest string) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.entries[digest] == nil {
		s.entries[digest] = &entry{}
	}
	s.entries[digest].lastUsed = time.Now()
	for key, old := range s.entries {
		if time.Since(old.lastUsed) > keepUnused && old.unpacking.TryLock() {
			delete(s.entries, key)
			go os.RemoveAll(old.dir)
		}
	}
	return s.entries[digest]
}

func (s *Store) unpack(ctx context.Context, source repository, m manifest) (string, Config, error) {
	config, diffIDs, err := source.config(ctx, m)
	if err != nil {
		return "", Config{}, err
	}
	dir, err := os.MkdirTemp(s.dir, "")
	if err != nil {
		return "", Config{}, err
	}
	for i, blob := range m.Layers {
		use := func(data io.Reader) error { return unpackLayer(dir, data, diffIDs[i]) }
		if blob.Digest == diffIDs[i] {
			// It is not compressed, so checking the blob checks the layer.
			use = func(data io.Reader) error { return unpackTar(dir, data) }
		}
		if err := source.readBlob(ctx, blob, use); err != nil {
			return "", Config{}, errors.Join(err, os.RemoveAll(dir))
		}
	}
	return dir, config, nil
}

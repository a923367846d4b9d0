package image

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
)

const (
	maxDocumentSize = 4 << 20
	manifestTypes   = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, " +
		"application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json"
)

type descriptor struct {
	Digest   string
	Size     int64
	Platform struct{ OS, Architecture string }
}

// manifest is an image manifest, or an index if it lists Manifests.
type manifest struct {
	Config    descriptor
	Layers    []descriptor
	Manifests []descriptor
}

// repository reads from one repository of an OCI registry, and verifies what it reads.
type repository struct {
	client *http.Client
	url    string
}

// resolve returns the image manifest that a tag or digest stands for, and the digest of the
// document first named.
func (r repository) resolve(ctx context.Context, version string) (manifest, string, error) {
	body, err := r.get(ctx, "manifests/"+version)
	if err != nil {
		return manifest{}, "", err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxDocumentSize))
	if err != nil {
		return manifest{}, "", err
	}
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
	if strings.Contains(version, ":") && digest != version {
		return manifest{}, "", fmt.Errorf("manifest %s has digest %s", version, digest)
	}
	var m manifest
	if err := json.Unmarshal(data, &m); err != nil || len(m.Manifests) == 0 {
		return m, digest, err
	}
	// GKE's accelerator hosts are amd64 whatever this machine is.
	for _, architecture := range []string{"amd64", runtime.GOARCH} {
		for _, entry := range m.Manifests {
			if entry.Platform.OS == "linux" && entry.Platform.Architecture == architecture && digestPattern.MatchString(entry.Digest) {
				m, _, err = r.resolve(ctx, entry.Digest)
				return m, digest, err
			}
		}
	}
	return manifest{}, "", errors.New("no match for platform in manifest")
}

// config returns an image's settings and the digests of its uncompressed layers.
func (r repository) config(ctx context.Context, m manifest) (Config, []string, error) {
	var data bytes.Buffer
	if err := r.readBlob(ctx, m.Config, func(blob io.Reader) error {
		_, err := data.ReadFrom(io.LimitReader(blob, maxDocumentSize))
		return err
	}); err != nil {
		return Config{}, nil, err
	}
	var file struct {
		Config Config
		RootFS struct {
			DiffIDs []string `json:"diff_ids"`
		}
	}
	if err := json.Unmarshal(data.Bytes(), &file); err != nil {
		return Config{}, nil, err
	}
	if len(file.RootFS.DiffIDs) != len(m.Layers) {
		return Config{}, nil, errors.New("mismatched image rootfs and manifest layers")
	}
	return file.Config, file.RootFS.DiffIDs, nil
}

func (r repository) readBlob(ctx context.Context, blob descriptor, use func(io.Reader) error) error {
	if !digestPattern.MatchString(blob.Digest) {
		return fmt.Errorf("invalid digest %q", blob.Digest)
	}
	body, err := r.get(ctx, "blobs/"+blob.Digest)
	if err != nil {
		return err
	}
	defer body.Close()
	// Cutting at the declared size makes a wrong size fail like a wrong digest.
	limited := &io.LimitedReader{R: body, N: blob.Size}
	if err := readVerified(limited, blob.Digest, use); err != nil {
		return err
	}
	if limited.N != 0 {
		return fmt.Errorf("blob %s is shorter than its declared size %d", blob.Digest, blob.Size)
	}
	return nil
}

// readVerified lets use read from source, and then checks the digest of the whole stream.
func readVerified(source io.Reader, want string, use func(io.Reader) error) error {
	hash := sha256.New()
	if err := use(io.TeeReader(source, hash)); err != nil {
		return err
	}
	if _, err := io.Copy(hash, source); err != nil {
		return err
	}
	if got := fmt.Sprintf("sha256:%x", hash.Sum(nil)); got != want {
		return fmt.Errorf("unexpected digest %s, expected %s", got, want)
	}
	return nil
}

func (r repository) get(ctx context.Context, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/"+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", manifestTypes)
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("%s: %s", path, strings.ToLower(http.StatusText(response.StatusCode)))
	}
	return response.Body, nil
}

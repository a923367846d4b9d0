package volume

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"slipway/node/internal/podenv"
)

// fakeAPI has every Secret and no ConfigMap.
type fakeAPI struct {
	secret map[string][]byte
	issued int
	bound  *v1.PersistentVolume
	node   map[string]string
}

func (a *fakeAPI) ConfigMap(_, name string) (*v1.ConfigMap, error) {
	if name == "program" {
		return &v1.ConfigMap{BinaryData: map[string][]byte{"run": {0x7f, 0, 0xff}}}, nil
	}
	return nil, apierrors.NewNotFound(v1.Resource("configmap"), name)
}

func (a *fakeAPI) Secret(_, _ string) (*v1.Secret, error) { return &v1.Secret{Data: a.secret}, nil }

func (a *fakeAPI) Token(*v1.Pod, *v1.ServiceAccountTokenProjection) (string, error) {
	a.issued++
	return fmt.Sprint("token", a.issued), nil
}

func (a *fakeAPI) BoundVolume(_, _ string) (*v1.PersistentVolume, error) { return a.bound, nil }

func (a *fakeAPI) NodeLabels(string) map[string]string { return a.node }

func newFixture(t *testing.T) (*Set, *fakeAPI) {
	api := &fakeAPI{secret: map[string][]byte{"a": []byte("1"), "b": []byte("2")}}
	return NewSet(t.TempDir(), t.TempDir(), api, nil), api
}

// syncAndList returns the volume's visible files as "name=content", or else the error.
func syncAndList(t *testing.T, set *Set, source string) string {
	t.Helper()
	spec := v1.Volume{Name: "v"}
	if err := yaml.UnmarshalStrict([]byte(source), &spec.VolumeSource); err != nil {
		t.Fatal(err)
	}
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"k": "v"}}}
	if err := set.syncOne(spec, podenv.Downward{Pod: pod}); err != nil {
		return err.Error()
	}
	entries, err := os.ReadDir(set.ready["v"].path)
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "..") {
			data, _ := os.ReadFile(filepath.Join(set.ready["v"].path, entry.Name()))
			listed = append(listed, entry.Name()+"="+string(data))
		}
	}
	return strings.Join(listed, " ")
}

func TestKindsOfVolume(t *testing.T) {
	for source, want := range map[string]string{
		`secret: {secretName: s}`:                                                   "a=1 b=2",
		`secret: {secretName: s, items: [{key: b, path: c}]}`:                       "c=2",
		`secret: {secretName: s, items: [{key: z, path: c}]}`:                       "references non-existent secret key: z",
		`configMap: {name: c}`:                                                      `configmap "c" not found`,
		`configMap: {name: c, optional: true}`:                                      "",
		`downwardAPI: {items: [{path: l, fieldRef: {fieldPath: metadata.labels}}]}`: `l=k="v"`,
		`emptyDir: {}`:                                     "",
		`hostPath: {path: /etc}`:                           "",
		`hostPath: {path: /s, type: Socket}`:               "the sandbox lacks hostPath Socket volumes",
		`iscsi: {iqn: s}`:                                  "the sandbox lacks iscsi volumes",
		`projected: {sources: [{clusterTrustBundle: {}}]}`: "the sandbox lacks projected clusterTrustBundle volumes",
	} {
		set, _ := newFixture(t)
		if got := syncAndList(t, set, source); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestAnyUserCanExecuteAProgramFromAConfigMap(t *testing.T) {
	set, _ := newFixture(t)
	if got := syncAndList(t, set, `configMap: {name: program, defaultMode: 0555}`); got != "run=\x7f\x00\xff" {
		t.Errorf("got %q", got)
	}
	for name, want := range map[string]os.FileMode{"run": 0o555, currentLink: 0o755} {
		if info, err := os.Stat(filepath.Join(set.ready["v"].path, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: got %v, %v", name, info, err)
		}
	}
}

func TestAVolumeFollowsItsSecret(t *testing.T) {
	set, api := newFixture(t)
	syncAndList(t, set, `secret: {secretName: s}`)
	api.secret = map[string][]byte{"b": []byte("3"), "c": []byte("4")}
	if got := syncAndList(t, set, `secret: {secretName: s}`); got != "b=3 c=4" {
		t.Errorf("got %q", got)
	}
}

func TestATokenIsRenewedOnlyWhenDue(t *testing.T) {
	const source = `projected: {sources: [{serviceAccountToken: {path: t}}]}`
	set, _ := newFixture(t)
	syncAndList(t, set, source)
	if got := syncAndList(t, set, source); got != "t=token1" {
		t.Errorf("while fresh: got %q", got)
	}
	set.tokens["v/t"] = token{renewAt: time.Now().Add(-time.Second)}
	if got := syncAndList(t, set, source); got != "t=token2" {
		t.Errorf("when due: got %q", got)
	}
}

func TestASubPathCannotLeaveItsVolume(t *testing.T) {
	if path, err := prepareSubPath(t.TempDir(), "../other"); err == nil {
		t.Errorf("got %q", path)
	}
}

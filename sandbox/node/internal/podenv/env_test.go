package podenv

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestExpand(t *testing.T) {
	vars := map[string]string{"A": "x", "REF": "$(A)", "EMPTY": ""}
	for text, want := range map[string]string{
		"$(A)-$(A)":     "x-x",
		"$$(A)":         "$(A)",
		"$$$(A)":        "$x",
		"$$$$":          "$$",
		"$(REF)":        "$(A)",
		"[$(EMPTY)]":    "[]",
		"$(date +%s)":   "$(date +%s)",
		"$(echo $$)":    "$(echo $$)",
		"$(x $(A))":     "$(x $(A))",
		"$(A $$":        "$(A $",
		"$()":           "$()",
		"$A ${A} $":     "$A ${A} $",
		"$é\n\xff $(A)": "$é\n\xff x",
	} {
		if got := Expand(text, vars); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestCommand(t *testing.T) {
	for _, c := range []struct{ command, args, want string }{
		{"", "", "entry $(A)"},
		{"", "$(A)", "entry x"},
		{"run $(A)", "", "run x"},
		{"run", "$$", "run $"},
	} {
		got := Command(strings.Fields(c.command), strings.Fields(c.args), []string{"entry"}, []string{"$(A)"}, map[string]string{"A": "x"})
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// objects holds one ConfigMap and one Secret, both named "there".
type objects struct{}

func (objects) ConfigMap(_, name string) (*v1.ConfigMap, error) {
	if name != "there" {
		return nil, apierrors.NewNotFound(v1.Resource("configmap"), name)
	}
	return &v1.ConfigMap{Data: map[string]string{"K": "$$"}}, nil
}

func (objects) Secret(_, name string) (*v1.Secret, error) {
	if name != "there" {
		return nil, apierrors.NewNotFound(v1.Resource("secret"), name)
	}
	return &v1.Secret{Data: map[string][]byte{"K": []byte("hush")}}, nil
}

func TestVariables(t *testing.T) {
	for _, c := range []struct{ name, container, want, wantErr string }{
		{name: "an earlier variable expands", container: `env: [{name: A, value: a}, {name: X, value: "$(A)$(B)"}, {name: B, value: b}]`, want: "a$(B)"},
		{name: "the last definition wins", container: `env: [{name: X, value: a}, {name: X, value: "$(X)b"}]`, want: "ab"},
		{name: "injected", container: `env: []`, want: "injected"},
		{name: "injected ones cannot be referred to", container: `env: [{name: X, value: "$(X)"}]`, want: "$(X)"},
		{name: "the API server", container: `env: [{name: X, value: "$(KUBERNETES_SERVICE_PORT)"}]`, want: "6443"},
		{name: "envFrom with a prefix", container: `{envFrom: [{prefix: P, secretRef: {name: there}}], env: [{name: X, value: "$(PK)"}]}`, want: "hush"},
		{name: "a key is not expanded", container: `env: [{name: X, valueFrom: {configMapKeyRef: {name: there, key: K}}}]`, want: "$$"},
		{name: "a label", container: `env: [{name: X, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a/b']"}}}]`, want: "c"},
		{name: "the address", container: `env: [{name: X, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]`, want: "10.1.0.2"},
		{name: "a request rounds up", container: `{resources: {requests: {cpu: 1500m}}, env: [{name: X, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}]}`, want: "2"},
		{name: "no limit means the node", container: `env: [{name: X, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}]`, want: "1024"},
		{name: "an optional secret", container: `env: [{name: X, valueFrom: {secretKeyRef: {name: absent, key: K, optional: true}}}]`, want: "injected"},
		{name: "a missing secret", container: `envFrom: [{secretRef: {name: absent}}]`, wantErr: `secret "absent" not found`},
		{name: "a missing key", container: `env: [{name: X, valueFrom: {secretKeyRef: {name: there, key: Z}}}]`, wantErr: "couldn't find key Z in Secret ns/there"},
	} {
		t.Run(c.name, func(t *testing.T) {
			pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Labels: map[string]string{"a/b": "c"}}}
			pod.Spec.Containers = make([]v1.Container, 1)
			if err := yaml.UnmarshalStrict([]byte(c.container), &pod.Spec.Containers[0]); err != nil {
				t.Fatal(err)
			}
			vars, err := Variables(&pod.Spec.Containers[0], Sources{
				Downward: Downward{Pod: pod, PodIP: "10.1.0.2", Allocatable: v1.ResourceList{"memory": resource.MustParse("1Gi")}},
				Objects:  objects{}, APIServer: netip.MustParseAddrPort("10.1.0.1:6443"), Injected: map[string]string{"X": "injected"},
			})
			gotErr := ""
			if err != nil {
				gotErr = err.Error()
			}
			if vars["X"] != c.want || gotErr != c.wantErr {
				t.Errorf("got %q, %q; want %q, %q", vars["X"], gotErr, c.want, c.wantErr)
			}
		})
	}
}

func TestTPUVariables(t *testing.T) {
	hosts := int32(2)
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "run-slice-1"}, Spec: batchv1.JobSpec{Completions: &hosts}}
	alone := map[string]string{"TPU_WORKER_ID": "0", "TPU_WORKER_HOSTNAMES": "localhost"}
	const names = "run-slice-1-0.run,run-slice-1-1.run"
	for _, c := range []struct {
		name, subdomain, replicas string
		job                       *batchv1.Job
		want                      map[string]string
	}{
		{"no job", "run", "", nil, alone},
		{"no subdomain", "", "2", job, alone},
		{"one slice", "run", "1", job, map[string]string{"TPU_WORKER_ID": "1", "TPU_WORKER_HOSTNAMES": names}},
		{"several slices", "run", "3", job, map[string]string{"TPU_WORKER_ID": "1", "TPU_WORKER_HOSTNAMES": names,
			"MEGASCALE_NUM_SLICES": "3", "MEGASCALE_SLICE_ID": "1", "MEGASCALE_COORDINATOR_ADDRESS": "run-slice-0-0.run"}},
	} {
		pod := &v1.Pod{Spec: v1.PodSpec{Subdomain: c.subdomain}, ObjectMeta: metav1.ObjectMeta{
			Annotations: map[string]string{batchv1.JobCompletionIndexAnnotation: "1"},
			Labels:      map[string]string{jobSetNameLabel: "run", replicatedJobNameLabel: "slice", replicasLabel: c.replicas, jobIndexLabel: "1"},
		}}
		want := map[string]string{"TPU_TOPOLOGY": "2x2x2"}
		got := TPUVariables(pod, c.job, want)
		if maps.Copy(want, c.want); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", c.name, got, want)
		}
	}
}

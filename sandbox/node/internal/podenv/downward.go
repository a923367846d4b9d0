package podenv

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// Downward answers the downward API's questions about a pod.
type Downward struct {
	Pod           *v1.Pod
	PodIP, HostIP string
	// Allocatable stands in for the limits that a container does not set.
	Allocatable v1.ResourceList
}

// Field returns the value of a fieldRef.
func (d Downward) Field(path string) (string, error) {
	for name, values := range map[string]map[string]string{
		"metadata.labels": d.Pod.Labels, "metadata.annotations": d.Pod.Annotations,
	} {
		if path == name {
			return formatMap(values), nil
		}
		if key, ok := strings.CutPrefix(path, name+"['"); ok {
			return values[strings.TrimSuffix(key, "']")], nil
		}
	}
	switch path {
	case "metadata.name":
		return d.Pod.Name, nil
	case "metadata.namespace":
		return d.Pod.Namespace, nil
	case "metadata.uid":
		return string(d.Pod.UID), nil
	case "spec.nodeName":
		return d.Pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return d.Pod.Spec.ServiceAccountName, nil
	case "status.hostIP", "status.hostIPs":
		return d.HostIP, nil
	case "status.podIP", "status.podIPs":
		return d.PodIP, nil
	}
	return "", fmt.Errorf("unsupported fieldPath: %s", path)
}

// Resource returns the value of a resourceFieldRef, rounded up. The reference means the container
// named own unless it names another.
func (d Downward) Resource(ref *v1.ResourceFieldSelector, own string) (string, error) {
	if ref.ContainerName != "" {
		own = ref.ContainerName
	}
	containers := slices.Concat(d.Pod.Spec.InitContainers, d.Pod.Spec.Containers)
	i := slices.IndexFunc(containers, func(c v1.Container) bool { return c.Name == own })
	if i < 0 {
		return "", fmt.Errorf("container %s not found", own)
	}
	kind, suffix, _ := strings.Cut(ref.Resource, ".")
	name := v1.ResourceName(suffix)
	amount := containers[i].Resources.Requests[name]
	if kind == "limits" {
		if amount = containers[i].Resources.Limits[name]; amount.IsZero() {
			amount = d.Allocatable[name]
		}
	}
	value, divisor := amount.MilliValue(), int64(1000)
	if !ref.Divisor.IsZero() {
		divisor = ref.Divisor.MilliValue()
	}
	return strconv.FormatInt((value+divisor-1)/divisor, 10), nil
}

func formatMap(values map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, fmt.Sprintf("%s=%q", key, values[key]))
	}
	return strings.Join(lines, "\n")
}

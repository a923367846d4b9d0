package pods

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	v1 "k8s.io/api/core/v1"

	"slipway/node/internal/metadata"
	"slipway/node/internal/rootfs"
)

func (m *Manager) hasFlaw(node, flaw string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Contains(m.machines[node].Flaws, flaw)
}

func (m *Manager) podAt(address netip.Addr) *v1.Pod {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.workers {
		if w.shared.address == address && !w.shared.finished {
			return w.shared.pod
		}
	}
	return nil
}

// LacksDNS reports whether the pod at that address is on a node whose names do not resolve.
func (m *Manager) LacksDNS(address netip.Addr) bool {
	pod := m.podAt(address)
	return pod != nil && m.hasFlaw(pod.Spec.NodeName, "dns")
}

// CallerAt says how the pod at that address looks to the metadata server.
func (m *Manager) CallerAt(address netip.Addr) (metadata.Caller, error) {
	pod := m.podAt(address)
	if pod == nil || m.hasFlaw(pod.Spec.NodeName, "iam") {
		return metadata.Caller{}, errors.New("unable to generate access token; IAM returned 403 Forbidden")
	}
	enabled := m.Cluster.NodeLabels(pod.Spec.NodeName)["iam.gke.io/gke-metadata-server-enabled"] == "true"
	storage, err := m.Storage()
	return metadata.Caller{HasWorkloadIdentity: enabled && !pod.Spec.HostNetwork, ProjectNumber: storage.ProjectNumber}, err
}

// devicesSeen is how many of the devices that a container was given are really there.
func (w *worker) devicesSeen(given int64) int64 {
	if w.manager.hasFlaw(w.pod.Spec.NodeName, "missing-device") {
		return given - 1
	}
	return given
}

// tpuFiles stand in for the device files of a container's chips.
func (w *worker) tpuFiles(c *v1.Container) []rootfs.Mount {
	var mounts []rootfs.Mount
	chips := c.Resources.Limits["google.com/tpu"]
	for chip := range w.devicesSeen(chips.Value()) {
		mounts = append(mounts, rootfs.Mount{Source: "/dev/null", Target: fmt.Sprintf("/dev/accel%d", chip), ReadOnly: true})
	}
	return mounts
}

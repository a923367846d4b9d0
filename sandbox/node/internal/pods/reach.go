package pods

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"slipway/node/internal/network"
	"slipway/node/internal/nodes"
	"slipway/node/internal/process"
)

// reach finds a pod whose node answers. The caller holds the mutex.
func (m *Manager) reach(namespace, pod string) (*worker, error) {
	for _, w := range m.workers {
		s := &w.shared
		if s.gone || s.pod.Namespace != namespace || s.pod.Name != pod {
			continue
		}
		if node := s.pod.Spec.NodeName; m.machines[node].State == nodes.Down {
			return nil, fmt.Errorf("node %q is down and does not answer", node)
		}
		return w, nil
	}
	return nil, apierrors.NewNotFound(v1.Resource("pods"), pod)
}

// Container returns the process of a container that is running.
func (m *Manager) Container(namespace, pod, container string) (*process.Process, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w, err := m.reach(namespace, pod)
	if err != nil {
		return nil, err
	}
	if running := w.shared.processes[container]; running != nil {
		return running, nil
	}
	return nil, fmt.Errorf("container not found (%q)", container)
}

// Network returns the network of a pod that has one.
func (m *Manager) Network(namespace, pod string) (*network.Pod, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w, err := m.reach(namespace, pod)
	if err != nil {
		return nil, err
	}
	if w.shared.network == nil {
		return nil, fmt.Errorf("pod %q is not running", pod)
	}
	return w.shared.network, nil
}

// Package pods runs the pods that are bound to the simulated nodes, each with a worker of its own.
package pods

import (
	"context"
	"errors"
	"log"
	"net/netip"
	"os"
	"path/filepath"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"slipway/node/internal/cluster"
	"slipway/node/internal/config"
	"slipway/node/internal/dns"
	"slipway/node/internal/image"
	"slipway/node/internal/network"
	"slipway/node/internal/nodes"
)

// Host is what all pods of a cluster share.
type Host struct {
	Cluster    *cluster.Cluster
	Bridge     *network.Bridge
	Images     *image.Store
	Storage    func() (config.Storage, error)
	APIServer  netip.AddrPort
	StateDir   string
	Bwrap      string
	SearchPath string
}

// Manager starts a worker for each pod, and passes on what happens to the pod and its node.
type Manager struct {
	Host
	running sync.WaitGroup

	mu       sync.Mutex
	workers  map[types.UID]*worker
	machines map[string]nodes.Machine
}

// Start begins to run pods. When ctx ends they are killed, and nothing more is reported.
func Start(ctx context.Context, host Host) (*Manager, error) {
	m := &Manager{Host: host, workers: map[types.UID]*worker{}}
	// Taken from the cache at once, so that no node looks idle before its pods are known.
	for _, object := range host.Cluster.Pods.GetStore().List() {
		m.podChanged(ctx, object.(*v1.Pod), false)
	}
	m.removeOrphans()
	return m, errors.Join(
		cluster.OnChange(host.Cluster.Pods, func(pod *v1.Pod, deleted bool) { m.podChanged(ctx, pod, deleted) }),
		cluster.OnChange(host.Cluster.ConfigMaps, m.wakeNamespace),
		cluster.OnChange(host.Cluster.Secrets, m.wakeNamespace),
	)
}

// Wait returns when the context of Start has ended and every pod is dead.
func (m *Manager) Wait() {
	// Once the lock has been held, podChanged starts no more workers.
	m.mu.Lock()
	m.workers = map[types.UID]*worker{}
	m.mu.Unlock()
	m.running.Wait()
}

func (m *Manager) podChanged(ctx context.Context, pod *v1.Pod, deleted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if w := m.workers[pod.UID]; w != nil {
		w.shared.pod, w.shared.gone = pod, deleted
		w.wake()
		return
	}
	if deleted || ctx.Err() != nil {
		return
	}
	w := newWorker(m, pod)
	m.workers[pod.UID] = w
	m.running.Go(func() {
		w.run(ctx)
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.workers, pod.UID)
	})
}

func (m *Manager) wakeNamespace(object metav1.Object, _ bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.workers {
		if w.shared.pod.Namespace == object.GetNamespace() && !w.shared.finished {
			w.wake()
		}
	}
}

// SetMachines tells the pods what has become of their nodes.
func (m *Manager) SetMachines(machines map[string]nodes.Machine) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.workers {
		if node := w.shared.pod.Spec.NodeName; machines[node].State != m.machines[node].State {
			w.wake()
		}
	}
	for name, machine := range machines {
		if machine.State == nodes.Removed && m.machines[name].State != nodes.Removed {
			go func() { logFailure("removing the disk of "+name, os.RemoveAll(m.nodeDir(name))) }()
		}
	}
	m.machines = machines
}

// BusyNodes names the nodes with a pod whose end has not been reported yet.
func (m *Manager) BusyNodes() map[string]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	busy := map[string]bool{}
	for _, w := range m.workers {
		if !w.shared.finished {
			busy[w.shared.pod.Spec.NodeName] = true
		}
	}
	return busy
}

// Endpoints lists the pods of a namespace that names may resolve to.
func (m *Manager) Endpoints(namespace string) []dns.Endpoint {
	m.mu.Lock()
	defer m.mu.Unlock()
	var endpoints []dns.Endpoint
	for _, w := range m.workers {
		s := &w.shared
		if s.pod.Namespace == namespace && s.address.IsValid() && !s.gone && s.pod.DeletionTimestamp == nil &&
			m.machines[s.pod.Spec.NodeName].State == nodes.Up {
			endpoints = append(endpoints, dns.Endpoint{Pod: s.pod, Address: s.address, Ready: s.ready})
		}
	}
	return endpoints
}

func (m *Manager) podsDir() string            { return filepath.Join(m.StateDir, "pods") }
func (m *Manager) nodeDir(name string) string { return filepath.Join(m.StateDir, "nodes", name) }

// removeOrphans deletes the files of pods that were deleted while no agent ran.
func (m *Manager) removeOrphans() {
	m.mu.Lock()
	defer m.mu.Unlock()
	entries, _ := os.ReadDir(m.podsDir())
	for _, entry := range entries {
		if m.workers[types.UID(entry.Name())] == nil {
			logFailure("removing the files of pod "+entry.Name(), podDir(filepath.Join(m.podsDir(), entry.Name())).remove())
		}
	}
}

func logFailure(doing string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		log.Printf("%s: %v", doing, err)
	}
}

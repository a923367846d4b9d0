package pods

import (
	"context"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"

	"slipway/node/internal/logs"
	"slipway/node/internal/network"
	"slipway/node/internal/nodes"
	"slipway/node/internal/podenv"
	"slipway/node/internal/podstatus"
	"slipway/node/internal/process"
	"slipway/node/internal/volume"
)

const (
	// resyncInterval is often enough to renew the shortest-lived token in time.
	resyncInterval = time.Minute
	retryInterval  = time.Second
)

// worker drives one pod through its life. Apart from shared, it belongs to one goroutine.
type worker struct {
	manager *Manager
	dir     podDir
	events  record.EventRecorder
	wakeUp  chan struct{}
	shared  shared

	// The inputs of the current pass, and when the next is due.
	pod      *v1.Pod
	gone     bool
	machine  nodes.Machine
	nextPass time.Time

	startTime  time.Time
	containers []*container
	volumes    *volume.Set
	mounted    bool
	// short is nil until the pod has been given its share of the node.
	short   *shortage
	network *network.Pod
	podIP   string
	// problem is the last trouble in setting up that an event has told of.
	problem string

	verdict *podstatus.Verdict
	// killAt is set once the pod is being stopped.
	killAt time.Time
	ended  bool
	// reported is the pod as the API server last returned it to this worker.
	reported *v1.Pod
	finished bool
}

// shared is the part of a worker that the manager's mutex guards.
type shared struct {
	pod  *v1.Pod
	gone bool

	address    netip.Addr
	ready      bool
	finished   bool
	containers []podstatus.Container
	liveLogs   map[string]*logs.Writer
	// processes holds those that run, by container name.
	processes map[string]*process.Process
	network   *network.Pod
}

func newWorker(m *Manager, pod *v1.Pod) *worker {
	w := &worker{
		manager:   m,
		dir:       podDir(filepath.Join(m.podsDir(), string(pod.UID))),
		events:    m.Cluster.Recorder(pod.Spec.NodeName),
		wakeUp:    make(chan struct{}, 1),
		pod:       pod,
		startTime: time.Now(),
		finished:  podstatus.Terminal(pod.Status.Phase),
	}
	w.volumes = volume.NewSet(w.dir.volumes(), m.nodeDir(pod.Spec.NodeName), m.Cluster, m.Storage)
	specs := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for i, known := range podstatus.ContainersOf(pod) {
		w.containers = append(w.containers, &container{Container: known, spec: &specs[i]})
	}
	if pod.Status.StartTime != nil && !w.finished {
		w.inherit()
	}
	w.shared = shared{pod: pod, finished: w.finished, containers: w.snapshot()}
	return w
}

// inherit takes over a pod that an earlier agent started, and that died with it.
func (w *worker) inherit() {
	w.verdict = podstatus.NodeShutdown
	for _, c := range w.containers {
		if c.Running() {
			startedAt := c.Status.State.Running.StartedAt
			c.setState(podstatus.Vanished())
			c.Status.State.Terminated.StartedAt = startedAt
			c.Status.State.Terminated.ContainerID = c.Status.ContainerID
		}
	}
}

func (w *worker) wake() {
	select {
	case w.wakeUp <- struct{}{}:
	default:
	}
}

func (w *worker) wakeAt(when time.Time) {
	if when.Before(w.nextPass) {
		w.nextPass = when
	}
}

func (w *worker) run(ctx context.Context) {
	for ctx.Err() == nil {
		w.readInputs()
		w.sync(ctx)
		w.share()
		if w.gone && !w.anyRunning() {
			w.release()
			w.logFailure("removing files", w.dir.remove())
			w.logFailure("pruning old logs", w.manager.archive().Prune())
			return
		}
		select {
		case <-w.wakeUp:
		case <-time.After(time.Until(w.nextPass)):
		case <-ctx.Done():
		}
	}
	w.powerOff()
	w.release()
}

func (w *worker) readInputs() {
	w.manager.mu.Lock()
	defer w.manager.mu.Unlock()
	w.pod, w.gone = w.shared.pod, w.shared.gone
	w.machine = w.manager.machines[w.pod.Spec.NodeName]
	w.nextPass = time.Now().Add(resyncInterval)
}

// share lets name lookups and the kubelet's API see the pod as it is now. It comes before each report,
// so that a client is never ahead of them.
func (w *worker) share() {
	containers := w.snapshot()
	liveLogs, processes := map[string]*logs.Writer{}, map[string]*process.Process{}
	ready := true
	for _, c := range w.containers {
		ready = ready && (c.Status.Ready || c.Role == podstatus.Init)
		if c.run != nil {
			liveLogs[c.Status.ContainerID], processes[c.spec.Name] = c.run.log, c.run.process
		}
	}
	var address netip.Addr
	if w.network != nil && w.killAt.IsZero() {
		address = w.network.Address
	}
	w.manager.mu.Lock()
	defer w.manager.mu.Unlock()
	s := &w.shared
	s.address, s.ready, s.finished, s.containers, s.liveLogs = address, ready, w.finished, containers, liveLogs
	s.processes, s.network = processes, w.network
}

func (w *worker) sync(ctx context.Context) {
	switch state := w.machine.State; {
	case state == nodes.Unknown:
		return
	case state == nodes.Down:
		// This comes first, or the kernel would tell the pod's peers that its connections have closed.
		if w.network != nil {
			w.logFailure("unplugging the network", w.network.Unplug())
		}
		w.powerOff()
		w.report(ctx, podstatus.Unreachable)
		return
	case w.finished:
	case state == nodes.Lost || state == nodes.Removed:
		w.powerOff()
		w.report(ctx, podstatus.Orphaned)
	default:
		w.advance(ctx)
		w.report(ctx, w.status)
	}
	if w.finished {
		w.release()
		w.deleteIfDue(ctx)
	}
}

// advance takes the pod's containers one step further.
func (w *worker) advance(ctx context.Context) {
	w.observeContainers()
	if grace, stop := w.reasonToStop(); stop {
		w.stop(ctx, grace)
		return
	}
	if !w.setUp() {
		return
	}
	for i, c := range w.containers {
		if podstatus.MayStart(w.snapshot(), i, w.pod.Spec.RestartPolicy) {
			w.startWhenDue(ctx, c)
		}
	}
}

// setUp keeps the pod's volumes up to date, and reports whether containers can start.
func (w *worker) setUp() bool {
	if err := w.prepareHost(); err != nil {
		w.complain("FailedCreatePodSandBox", "Failed to create pod sandbox: "+err.Error())
		return false
	}
	if err := w.volumes.Sync(w.downward()); err != nil {
		w.complain("FailedMount", err.Error())
	} else {
		w.mounted = true
	}
	if w.mounted && w.network == nil {
		attached, err := w.manager.Bridge.Attach()
		if err != nil {
			w.complain("FailedCreatePodSandBox", "Failed to create pod sandbox: "+err.Error())
			return false
		}
		w.network, w.podIP = attached, attached.Address.String()
		w.share()
	}
	return w.mounted
}

func (w *worker) complain(reason, message string) {
	if message != w.problem {
		w.problem = message
		w.events.Event(w.pod, v1.EventTypeWarning, reason, message)
	}
	w.wakeAt(time.Now().Add(retryInterval))
}

// release frees the pod's network, volumes and roots.
func (w *worker) release() {
	if w.network != nil {
		w.logFailure("removing the network", w.network.Close())
		w.network = nil
	}
	w.logFailure("removing volumes", w.dir.removeAllButLogs())
}

func (w *worker) downward() podenv.Downward {
	return podenv.Downward{Pod: w.pod, PodIP: w.podIP, HostIP: w.manager.Bridge.Gateway.String(), Allocatable: w.machine.Capacity}
}

func (w *worker) snapshot() []podstatus.Container {
	containers := make([]podstatus.Container, len(w.containers))
	for i, c := range w.containers {
		containers[i] = podstatus.Container{Role: c.Role, Status: *c.Status.DeepCopy()}
	}
	return containers
}

func (w *worker) anyRunning() bool {
	return slices.ContainsFunc(w.containers, func(c *container) bool { return c.run != nil })
}

func (w *worker) logFailure(doing string, err error) {
	logFailure("pod "+w.pod.Namespace+"/"+w.pod.Name+": "+doing, err)
}

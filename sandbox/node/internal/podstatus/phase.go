// Package podstatus holds a kubelet's rules about a pod's containers: which may run, which
// restart, and what the pod's phase and conditions then are.
package podstatus

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

// Role is a container's part in the pod's life.
type Role int

const (
	// Main containers decide the pod's outcome.
	Main Role = iota
	// Init containers run to completion, one by one, before the main ones.
	Init
	// Sidecar containers start in turn with the init containers and outlive the main ones.
	Sidecar
)

// Container is what is known about one container.
type Container struct {
	Role   Role
	Status v1.ContainerStatus
}

// ContainersOf lists a pod's containers, init containers first, with the statuses that the pod
// reports or else those of containers that have yet to start.
func ContainersOf(pod *v1.Pod) []Container {
	reason := "ContainerCreating"
	if len(pod.Spec.InitContainers) > 0 {
		reason = "PodInitializing"
	}
	reported := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	var containers []Container
	for i, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		c := Container{Status: v1.ContainerStatus{Name: spec.Name, Image: spec.Image, Started: new(bool)}}
		c.Status.State.Waiting = &v1.ContainerStateWaiting{Reason: reason}
		if j := slices.IndexFunc(reported, func(s v1.ContainerStatus) bool { return s.Name == spec.Name }); j >= 0 {
			c.Status = *reported[j].DeepCopy()
		}
		if i < len(pod.Spec.InitContainers) {
			c.Role = Init
			if spec.RestartPolicy != nil && *spec.RestartPolicy == v1.ContainerRestartPolicyAlways {
				c.Role = Sidecar
			}
		}
		containers = append(containers, c)
	}
	return containers
}

// Running reports whether the container has a process.
func (c Container) Running() bool { return c.Status.State.Running != nil }

func (c Container) hasRun() bool {
	return c.Status.State.Waiting == nil || c.Status.LastTerminationState.Terminated != nil
}

func (c Container) succeeded() bool {
	return c.Status.State.Terminated != nil && c.Status.State.Terminated.ExitCode == 0
}

// Finished reports whether the container has ended and will not be restarted.
func (c Container) Finished(policy v1.RestartPolicy) bool {
	switch {
	case c.Status.State.Terminated == nil || c.Role == Sidecar:
		return false
	case policy == v1.RestartPolicyNever:
		return true
	}
	return c.succeeded() && (c.Role == Init || policy == v1.RestartPolicyOnFailure)
}

// holdsUpLater reports whether the containers after this one have to wait for it.
func (c Container) holdsUpLater() bool {
	switch c.Role {
	case Init:
		return !c.succeeded()
	case Sidecar:
		return c.Status.Started == nil || !*c.Status.Started
	}
	return false
}

func initialized(containers []Container) bool {
	return !slices.ContainsFunc(containers, Container.holdsUpLater) ||
		slices.ContainsFunc(containers, func(c Container) bool { return c.Role == Main && c.hasRun() })
}

// MayStart reports whether it is the turn of container i to be started or restarted.
func MayStart(containers []Container, i int, policy v1.RestartPolicy) bool {
	if containers[i].Running() || containers[i].Finished(policy) {
		return false
	}
	return initialized(containers) || !slices.ContainsFunc(containers[:i], Container.holdsUpLater)
}

// MayStop reports whether it is the turn of container i to get SIGTERM in a pod that is ending.
// Sidecars go last, in reverse order.
func MayStop(containers []Container, i int) bool {
	return containers[i].Role != Sidecar || !slices.ContainsFunc(containers[i+1:], Container.Running)
}

// Done reports whether the pod's work is over, so that only sidecars can be left to stop.
func Done(containers []Container, policy v1.RestartPolicy) bool {
	for _, c := range containers {
		if c.Role == Init && c.Finished(policy) && !c.succeeded() {
			return true
		}
	}
	return !slices.ContainsFunc(containers, func(c Container) bool { return c.Role == Main && !c.Finished(policy) })
}

// Phase returns the pod's phase. It is terminal only once the pod has ended, which means that
// nothing runs and nothing will be started.
func Phase(containers []Container, ended bool) v1.PodPhase {
	switch {
	case ended && slices.ContainsFunc(containers, func(c Container) bool { return c.Role == Main && !c.succeeded() }):
		return v1.PodFailed
	case ended:
		return v1.PodSucceeded
	case slices.ContainsFunc(containers, func(c Container) bool { return c.Role == Main && !c.hasRun() }):
		return v1.PodPending
	}
	return v1.PodRunning
}

// Terminal reports whether a pod in this phase will never run again.
func Terminal(phase v1.PodPhase) bool { return phase == v1.PodSucceeded || phase == v1.PodFailed }

// Backoff is the pause after a number of consecutive failures: none, then 10 s doubling to 5 min.
func Backoff(failures int) time.Duration {
	if failures <= 0 {
		return 0
	}
	return min(10*time.Second<<min(failures-1, 5), 5*time.Minute)
}

package pods

import (
	"fmt"
	"path/filepath"
	"slices"

	"slipway/node/internal/logs"
	"slipway/node/internal/podstatus"
)

// OpenLog opens the log of a container's current or previous run.
func (m *Manager) OpenLog(namespace, pod, container string, previous bool) (*logs.Reader, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w, err := m.reach(namespace, pod)
	if err != nil {
		return nil, err
	}
	id, err := loggedRun(w.shared.containers, pod, container, previous)
	if err != nil {
		return nil, err
	}
	reader, err := logs.Open(w.dir.log(id), w.shared.liveLogs[id])
	if err != nil {
		return nil, fmt.Errorf("unable to retrieve container logs for %s", id)
	}
	return reader, nil
}

func (m *Manager) archive() logs.Archive { return logs.Archive(filepath.Join(m.StateDir, "logging")) }

// loggedRun returns the ID of the run whose log is meant, or a kubelet's words for why there is none.
func loggedRun(containers []podstatus.Container, pod, name string, previous bool) (string, error) {
	i := slices.IndexFunc(containers, func(c podstatus.Container) bool { return c.Status.Name == name })
	if i < 0 {
		return "", fmt.Errorf("container %q in pod %q is not available", name, pod)
	}
	status := containers[i].Status
	waiting, last := status.State.Waiting, status.LastTerminationState.Terminated
	switch {
	case previous && last == nil:
		return "", fmt.Errorf("previous terminated container %q in pod %q not found", name, pod)
	case previous:
		return last.ContainerID, nil
	case status.ContainerID != "":
		return status.ContainerID, nil
	case waiting == nil:
		return "", fmt.Errorf("container %q in pod %q is terminated", name, pod)
	}
	reason := waiting.Reason
	switch reason {
	case "ErrImagePull":
		reason = "image can't be pulled"
	case "ImagePullBackOff":
		reason = "trying and failing to pull image"
	}
	return "", fmt.Errorf("container %q in pod %q is waiting to start: %s", name, pod, reason)
}

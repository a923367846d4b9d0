package pods

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"slipway/node/internal/logs"
	"slipway/node/internal/nodes"
	"slipway/node/internal/podstatus"
	"slipway/node/internal/process"
)

const (
	// A container that ran this long starts its back-off anew.
	healthyRunTime = 10 * time.Minute
	// The kubelet's limits on a termination message.
	maxMessageBytes, maxLogMessageBytes, maxLogMessageLines = 4096, 2048, 80
	maxPodMessageBytes                                      = 12 * 1024
)

type container struct {
	podstatus.Container
	spec *v1.Container
	// run is nil unless the container has a process.
	run *run

	crashes, failedPulls int
	// notBefore is the end of a back-off.
	notBefore time.Time
	// pullFailedAt is when ErrImagePull was reported, which turns into ImagePullBackOff.
	pullFailedAt time.Time
}

// run is one attempt of a container.
type run struct {
	process   *process.Process
	log       *logs.Writer
	health    *health
	startedAt time.Time
	// logged gets the outcome of closing the log, after the process has ended.
	logged chan error
	// killAt is set at SIGTERM to the earliest time for SIGKILL.
	killAt time.Time
}

func (c *container) setState(state v1.ContainerState) {
	if c.Status.State.Terminated != nil {
		c.Status.LastTerminationState = c.Status.State
	}
	c.Status.State, c.Status.Ready, c.Status.Started = state, false, new(bool)
}

func (c *container) setWaiting(reason, message string) {
	c.setState(v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: reason, Message: message}})
}

// observeContainers records which containers have ended, and what the probes of the others say.
func (w *worker) observeContainers() {
	for _, c := range w.containers {
		if c.run != nil {
			w.observe(c)
		}
	}
}

func (w *worker) observe(c *container) {
	if c.run.process.Ended() {
		w.recordExit(c)
		return
	}
	started := c.run.health.started.Load()
	c.Status.Started, c.Status.Ready = &started, c.run.health.ready.Load()
}

// recordExit waits for the container's process to end.
func (w *worker) recordExit(c *container) {
	ended := c.run
	c.run = nil
	exit := ended.process.Wait()
	w.logFailure("writing the log of "+c.spec.Name, <-ended.logged)
	state := &v1.ContainerStateTerminated{
		ExitCode: int32(exit.Code), Reason: "Error", ContainerID: c.Status.ContainerID,
		StartedAt: apiTime(ended.startedAt), FinishedAt: apiTime(exit.At),
		Message: w.terminationMessage(c, exit),
	}
	if exit.NeverRan {
		state.Reason = "StartError"
		w.containerEvent(c, v1.EventTypeWarning, "Failed", "Error: "+state.Message)
	} else if exit.Code == 0 {
		state.Reason = "Completed"
	} else if ended.process.OutOfMemory() {
		state.Reason = "OOMKilled"
		// GKE's node problem detector passes on the kernel's message.
		w.events.Event(nodes.Reference(w.pod.Spec.NodeName), v1.EventTypeWarning, "OOMKilling", "Memory cgroup out of memory: Killed process")
	}
	c.setState(v1.ContainerState{Terminated: state})

	if exit.At.Sub(ended.startedAt) > healthyRunTime {
		c.crashes = 0
	}
	c.notBefore = exit.At.Add(podstatus.Backoff(c.crashes))
	c.crashes++
}

func (w *worker) terminationMessage(c *container, exit process.Exit) string {
	message := lastBytesOf(w.dir.terminationLog(c.spec.Name), maxMessageBytes)
	fallBack := exit.Code != 0 && c.spec.TerminationMessagePolicy == v1.TerminationMessageFallbackToLogsOnError
	if message == "" && (fallBack || exit.NeverRan) {
		var tail strings.Builder
		reader, err := logs.Open(w.dir.log(c.Status.ContainerID), nil)
		if err == nil {
			lines := int64(maxLogMessageLines)
			err = errors.Join(reader.Copy(context.Background(), &tail, logs.Options{TailLines: &lines}), reader.Close())
		}
		w.logFailure("reading the log of "+c.spec.Name, err)
		message = tail.String()[max(0, tail.Len()-maxLogMessageBytes):]
	}
	return strings.ToValidUTF8(withinShare(message, &w.pod.Spec), "\uFFFD")
}

// withinShare keeps the start of a message, since a pod's containers divide one limit among them.
func withinShare(message string, pod *v1.PodSpec) string {
	containers := len(pod.Containers) + len(pod.InitContainers) + len(pod.EphemeralContainers)
	return message[:min(len(message), maxPodMessageBytes/containers)]
}

// lastBytesOf returns nothing for a file that cannot be read.
func lastBytesOf(path string, limit int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-limit, io.SeekEnd) // Fails for a shorter file, which is then read whole.
	data, _ := io.ReadAll(file)
	return string(data)
}

func (w *worker) containerEvent(c *container, kind, reason, message string) {
	w.events.Event(w.referenceTo(c), kind, reason, message)
}

func (w *worker) referenceTo(c *container) *v1.ObjectReference {
	list := "initContainers"
	if c.Role == podstatus.Main {
		list = "containers"
	}
	return &v1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: w.pod.Namespace, Name: w.pod.Name,
		UID: w.pod.UID, FieldPath: fmt.Sprintf("spec.%s{%s}", list, c.spec.Name)}
}

package pods

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/node/internal/cluster"
	"slipway/node/internal/dns"
	"slipway/node/internal/files"
	"slipway/node/internal/gpu"
	"slipway/node/internal/image"
	"slipway/node/internal/logs"
	"slipway/node/internal/podenv"
	"slipway/node/internal/podstatus"
	"slipway/node/internal/process"
	"slipway/node/internal/rootfs"
)

// errImagePullShown is how long ErrImagePull is reported before ImagePullBackOff.
const errImagePullShown = 2 * time.Second

// startWhenDue starts a container, or records what it is waiting for.
func (w *worker) startWhenDue(ctx context.Context, c *container) {
	if time.Now().Before(c.notBefore) {
		w.backOff(c)
		return
	}
	img, pulled := w.pull(ctx, c)
	if !pulled {
		return
	}
	if standsIdle(c.spec, c.Role, img) {
		c.spec = idle(c.spec)
	}
	spec, mounts, err := w.configure(ctx, c, img)
	if err != nil {
		w.failToCreate(c, "CreateContainerConfigError", err)
		return
	}
	if spec.Mounts, err = w.buildRoot(c, img, spec.WorkingDir, mounts); err == nil {
		err = w.launch(c, img, spec)
	}
	if err != nil {
		w.failToCreate(c, "CreateContainerError", err)
	}
}

func (w *worker) backOff(c *container) {
	w.wakeAt(c.notBefore)
	if c.Status.State.Terminated != nil {
		where := fmt.Sprintf("%s_%s(%s)", w.pod.Name, w.pod.Namespace, w.pod.UID)
		c.setWaiting("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s",
			podstatus.Backoff(c.crashes-1), c.spec.Name, where))
		w.containerEvent(c, v1.EventTypeWarning, "BackOff", "Back-off restarting failed container "+c.spec.Name+" in pod "+where)
	} else if c.Status.State.Waiting.Reason == "ErrImagePull" {
		if due := c.pullFailedAt.Add(errImagePullShown); time.Now().Before(due) {
			w.wakeAt(due)
			return
		}
		message := fmt.Sprintf("Back-off pulling image %q", c.spec.Image)
		c.setWaiting("ImagePullBackOff", message+": ErrImagePull: "+c.Status.State.Waiting.Message)
		w.containerEvent(c, v1.EventTypeNormal, "BackOff", message)
		w.containerEvent(c, v1.EventTypeWarning, "Failed", "Error: ImagePullBackOff")
	}
}

func (w *worker) pull(ctx context.Context, c *container) (image.Image, bool) {
	name := c.spec.Image
	ref, err := image.ParseReference(name)
	if err != nil {
		w.failToCreate(c, "InvalidImageName", err)
		return image.Image{}, false
	}
	img, err := w.fetch(ctx, ref)
	if err == nil {
		c.failedPulls = 0
		return img, true
	}
	message := fmt.Sprintf("failed to pull and unpack image %q: %v", name, err)
	c.setWaiting("ErrImagePull", message)
	w.containerEvent(c, v1.EventTypeWarning, "Failed", fmt.Sprintf("Failed to pull image %q: %s", name, message))
	w.containerEvent(c, v1.EventTypeWarning, "Failed", "Error: ErrImagePull")
	c.failedPulls++
	c.pullFailedAt = time.Now()
	c.notBefore = c.pullFailedAt.Add(podstatus.Backoff(c.failedPulls))
	w.backOff(c)
	return image.Image{}, false
}

func (w *worker) failToCreate(c *container, reason string, err error) {
	if was := c.Status.State.Waiting; was == nil || was.Message != err.Error() {
		w.containerEvent(c, v1.EventTypeWarning, "Failed", "Error: "+err.Error())
	}
	c.setWaiting(reason, err.Error())
	c.notBefore = time.Now().Add(retryInterval)
	w.wakeAt(c.notBefore)
}

// configure gathers what the container refers to, and returns its process and its volume mounts.
func (w *worker) configure(ctx context.Context, c *container, img image.Image) (process.Spec, []rootfs.Mount, error) {
	sources := podenv.Sources{Downward: w.downward(), Objects: w.manager.Cluster, APIServer: w.manager.APIServer}
	if podenv.RequestsTPU(c.spec) {
		job, err := w.owningJob(ctx)
		if err != nil {
			return process.Spec{}, nil, err
		}
		sources.Injected = podenv.TPUVariables(w.pod, job, w.machine.DeviceEnv)
		maps.Copy(sources.Injected, podenv.JAXVariables)
		maps.Copy(sources.Injected, podenv.NUMAVariables(w.pod, c.spec.Name, w.manager.Cluster.NodeLabels(w.pod.Spec.NodeName)))
	}
	vars, err := podenv.Variables(c.spec, sources)
	if err != nil {
		return process.Spec{}, nil, err
	}
	spec, err := processSpec(w.pod, c.spec, img, vars, w.manager.SearchPath)
	if err != nil {
		return process.Spec{}, nil, err
	}
	spec.Root = w.dir.root(c.spec.Name)
	mounts, err := w.volumes.Mounts(c.spec, vars)
	if count := gpu.Count(c.spec); count > 0 && err == nil {
		var tools []rootfs.Mount
		labels := w.manager.Cluster.NodeLabels(w.pod.Spec.NodeName)
		tools, err = gpu.Install(w.dir.gpuTools(c.spec.Name), labels, w.devicesSeen(count), spec.Env)
		mounts = append(mounts, tools...)
	}
	return spec, append(mounts, w.tpuFiles(c.spec)...), err
}

func (w *worker) owningJob(ctx context.Context) (*batchv1.Job, error) {
	owner := metav1.GetControllerOf(w.pod)
	if owner == nil || owner.Kind != "Job" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.RequestTimeout)
	defer cancel()
	job, err := w.manager.Cluster.Batch.Jobs(w.pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return job, err
}

// buildRoot gives the container a fresh root, as every restart does.
func (w *worker) buildRoot(c *container, img image.Image, workingDir string, mounts []rootfs.Mount) ([]rootfs.Mount, error) {
	if err := os.RemoveAll(w.dir.container(c.spec.Name)); err != nil {
		return nil, err
	}
	terminationLog, err := files.EnsureFile("/", w.dir.terminationLog(c.spec.Name))
	if err != nil {
		return nil, err
	}
	if c.spec.TerminationMessagePath != "" {
		mounts = append(mounts, rootfs.Mount{Source: terminationLog, Target: c.spec.TerminationMessagePath})
	}
	mounts = append(mounts, rootfs.Mount{Source: w.dir.meminfo(), Target: "/proc/meminfo", ReadOnly: true})
	for target, source := range img.HostFiles {
		mounts = append(mounts, rootfs.Mount{Source: source, Target: target, ReadOnly: true})
	}
	home, _ := os.UserHomeDir()
	return rootfs.Build(w.dir.root(c.spec.Name), rootfs.Spec{
		ImageDir: img.Dir,
		// Looked up each time, since the user may install programs while the sandbox runs.
		MachineTrees: rootfs.MachineTrees(w.manager.SearchPath, home),
		Files:        dns.PodFiles(w.pod, w.network.Address, w.manager.Bridge.Gateway),
		Mounts:       mounts,
		WorkingDir:   workingDir,
		ReadOnly:     hasReadOnlyRoot(c.spec),
	})
}

func (w *worker) launch(c *container, img image.Image, spec process.Spec) error {
	restarts := c.Status.RestartCount
	if c.Status.ContainerID != "" {
		restarts++
	}
	id := w.containerID(c, restarts)
	if err := os.MkdirAll(w.dir.logs(), 0o755); err != nil {
		return err
	}
	log, err := logs.Create(w.dir.log(id))
	if err != nil {
		return err
	}
	w.logFailure("archiving a log", w.manager.archive().Add(w.dir.log(id), logs.Origin{
		Namespace: w.pod.Namespace, Pod: w.pod.Name, Container: c.spec.Name, Node: w.pod.Spec.NodeName, Labels: w.pod.Labels,
	}))
	r := &run{log: log, startedAt: time.Now(), logged: make(chan error, 1)}
	if err := w.network.Inside(func() (err error) {
		r.process, err = process.Start(w.manager.Bwrap, spec, log.Stream(), log.Stream())
		return err
	}); err != nil {
		return errors.Join(err, log.Close())
	}
	r.process.LimitMemory(c.spec.Resources.Limits.Memory().Value())
	node := w.pod.Spec.NodeName
	r.process.ThrottleWhile(func() bool { return w.manager.hasFlaw(node, "slow-node") })
	reference := w.referenceTo(c)
	probing, stopProbing := context.WithCancel(context.Background())
	r.health = watchHealth(probing, c.spec, w.podIP, w.wake, func(message string) {
		w.events.Event(reference, v1.EventTypeWarning, "Unhealthy", message)
	})
	go func() {
		r.process.Wait()
		stopProbing()
		r.logged <- log.Close()
		w.wake()
	}()

	// Only the current and the previous log can be asked for.
	if restarts >= 2 {
		w.logFailure("removing an old log", os.Remove(w.dir.log(w.containerID(c, restarts-2))))
	}
	c.run = r
	c.setState(v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: apiTime(r.startedAt)}})
	c.Status.ContainerID, c.Status.ImageID, c.Status.RestartCount = id, img.ID, restarts
	w.announceStart(c, img)
	if w.observe(c); c.run == nil {
		w.wake()
	}
	return nil
}

func (w *worker) containerID(c *container, restarts int32) string {
	return fmt.Sprintf("sandbox://%x", sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", w.pod.UID, c.spec.Name, restarts)))
}

func (w *worker) announceStart(c *container, img image.Image) {
	pulled := fmt.Sprintf("Successfully pulled image %q", c.spec.Image)
	if img.Dir == "" {
		pulled = fmt.Sprintf("Container image %q is simulated by this machine's programs", c.spec.Image)
	}
	w.containerEvent(c, v1.EventTypeNormal, "Pulled", pulled)
	w.containerEvent(c, v1.EventTypeNormal, "Created", "Created container: "+c.spec.Name)
	if !c.run.process.Ended() || !c.run.process.Wait().NeverRan {
		w.containerEvent(c, v1.EventTypeNormal, "Started", "Started container "+c.spec.Name)
	}
	if skipped := notSimulated(w.pod, c.spec); len(skipped) > 0 && c.Status.RestartCount == 0 {
		w.containerEvent(c, v1.EventTypeNormal, "NotSimulated", "The sandbox ignores "+strings.Join(skipped, ", "))
	}
}

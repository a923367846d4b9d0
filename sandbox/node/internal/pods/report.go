package pods

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"slipway/node/internal/cluster"
	"slipway/node/internal/nodes"
	"slipway/node/internal/podstatus"
)

// apiTime has the API's precision, so that a status equals itself after a round trip.
func apiTime(t time.Time) metav1.Time { return metav1.NewTime(t).Rfc3339Copy() }

func (w *worker) status(pod *v1.Pod, now metav1.Time) v1.PodStatus {
	return podstatus.Build(pod, podstatus.Observation{
		Containers: w.snapshot(),
		HostIP:     w.manager.Bridge.Gateway.String(),
		PodIP:      w.podIP,
		StartTime:  apiTime(w.startTime),
		HasNetwork: w.network != nil && !w.ended,
		Ended:      w.ended,
		Verdict:    w.verdict,
	}, now)
}

// report writes the status that build derives from the newest pod, if that changes anything.
func (w *worker) report(ctx context.Context, build func(*v1.Pod, metav1.Time) v1.PodStatus) {
	w.share()
	if w.gone {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.RequestTimeout)
	defer cancel()
	api := w.manager.Cluster.Core.Pods(w.pod.Namespace)
	pod := newer(w.pod, w.reported)
	for pod.UID == w.pod.UID {
		next := *pod
		next.Status = build(pod, apiTime(time.Now()))
		var err error
		if !equality.Semantic.DeepEqual(next.Status, pod.Status) {
			pod, err = api.UpdateStatus(ctx, &next, metav1.UpdateOptions{})
		}
		if err == nil {
			w.reported, w.finished = pod, podstatus.Terminal(pod.Status.Phase) && !w.anyRunning()
			return
		}
		if apierrors.IsConflict(err) {
			pod, err = api.Get(ctx, w.pod.Name, metav1.GetOptions{})
		}
		if err != nil {
			w.retryUnlessGone("reporting the status", err)
			return
		}
	}
}

func newer(cached, written *v1.Pod) *v1.Pod {
	if written != nil {
		if order, err := resourceversion.CompareResourceVersion(written.ResourceVersion, cached.ResourceVersion); err == nil && order > 0 {
			return written
		}
	}
	return cached
}

// deleteIfDue completes the deletion of a finished pod, or begins it if the node is no more.
func (w *worker) deleteIfDue(ctx context.Context) {
	grace := w.pod.DeletionGracePeriodSeconds
	waitsForFinalizers := grace != nil && *grace == 0
	if w.gone || waitsForFinalizers || w.pod.DeletionTimestamp == nil && w.machine.State != nodes.Removed {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.RequestTimeout)
	defer cancel()
	err := w.manager.Cluster.Core.Pods(w.pod.Namespace).Delete(ctx, w.pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64),
		Preconditions:      metav1.NewUIDPreconditions(string(w.pod.UID)),
	})
	if err != nil {
		w.retryUnlessGone("deleting", err)
	}
}

func (w *worker) retryUnlessGone(doing string, err error) {
	if !apierrors.IsNotFound(err) {
		w.logFailure(doing, err)
		w.wakeAt(time.Now().Add(retryInterval))
	}
}

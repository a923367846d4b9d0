// Package cluster is the agent's connection to the API server: clients, caches and events.
package cluster

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	resourceclient "k8s.io/client-go/kubernetes/typed/resource/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
)

// RequestTimeout bounds one call to the API server.
const RequestTimeout = 30 * time.Second

// Cluster holds one cache per kind, shared by all simulated nodes.
type Cluster struct {
	Core     coreclient.CoreV1Interface
	Batch    batchclient.BatchV1Interface
	Resource resourceclient.ResourceV1Interface

	Nodes, Pods, Services, ConfigMaps, Secrets cache.SharedIndexInformer

	events record.EventBroadcaster
}

// Connect starts the caches and returns once they are full, or ctx ends.
func Connect(ctx context.Context, kubeconfig string) (*Cluster, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // One client speaks for thousands of kubelets.
	config.ContentType = runtime.ContentTypeProtobuf
	config.UserAgent = "kubelet"
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	batch, err := batchclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	resource, err := resourceclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	var synced []cache.InformerSynced
	watch := func(resource string, kind runtime.Object, selector fields.Selector) cache.SharedIndexInformer {
		source := cache.NewListWatchFromClient(core.RESTClient(), resource, metav1.NamespaceAll, selector)
		informer := cache.NewSharedIndexInformer(source, kind, 0, nil)
		synced = append(synced, informer.HasSynced)
		go informer.RunWithContext(ctx)
		return informer
	}
	c := &Cluster{
		Core:       core,
		Batch:      batch,
		Resource:   resource,
		Nodes:      watch("nodes", &v1.Node{}, fields.Everything()),
		Pods:       watch("pods", &v1.Pod{}, fields.OneTermNotEqualSelector("spec.nodeName", "")),
		Services:   watch("services", &v1.Service{}, fields.Everything()),
		ConfigMaps: watch("configmaps", &v1.ConfigMap{}, fields.Everything()),
		Secrets:    watch("secrets", &v1.Secret{}, fields.Everything()),
		events:     record.NewBroadcaster(record.WithContext(ctx)),
	}
	c.events.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: core.Events("")})
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return nil, ctx.Err()
	}
	return c, nil
}

// OnChange calls changed with each object that is in the cache, or is later added, updated or
// deleted.
func OnChange[T any](informer cache.SharedIndexInformer, changed func(object T, deleted bool)) error {
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { changed(object.(T), false) },
		UpdateFunc: func(_, object any) { changed(object.(T), false) },
		DeleteFunc: func(object any) {
			if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			changed(object.(T), true)
		},
	})
	return err
}

// Recorder writes events as the kubelet of node.
func (c *Cluster) Recorder(node string) record.EventRecorder {
	return c.events.NewRecorder(scheme.Scheme, v1.EventSource{Component: "kubelet", Host: node})
}

// Service returns a cached Service, or nil.
func (c *Cluster) Service(namespace, name string) *v1.Service {
	service, _ := cached[*v1.Service](c.Services, "service", namespace, name)
	return service
}

// ConfigMap returns a cached ConfigMap. One that the cache lacks is asked for, as by a kubelet: it
// may be new, and a pod that mounts it as optional would start without it.
func (c *Cluster) ConfigMap(namespace, name string) (*v1.ConfigMap, error) {
	object, missing := cached[*v1.ConfigMap](c.ConfigMaps, "configmap", namespace, name)
	if missing == nil {
		return object, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if object, err := c.Core.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
		return object, nil
	}
	return nil, missing
}

// Secret returns a cached Secret.
func (c *Cluster) Secret(namespace, name string) (*v1.Secret, error) {
	return cached[*v1.Secret](c.Secrets, "secret", namespace, name)
}

// NodeLabels returns the labels of a cached Node.
func (c *Cluster) NodeLabels(name string) map[string]string {
	if object, found, _ := c.Nodes.GetStore().GetByKey(name); found {
		return object.(*v1.Node).Labels
	}
	return nil
}

// BoundVolume returns the PersistentVolume that a claim is bound to.
func (c *Cluster) BoundVolume(namespace, name string) (*v1.PersistentVolume, error) {
	ctx, cancel := context.WithTimeout(context.Background(), RequestTimeout)
	defer cancel()
	claim, err := c.Core.PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if claim.Status.Phase != v1.ClaimBound {
		return nil, fmt.Errorf("PVC %s/%s is not bound", namespace, name)
	}
	return c.Core.PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
}

// Token issues a token for the pod's service account that is valid only while the pod exists.
func (c *Cluster) Token(pod *v1.Pod, wanted *v1.ServiceAccountTokenProjection) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: wanted.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	if wanted.Audience != "" {
		request.Spec.Audiences = []string{wanted.Audience}
	}
	ctx, cancel := context.WithTimeout(context.Background(), RequestTimeout)
	defer cancel()
	reply, err := c.Core.ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return reply.Status.Token, nil
}

func cached[T any](informer cache.SharedIndexInformer, kind, namespace, name string) (T, error) {
	object, _, _ := informer.GetStore().GetByKey(namespace + "/" + name)
	typed, found := object.(T)
	if !found {
		return typed, apierrors.NewNotFound(v1.Resource(kind), name)
	}
	return typed, nil
}

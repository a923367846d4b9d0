// Package dns is the cluster's name service, and the files that point a pod at it.
package dns

import (
	"net/netip"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	clusterDomain = "cluster.local"
	metadataName  = "metadata.google.internal"
)

// Endpoint is a pod that is alive and not being stopped.
type Endpoint struct {
	Pod     *v1.Pod
	Address netip.Addr
	Ready   bool
}

// Zone answers from the agent's own knowledge of its pods. EndpointSlices lag behind, and would
// send a restarted job to the addresses of its last attempt.
type Zone struct {
	Gateway, Metadata netip.Addr
	Service           func(namespace, name string) *v1.Service
	Endpoints         func(namespace string) []Endpoint
}

// Lookup returns the addresses of a fully qualified name.
func (z Zone) Lookup(name string) []netip.Addr {
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	if name == metadataName {
		return []netip.Addr{z.Metadata}
	}
	name, inCluster := strings.CutSuffix(name, ".svc."+clusterDomain)
	switch parts := strings.Split(name, "."); {
	case !inCluster:
		return nil
	case name == "kubernetes.default":
		return []netip.Addr{z.Gateway}
	case len(parts) == 2:
		return z.behind(parts[1], parts[0], "")
	case len(parts) == 3 && parts[0] != "":
		return z.behind(parts[2], parts[1], parts[0])
	}
	return nil
}

// behind returns the pods of a Service, or only those with the hostname. Nothing forwards cluster
// IPs here, so every Service resolves as a headless one does.
func (z Zone) behind(namespace, name, hostname string) []netip.Addr {
	service := z.Service(namespace, name)
	if service == nil || len(service.Spec.Selector) == 0 {
		return nil
	}
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	var addresses []netip.Addr
	for _, e := range z.Endpoints(namespace) {
		named := hostname == "" || e.Pod.Spec.Hostname == hostname && e.Pod.Spec.Subdomain == name
		if named && (e.Ready || service.Spec.PublishNotReadyAddresses) && selector.Matches(labels.Set(e.Pod.Labels)) {
			addresses = append(addresses, e.Address)
		}
	}
	return addresses
}

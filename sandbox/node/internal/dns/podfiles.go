package dns

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	v1 "k8s.io/api/core/v1"

	"slipway/node/internal/podenv"
)

const maxHostnameLength = 63

// Hostname returns the name that a pod's containers see as their own.
func Hostname(pod *v1.Pod) string {
	if podenv.IsSet(pod.Spec.SetHostnameAsFQDN) {
		return ownNames(pod)[0]
	}
	return shortName(pod)
}

// PodFiles returns, by path, the files in /etc that say how a pod resolves names.
func PodFiles(pod *v1.Pod, address, server netip.Addr) map[string]string {
	return map[string]string{
		"/etc/hostname":    Hostname(pod) + "\n",
		"/etc/hosts":       hosts(pod, address),
		"/etc/resolv.conf": resolvConf(pod, server),
		// A desktop's own settings would hand names under .local to multicast DNS.
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	}
}

func shortName(pod *v1.Pod) string {
	name := cmp.Or(pod.Spec.Hostname, pod.Name)
	return strings.TrimRight(name[:min(len(name), maxHostnameLength)], "-.")
}

func ownNames(pod *v1.Pod) []string {
	name := shortName(pod)
	if pod.Spec.Subdomain == "" {
		return []string{name}
	}
	return []string{fmt.Sprintf("%s.%s.%s.svc.%s", name, pod.Spec.Subdomain, pod.Namespace, clusterDomain), name}
}

func hosts(pod *v1.Pod, address netip.Addr) string {
	text := "# Kubernetes-managed hosts file.\n127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"
	text += address.String() + "\t" + strings.Join(ownNames(pod), "\t") + "\n"
	for _, alias := range pod.Spec.HostAliases {
		text += alias.IP + "\t" + strings.Join(alias.Hostnames, "\t") + "\n"
	}
	return text
}

func resolvConf(pod *v1.Pod, server netip.Addr) string {
	var servers, searches, options []string
	policy := pod.Spec.DNSPolicy
	if policy != v1.DNSNone {
		servers = []string{server.String()}
	}
	// With hostNetwork, ClusterFirst means the node's resolver, which knows no cluster names.
	if policy == v1.DNSClusterFirstWithHostNet || policy == v1.DNSClusterFirst && !pod.Spec.HostNetwork {
		searches = []string{pod.Namespace + ".svc." + clusterDomain, "svc." + clusterDomain, clusterDomain}
		options = []string{"ndots:5"}
	}
	if extra := pod.Spec.DNSConfig; extra != nil {
		servers = append(servers, extra.Nameservers...)
		searches = append(searches, extra.Searches...)
		for _, option := range extra.Options {
			if option.Value != nil {
				option.Name += ":" + *option.Value
			}
			options = append(options, option.Name)
		}
	}
	var text string
	if len(searches) > 0 {
		text += "search " + strings.Join(searches, " ") + "\n"
	}
	for _, server := range servers {
		text += "nameserver " + server + "\n"
	}
	if len(options) > 0 {
		text += "options " + strings.Join(options, " ") + "\n"
	}
	return text
}

package dns

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func address(host byte) netip.Addr { return netip.AddrFrom4([4]byte{10, 1, 0, host}) }

func aPod(hostname, subdomain, app string) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "pod", Namespace: "ns", Labels: map[string]string{"app": app}},
		Spec:       v1.PodSpec{Hostname: hostname, Subdomain: subdomain},
	}
}

func TestLookup(t *testing.T) {
	zone := Zone{
		Gateway: address(1), Metadata: address(9),
		Service: func(namespace, name string) *v1.Service {
			if namespace != "ns" || name == "absent" {
				return nil
			}
			return &v1.Service{Spec: v1.ServiceSpec{Selector: map[string]string{"app": "a"}, PublishNotReadyAddresses: name == "run"}}
		},
		Endpoints: func(string) []Endpoint {
			return []Endpoint{
				{aPod("w0", "run", "a"), address(2), true},
				{aPod("w1", "run", "a"), address(3), false},
				{aPod("w2", "run", "b"), address(4), true},
				{aPod("w3", "absent", "a"), address(5), false},
			}
		},
	}
	for name, want := range map[string]string{
		"W0.run.ns.svc.cluster.local.":          "[10.1.0.2]",
		"w1.run.ns.svc.cluster.local.":          "[10.1.0.3]",
		"w2.run.ns.svc.cluster.local.":          "[]",
		"w3.absent.ns.svc.cluster.local.":       "[]",
		"w0.web.ns.svc.cluster.local.":          "[]",
		"w0.run.other.svc.cluster.local.":       "[]",
		"web.ns.svc.cluster.local.":             "[10.1.0.2]",
		"kubernetes.default.svc.cluster.local.": "[10.1.0.1]",
		metadataName + ".":                      "[10.1.0.9]",
		"run.ns.":                               "[]",
	} {
		if got := fmt.Sprint(zone.Lookup(name)); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAnswer(t *testing.T) {
	for _, c := range []struct {
		name           string
		kind           dnsmessage.Type
		known, answers int
		code           dnsmessage.RCode
	}{
		{"a known name", dnsmessage.TypeA, 1, 1, dnsmessage.RCodeSuccess},
		{"a known name has no IPv6 address", dnsmessage.TypeAAAA, 1, 0, dnsmessage.RCodeSuccess},
		{"an unknown name", dnsmessage.TypeA, 0, 0, dnsmessage.RCodeNameError},
		{"more than a packet holds", dnsmessage.TypeA, 100, maxAnswers, dnsmessage.RCodeSuccess},
	} {
		query := dnsmessage.Message{Header: dnsmessage.Header{ID: 7}, Questions: []dnsmessage.Question{
			{Name: dnsmessage.MustNewName(strings.Repeat("abcdefghi.", 25)), Type: c.kind, Class: dnsmessage.ClassINET}}}
		packet, err := query.Pack()
		if err != nil {
			t.Fatal(err)
		}
		packet = answer(packet, func(string) []netip.Addr { return slices.Repeat([]netip.Addr{address(2)}, c.known) })
		var reply dnsmessage.Message
		if err := reply.Unpack(packet); err != nil || len(packet) > 512 || reply.ID != 7 || reply.RCode != c.code || len(reply.Answers) != c.answers {
			t.Errorf("%s: got %d bytes, %v, %v", c.name, len(packet), reply, err)
		}
	}
}

func TestPodFiles(t *testing.T) {
	const node = "nameserver 10.1.0.1\n"
	const cluster = "search ns.svc.cluster.local svc.cluster.local cluster.local\n" + node + "options ndots:5\n"
	for _, c := range []struct {
		policy      v1.DNSPolicy
		hostNetwork bool
		want        string
	}{
		{v1.DNSClusterFirst, false, cluster},
		{v1.DNSClusterFirst, true, node},
		{v1.DNSClusterFirstWithHostNet, true, cluster},
		{v1.DNSNone, false, ""},
	} {
		pod := aPod("w0", "run", "a")
		pod.Spec.DNSPolicy, pod.Spec.HostNetwork = c.policy, c.hostNetwork
		files := PodFiles(pod, address(2), address(1))
		if files["/etc/resolv.conf"] != c.want || !strings.Contains(files["/etc/hosts"], "10.1.0.2\tw0.run.ns.svc.cluster.local\tw0\n") {
			t.Errorf("%+v: got %q", c, files)
		}
	}
}

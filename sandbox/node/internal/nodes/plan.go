package nodes

import (
	"cmp"
	"maps"
	"net/netip"
	"runtime"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/node/internal/config"
)

// Endpoint is where the API server reaches the kubelet of every node.
type Endpoint struct {
	Address netip.Addr
	Port    int
}

var (
	healthy = v1.NodeCondition{Type: v1.NodeReady, Status: v1.ConditionTrue,
		Reason: "KubeletReady", Message: "kubelet is posting ready status"}
	silent = v1.NodeCondition{Type: v1.NodeReady, Status: v1.ConditionUnknown,
		Reason: "NodeStatusUnknown", Message: "Kubelet stopped posting node status."}
	shuttingDown = v1.NodeCondition{Type: v1.NodeReady, Status: v1.ConditionFalse,
		Reason: "KubeletNotReady", Message: "node is shutting down"}
	noPressure = []v1.NodeCondition{
		{Type: v1.NodeMemoryPressure, Status: v1.ConditionFalse,
			Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: v1.NodeDiskPressure, Status: v1.ConditionFalse,
			Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: v1.NodePIDPressure, Status: v1.ConditionFalse,
			Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
	}
)

// plan returns the Nodes to register and those whose status must change. Like a kubelet, it
// leaves a registered Node's labels and spec alone, so it never undoes a user's edits.
func plan(wanted map[string]config.Node, observed map[string]*v1.Node, at Endpoint, now metav1.Time) (register, update []*v1.Node) {
	for name, spec := range wanted {
		if observed[name] == nil {
			register = append(register, newNode(spec, at, now))
		}
	}
	for name, node := range observed {
		next := *node
		if spec, stays := wanted[name]; stays {
			next.Status = statusOf(spec, node.Status, at, now)
		} else if readiness(node) == v1.ConditionTrue {
			next.Status.Conditions = withCondition(node.Status.Conditions, shuttingDown, now)
		}
		if !sameStatus(next.Status, node.Status) {
			update = append(update, next.DeepCopy())
		}
	}
	return register, update
}

// sameStatus compares only what plan changes, since it runs for every node on every change.
func sameStatus(a, b v1.NodeStatus) bool {
	return slices.Equal(a.Conditions, b.Conditions) && slices.Equal(a.Addresses, b.Addresses) &&
		a.DaemonEndpoints == b.DaemonEndpoints && a.NodeInfo.KubeletVersion == b.NodeInfo.KubeletVersion &&
		equality.Semantic.DeepEqual(a.Capacity, b.Capacity)
}

func newNode(spec config.Node, at Endpoint, now metav1.Time) *v1.Node {
	labels := map[string]string{
		v1.LabelHostname: spec.Name, v1.LabelOSStable: "linux", v1.LabelArchStable: runtime.GOARCH,
		"beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": runtime.GOARCH,
	}
	maps.Copy(labels, spec.Labels)
	return &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: spec.Name, Labels: labels, Annotations: map[string]string{marksAnnotation: spec.Marks}},
		Spec:       v1.NodeSpec{Taints: spec.Taints},
		Status:     statusOf(spec, v1.NodeStatus{}, at, now),
	}
}

func statusOf(spec config.Node, status v1.NodeStatus, at Endpoint, now metav1.Time) v1.NodeStatus {
	status.Capacity, status.Allocatable = spec.Capacity, spec.Capacity
	status.Addresses = []v1.NodeAddress{
		{Type: v1.NodeInternalIP, Address: at.Address.String()},
		{Type: v1.NodeHostName, Address: spec.Name},
	}
	status.DaemonEndpoints.KubeletEndpoint.Port = int32(at.Port)
	status.NodeInfo = v1.NodeSystemInfo{
		KubeletVersion: spec.KubeletVersion, OperatingSystem: "linux", Architecture: cmp.Or(spec.Labels[v1.LabelArchStable], runtime.GOARCH),
		OSImage: "slipway sandbox (simulated)", ContainerRuntimeVersion: "bubblewrap://simulated",
	}
	for _, condition := range noPressure {
		status.Conditions = withCondition(status.Conditions, condition, now)
	}
	ready := healthy
	if spec.Down() {
		ready = silent
	}
	status.Conditions = withCondition(status.Conditions, ready, now)
	return status
}

func withCondition(conditions []v1.NodeCondition, wanted v1.NodeCondition, now metav1.Time) []v1.NodeCondition {
	wanted.LastHeartbeatTime, wanted.LastTransitionTime = now, now
	i := slices.IndexFunc(conditions, func(c v1.NodeCondition) bool { return c.Type == wanted.Type })
	if i < 0 {
		return append(slices.Clone(conditions), wanted)
	}
	if conditions[i].Status != wanted.Status {
		conditions = slices.Clone(conditions)
		conditions[i] = wanted
	}
	return conditions
}

func readiness(node *v1.Node) v1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == v1.NodeReady {
			return condition.Status
		}
	}
	return v1.ConditionUnknown
}

// report is ready.json.
type report struct {
	Version int      `json:"version"`
	Nodes   []string `json:"nodes"`
	Leaving []string `json:"leaving"`
	// Marked nodes show that their maintenance is due. Drained ones also have no pod left.
	Marked  []string `json:"marked,omitempty"`
	Drained []string `json:"drained,omitempty"`
}

func reportOf(wanted map[string]config.Node, observed map[string]*v1.Node) report {
	r := report{Version: config.FormatVersion, Nodes: []string{}, Leaving: []string{}}
	for _, name := range slices.Sorted(maps.Keys(observed)) {
		if _, stays := wanted[name]; !stays {
			r.Leaving = append(r.Leaving, name)
		} else if readiness(observed[name]) == v1.ConditionTrue {
			r.Nodes = append(r.Nodes, name)
		}
		if spec := wanted[name]; spec.NoticeSeconds > 0 && observed[name].Annotations[marksAnnotation] == spec.Marks {
			r.Marked = append(r.Marked, name)
		}
	}
	return r
}

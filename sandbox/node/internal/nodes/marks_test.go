package nodes

import (
	"maps"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/node/internal/config"
)

func TestAPoolsNewLabelsAndTaintsSpareTheUsersEdits(t *testing.T) {
	parse := func(marks string) map[string]config.Node {
		nodes, err := config.ParseNodes([]byte(`{"version": 1, "nodes": [{"name": "a", "state": "up", ` + marks + `}]}`))
		if err != nil {
			t.Fatal(err)
		}
		return nodes
	}
	first := parse(`"labels": {"old": "1"}, "taints": [{"key": "old", "effect": "NoSchedule"}]`)
	node := newNode(first["a"], Endpoint{}, metav1.Now())
	node.Labels = map[string]string{"old": "1", "mine": "1"}
	node.Spec.Unschedulable = true
	node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: "mine", Effect: v1.TaintEffectNoSchedule})
	observed := map[string]*v1.Node{"a": node}
	if changed := remark(first, observed); len(changed) != 0 {
		t.Fatalf("an unchanged pool rewrote %v", changed)
	}

	next := remark(parse(`"labels": {"new": "1"}`), observed)[0]
	if !maps.Equal(next.Labels, map[string]string{"new": "1", "mine": "1"}) {
		t.Errorf("labels are %v", next.Labels)
	}
	if !next.Spec.Unschedulable || len(next.Spec.Taints) != 1 || next.Spec.Taints[0].Key != "mine" {
		t.Errorf("spec is %v", next.Spec)
	}
}

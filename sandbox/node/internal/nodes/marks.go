package nodes

import (
	"encoding/json"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"slipway/node/internal/config"
)

// marksAnnotation holds the labels and taints that the node's pool last gave it.
const marksAnnotation = "slipway/last-applied"

// remark returns the Nodes whose pool has changed its labels or taints, which GKE does in place.
// Whatever else is on a Node stays, such as a cordon or a user's own label.
func remark(wanted map[string]config.Node, observed map[string]*v1.Node) []*v1.Node {
	var changed []*v1.Node
	for name, spec := range wanted {
		node := observed[name]
		if node == nil || node.Annotations[marksAnnotation] == spec.Marks {
			continue
		}
		var before config.Node
		// An unreadable annotation counts as none, so that nothing is removed.
		_ = json.Unmarshal([]byte(node.Annotations[marksAnnotation]), &before)
		next := node.DeepCopy()
		labels := map[string]string{}
		for key, value := range next.Labels {
			if _, ours := before.Labels[key]; !ours {
				labels[key] = value
			}
		}
		maps.Copy(labels, spec.Labels)
		next.Labels = labels
		ours := slices.Concat(before.Taints, spec.Taints)
		next.Spec.Taints = append(slices.DeleteFunc(next.Spec.Taints, func(taint v1.Taint) bool {
			return slices.ContainsFunc(ours, func(other v1.Taint) bool { return other.MatchTaint(&taint) })
		}), spec.Taints...)
		if next.Annotations == nil {
			next.Annotations = map[string]string{}
		}
		next.Annotations[marksAnnotation] = spec.Marks
		changed = append(changed, next)
	}
	return changed
}

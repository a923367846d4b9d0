package nodes

import (
	"fmt"
	"net/netip"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/node/internal/config"
)

var endpoint = Endpoint{Address: netip.MustParseAddr("10.1.0.1"), Port: 10250}

// wanting and observing describe one node, "n"; an empty state leaves it out.
func wanting(state string) map[string]config.Node {
	if state == "" {
		return nil
	}
	return map[string]config.Node{"n": {Name: "n", State: state, Labels: map[string]string{"pool": "a"}}}
}

func observing(state string) map[string]*v1.Node {
	if state == "" {
		return nil
	}
	return map[string]*v1.Node{"n": newNode(wanting(state)["n"], endpoint, metav1.Unix(1, 0))}
}

func TestANodesLife(t *testing.T) {
	for _, c := range []struct {
		name, observed, wanted string
		before, machine        State
		writes, report         string
	}{
		{"new", "", "up", Unknown, Up, "register True", "[] []"},
		{"settled", "up", "up", Up, Up, "", "[n] []"},
		{"dies", "up", "down", Up, Down, "update Unknown", "[n] []"},
		{"stays dead", "down", "down", Down, Down, "", "[] []"},
		{"comes back", "down", "up", Down, Up, "update True", "[] []"},
		{"leaves", "up", "", Up, ShuttingDown, "update False", "[] [n]"},
		{"leaves while dead", "down", "", Down, Lost, "", "[] [n]"},
		{"left while dead and no agent ran", "down", "", Unknown, Lost, "", "[] [n]"},
		{"has left", "", "", ShuttingDown, Removed, "", "[] []"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wanted, observed := wanting(c.wanted), observing(c.observed)
			register, update := plan(wanted, observed, endpoint, metav1.Unix(2, 0))
			writes := ""
			for _, node := range register {
				writes += "register " + string(readiness(node))
			}
			for _, node := range update {
				writes += "update " + string(readiness(node))
			}
			if writes != c.writes {
				t.Errorf("writes %q, want %q", writes, c.writes)
			}
			if got := machinesOf(wanted, observed, map[string]Machine{"n": {State: c.before}})["n"].State; got != c.machine {
				t.Errorf("machine state %v, want %v", got, c.machine)
			}
			if r := reportOf(wanted, observed); fmt.Sprint(r.Nodes, r.Leaving) != c.report {
				t.Errorf("report %v, want %s", r, c.report)
			}
		})
	}
}

func TestPlanKeepsAUsersEdits(t *testing.T) {
	observed := observing("down")
	observed["n"].Spec.Unschedulable, observed["n"].Labels["pool"] = true, "mine"
	_, update := plan(wanting("up"), observed, endpoint, metav1.Unix(2, 0))
	if len(update) != 1 || !update[0].Spec.Unschedulable || update[0].Labels["pool"] != "mine" {
		t.Errorf("got %v", update)
	}
	if readiness(observed["n"]) != v1.ConditionUnknown {
		t.Error("the cached node was changed")
	}
}

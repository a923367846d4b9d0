package nodes

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"slipway/node/internal/config"
)

// State is what has become of a machine, as far as its pods are concerned.
type State int

const (
	// Unknown machines were never in nodes.json; their pods are left alone.
	Unknown State = iota
	// Up machines run pods.
	Up
	// Down machines have died and say nothing.
	Down
	// ShuttingDown machines are stopping their pods gracefully.
	ShuttingDown
	// Lost machines were taken away while down.
	Lost
	// Removed machines no longer have a Node.
	Removed
)

// Machine is what a pod needs to know about the node it is bound to.
type Machine struct {
	State     State
	Capacity  v1.ResourceList
	DeviceEnv map[string]string
	// Notice is how long maintenance lets its pods take to end. It is zero in any other shutdown.
	Notice time.Duration
	Flaws  []string
}

// machinesOf derives each machine's state. Removed machines are remembered because the scheduler
// can still bind a pod to a Node that has just been deleted.
func machinesOf(wanted map[string]config.Node, observed map[string]*v1.Node, before map[string]Machine) map[string]Machine {
	machines := make(map[string]Machine, len(before))
	for name := range before {
		machines[name] = Machine{State: Removed}
	}
	for name, node := range observed {
		state := ShuttingDown
		if was := before[name].State; was == Down || was == Lost || readiness(node) == v1.ConditionUnknown {
			state = Lost
		}
		machines[name] = Machine{State: state}
	}
	for name, spec := range wanted {
		state := Up
		if spec.Down() {
			state = Down
		} else if spec.NoticeSeconds > 0 {
			state = ShuttingDown
		}
		machines[name] = Machine{State: state, Capacity: spec.Capacity, DeviceEnv: spec.Env, Flaws: spec.Flaws,
			Notice: time.Duration(spec.NoticeSeconds) * time.Second}
	}
	return machines
}

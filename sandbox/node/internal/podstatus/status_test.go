package podstatus

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// containers reads "role:state ...", where a state is new, running, backoff or an exit code.
func containers(text string) []Container {
	var all []Container
	for i, word := range strings.Fields(text) {
		role, state, _ := strings.Cut(word, ":")
		c := Container{Role: map[string]Role{"main": Main, "init": Init, "sidecar": Sidecar}[role]}
		c.Status.Name = fmt.Sprint(role, i)
		switch state {
		case "backoff":
			c.Status.LastTerminationState.Terminated = &v1.ContainerStateTerminated{ExitCode: 9}
			fallthrough
		case "new":
			c.Status.State.Waiting = &v1.ContainerStateWaiting{}
		case "running":
			c.Status.State.Running, c.Status.Ready = &v1.ContainerStateRunning{}, true
			c.Status.Started = &c.Status.Ready
		default:
			code, _ := strconv.Atoi(state)
			c.Status.State.Terminated = &v1.ContainerStateTerminated{ExitCode: int32(code)}
		}
		all = append(all, c)
	}
	return all
}

func TestWhatHappensNext(t *testing.T) {
	for _, c := range []struct {
		containers string
		policy     v1.RestartPolicy
		start      []int
		done       bool
		phase      v1.PodPhase
	}{
		{"main:new main:new", "Never", []int{0, 1}, false, "Pending"},
		{"main:1 main:running", "Never", nil, false, "Running"},
		{"main:1 main:0", "Never", nil, true, "Failed"},
		{"main:1 main:0", "OnFailure", []int{0}, false, "Running"},
		{"main:0", "OnFailure", nil, true, "Succeeded"},
		{"main:0", "Always", []int{0}, false, "Running"},
		{"main:backoff", "Always", []int{0}, false, "Running"},
		{"init:new init:new main:new", "Never", []int{0}, false, "Pending"},
		{"init:0 init:new main:new", "Always", []int{1}, false, "Pending"},
		{"init:1 main:new", "Always", []int{0}, false, "Pending"},
		{"init:1 main:new", "Never", nil, true, "Failed"},
		{"sidecar:new main:new", "Never", []int{0}, false, "Pending"},
		{"sidecar:running main:new", "Never", []int{1}, false, "Pending"},
		{"sidecar:0 main:1", "OnFailure", []int{0, 1}, false, "Running"},
		{"sidecar:143 main:0", "Never", []int{0}, true, "Succeeded"},
	} {
		all := containers(c.containers)
		var start []int
		for i := range all {
			if MayStart(all, i, c.policy) {
				start = append(start, i)
			}
		}
		done := Done(all, c.policy)
		if phase := Phase(all, done); !reflect.DeepEqual(start, c.start) || done != c.done || phase != c.phase {
			t.Errorf("%+v: got start %v, done %v, phase %s", c, start, done, phase)
		}
	}
}

func TestSidecarsStopLastInReverse(t *testing.T) {
	for text, want := range map[string][3]bool{
		"sidecar:running sidecar:running main:running": {false, false, true},
		"sidecar:running sidecar:running main:0":       {false, true, true},
		"sidecar:running sidecar:0 main:0":             {true, true, true},
	} {
		all := containers(text)
		if got := [3]bool{MayStop(all, 0), MayStop(all, 1), MayStop(all, 2)}; got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestBuild(t *testing.T) {
	for _, c := range []struct {
		name, containers string
		ended            bool
		verdict          *Verdict
		want             string
	}{
		{"running", "init:0 main:running", false, nil, "Running Initialized Ready"},
		{"initializing", "init:running main:new", false, nil, "Pending"},
		{"disrupted, still running", "main:running", false, NodeShutdown, "Running Initialized Ready DisruptionTarget"},
		{"disrupted, exited 0", "main:0", true, NodeShutdown, "Failed Initialized DisruptionTarget exit=0"},
		{"out of time", "main:143", true, DeadlineExceeded, "Failed Initialized exit=143"},
		{"deleted before it started", "main:new", true, nil, "Failed Initialized exit=137"},
		{"deleted in back-off", "main:backoff", true, nil, "Failed Initialized exit=9"},
		{"an init container failed", "init:2 main:new", true, nil, "Failed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			seen := Observation{Containers: containers(c.containers), Ended: c.ended, Verdict: c.verdict}
			status := Build(&v1.Pod{}, seen, metav1.Unix(1, 0))
			got := string(status.Phase)
			for _, kind := range []v1.PodConditionType{v1.PodInitialized, v1.PodReady, v1.DisruptionTarget} {
				if Holds(status, kind) {
					got += " " + string(kind)
				}
			}
			if end := status.ContainerStatuses[0].State.Terminated; end != nil {
				got += fmt.Sprint(" exit=", end.ExitCode)
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if again := Build(&v1.Pod{Status: status}, seen, metav1.Unix(2, 0)); !reflect.DeepEqual(again, status) {
				t.Errorf("a second report differs:\n%v\n%v", status, again)
			}
		})
	}
}

func TestBuildKeepsWhatOthersWrote(t *testing.T) {
	pod := &v1.Pod{Status: v1.PodStatus{Phase: v1.PodFailed, Conditions: []v1.PodCondition{{Type: v1.DisruptionTarget, Status: v1.ConditionTrue}}}}
	status := Build(pod, Observation{Containers: containers("main:running")}, metav1.Unix(1, 0))
	if status.Phase != v1.PodFailed || !Holds(status, v1.DisruptionTarget) {
		t.Errorf("got %v", status)
	}
}

func TestBackoff(t *testing.T) {
	for failures, seconds := range map[int]time.Duration{0: 0, 1: 10, 2: 20, 5: 160, 6: 300, 100: 300} {
		if got := Backoff(failures); got != seconds*time.Second {
			t.Errorf("after %d: got %v", failures, got)
		}
	}
}

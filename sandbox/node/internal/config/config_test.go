package config

import (
	"strings"
	"testing"
)

func TestParseNodes(t *testing.T) {
	nodes, err := ParseNodes([]byte(`{"version":1,"nodes":[
		{"name":"a","state":"up","capacity":{"memory":"1Gi"}},{"name":"b","state":"down"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	if capacity := nodes["a"].Capacity; nodes["a"].Down() || !nodes["b"].Down() || capacity.Memory().Value() != 1<<30 {
		t.Errorf("got %+v", nodes)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	nodes := func(data []byte) error { _, err := ParseNodes(data); return err }
	agent := func(data []byte) error { _, err := parseAgent(data); return err }
	const paths = `"kubeconfig":"/k","stateDir":"/s","nodesFile":"/n","bridge":"b","bwrap":"/b"`
	for _, c := range []struct {
		name       string
		parse      func([]byte) error
		text, want string
	}{
		{"a newer format", nodes, `{"version":2,"nodes":7}`, "has version 2"},
		{"an unknown state", nodes, `{"version":1,"nodes":[{"name":"a","state":"off"}]}`, `state "off"`},
		{"a missing field", agent, `{"version":1}`, `"kubeconfig" is missing`},
		{"no subnet", agent, `{"version":1,` + paths + `}`, "IPv4"},
	} {
		if err := c.parse([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

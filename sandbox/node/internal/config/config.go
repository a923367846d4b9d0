// Package config reads the files through which slipway-sandbox directs the agent.
package config

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"

	v1 "k8s.io/api/core/v1"
)

// FormatVersion is the version of every file that the agent reads or writes.
const FormatVersion = 1

// Agent is agent.json.
type Agent struct {
	Kubeconfig    string       `json:"kubeconfig"`
	StateDir      string       `json:"stateDir"`
	NodesFile     string       `json:"nodesFile"`
	StorageFile   string       `json:"storageFile"`
	Bridge        string       `json:"bridge"`
	Subnet        netip.Prefix `json:"subnet"`
	APIServerPort int          `json:"apiServerPort"`
	KubeletPort   int          `json:"kubeletPort"`
	TLS           TLS          `json:"tls"`
	Registry      string       `json:"registry"`
	Bwrap         string       `json:"bwrap"`
	Path          string       `json:"path"`
	Project       string       `json:"project"`
	Cluster       string       `json:"cluster"`
	Location      string       `json:"location"`
	// HostImages maps a repository to its files: path in the container to path on the machine.
	HostImages map[string]map[string]string `json:"hostImages"`
}

// TLS names the files that secure the kubelet endpoint.
type TLS struct {
	Cert     string `json:"cert"`
	Key      string `json:"key"`
	ClientCA string `json:"clientCA"`
}

// Node is one entry of nodes.json.
type Node struct {
	Name           string            `json:"name"`
	Labels         map[string]string `json:"labels"`
	Taints         []v1.Taint        `json:"taints"`
	Capacity       v1.ResourceList   `json:"capacity"`
	KubeletVersion string            `json:"kubeletVersion"`
	// Env is what the device plugin gives to containers that request TPUs.
	Env   map[string]string `json:"env"`
	State string            `json:"state"`
	// NoticeSeconds is set while the host is to be maintained: how long its pods have to end.
	NoticeSeconds int `json:"noticeSeconds"`
	// Flaws are the faults that it has while it looks healthy.
	Flaws []string `json:"flaws"`
	// Marks is Labels and Taints as one comparable text.
	Marks string `json:"-"`
}

// Down reports whether the machine has died.
func (n Node) Down() bool { return n.State == "down" }

// LoadAgent reads and checks agent.json.
func LoadAgent(path string) (Agent, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Agent{}, err
	}
	agent, err := parseAgent(data)
	if err != nil {
		return Agent{}, fmt.Errorf("%s: %w", path, err)
	}
	return agent, nil
}

func parseAgent(data []byte) (Agent, error) {
	var a Agent
	if err := decode(data, &a); err != nil {
		return a, err
	}
	for _, field := range [][2]string{
		{"kubeconfig", a.Kubeconfig}, {"stateDir", a.StateDir}, {"nodesFile", a.NodesFile},
		{"bridge", a.Bridge}, {"bwrap", a.Bwrap},
	} {
		if field[1] == "" {
			return a, fmt.Errorf("%q is missing", field[0])
		}
	}
	if !a.Subnet.Addr().Is4() {
		return a, fmt.Errorf("%q must be an IPv4 range", "subnet")
	}
	return a, nil
}

// ParseNodes decodes nodes.json into a map by name.
func ParseNodes(data []byte) (map[string]Node, error) {
	var file struct {
		Nodes []Node `json:"nodes"`
	}
	if err := decode(data, &file); err != nil {
		return nil, err
	}
	nodes := make(map[string]Node, len(file.Nodes))
	for _, node := range file.Nodes {
		if node.State != "up" && !node.Down() {
			return nil, fmt.Errorf("node %q has state %q, which is neither up nor down", node.Name, node.State)
		}
		marks, err := json.Marshal(map[string]any{"labels": node.Labels, "taints": node.Taints})
		if err != nil {
			return nil, err
		}
		node.Marks = string(marks)
		nodes[node.Name] = node
	}
	return nodes, nil
}

func decode(data []byte, into any) error {
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return err
	}
	if header.Version != FormatVersion {
		return fmt.Errorf("the file has version %d, and this slipway-node reads version %d", header.Version, FormatVersion)
	}
	return json.Unmarshal(data, into)
}

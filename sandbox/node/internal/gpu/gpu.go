// Package gpu gives a container that asks for GPUs a stand-in for nvidia-smi.
package gpu

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	v1 "k8s.io/api/core/v1"

	"slipway/node/internal/rootfs"
)

const programs = "/run/nvidia/bin"

//go:embed nvidia-smi.sh
var script string

// Count returns how many GPUs the container asks for.
func Count(c *v1.Container) int64 {
	quantity := c.Resources.Limits["nvidia.com/gpu"]
	return quantity.Value()
}

// Install writes the stand-in into dir, puts it on the PATH of env, and returns its mounts.
// labels are the node's.
func Install(dir string, labels map[string]string, count int64, env map[string]string) ([]rootfs.Mount, error) {
	// A label's value has no character that a shell would read.
	model := strings.ToUpper(strings.ReplaceAll(labels["cloud.google.com/gke-accelerator"], "-", " "))
	text := fmt.Sprintf("#!/bin/sh\nmodel='%s' count=%d\n%s", model, count, script)
	program, profile := filepath.Join(dir, "nvidia-smi"), filepath.Join(dir, "profile")
	env["PATH"] = programs + ":" + env["PATH"]
	err := errors.Join(
		os.MkdirAll(dir, 0o755),
		os.WriteFile(program, []byte(text), 0o755),
		// The machine's own /etc/profile may reset the PATH of a login shell.
		os.WriteFile(profile, []byte("PATH="+programs+":$PATH\n"), 0o644))
	return []rootfs.Mount{
		{Source: program, Target: programs + "/nvidia-smi", ReadOnly: true},
		{Source: profile, Target: rootfs.Home + "/.profile"},
	}, err
}

package pods

import (
	"errors"
	"os"
	"path"
	"path/filepath"

	"slipway/node/internal/volume"
)

// podDir is the folder that holds everything of one pod.
type podDir string

func (d podDir) volumes() string    { return filepath.Join(string(d), "volumes") }
func (d podDir) containers() string { return filepath.Join(string(d), "containers") }
func (d podDir) logs() string       { return filepath.Join(string(d), "logs") }

func (d podDir) container(name string) string { return filepath.Join(d.containers(), name) }
func (d podDir) root(container string) string { return filepath.Join(d.container(container), "root") }

func (d podDir) terminationLog(container string) string {
	return filepath.Join(d.container(container), "termination-log")
}

// gpuTools outlives the container's own folder, which each start empties. No container has a dot.
func (d podDir) gpuTools(container string) string { return d.container(container + ".gpu") }

// log is named after the container's ID, so that a pod's status is enough to find it again.
func (d podDir) log(containerID string) string {
	return filepath.Join(d.logs(), path.Base(containerID)+".log")
}

// removeAllButLogs frees what a pod that has ended no longer needs.
func (d podDir) removeAllButLogs() error {
	return errors.Join(volume.Remove(d.volumes()), os.RemoveAll(d.containers()))
}

func (d podDir) remove() error { return errors.Join(d.removeAllButLogs(), os.RemoveAll(string(d))) }

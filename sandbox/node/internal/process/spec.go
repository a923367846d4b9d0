package process

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"slipway/node/internal/rootfs"
)

// Spec describes a container to run.
type Spec struct {
	Root         string
	ReadOnlyRoot bool
	Mounts       []rootfs.Mount
	Hostname     string
	UID, GID     int64
	WorkingDir   string
	Env          map[string]string
	Argv         []string
}

// options returns bubblewrap's options, each ended by a NUL. They go through a file, and the
// variables with them, so that a pod's LD_PRELOAD cannot act on bubblewrap itself.
func (s Spec) options() (string, error) {
	options := []string{
		// The command is process 1, as in a real container: it gets only the signals that it
		// handles, and its end kills whatever it started.
		"--unshare-pid", "--as-pid-1", "--die-with-parent", "--new-session",
		"--unshare-ipc", "--unshare-uts", "--hostname", s.Hostname,
		"--unshare-user", "--uid", strconv.FormatInt(s.UID, 10), "--gid", strconv.FormatInt(s.GID, 10),
		"--cap-drop", "ALL",
	}
	if s.UID == 0 {
		options = append(options, "--cap-add", "CAP_DAC_OVERRIDE")
	}
	options = append(options, "--bind", s.Root, "/", "--proc", "/proc", "--dev", "/dev")
	for _, mount := range s.Mounts {
		kind := "--bind"
		if mount.ReadOnly {
			kind = "--ro-bind"
		}
		options = append(options, kind, mount.Source, mount.Target)
	}
	if s.ReadOnlyRoot {
		options = append(options, "--remount-ro", "/")
	}
	options = append(options, "--chdir", s.WorkingDir)
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if strings.ContainsRune(s.Env[name], 0) {
			return "", fmt.Errorf("invalid environment variable %q: contains nul byte", name)
		}
		options = append(options, "--setenv", name, s.Env[name])
	}
	text := strings.Join(options, "\x00") + "\x00"
	if strings.Count(text, "\x00") != len(options) {
		return "", fmt.Errorf("a path or a name contains a nul byte")
	}
	return text, nil
}

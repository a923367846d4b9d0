package logs

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"slipway/node/internal/config"
)

const maxArchivedLogs, maxArchivedBytes = 2000, 512 << 20

// Archive is the folder from which slipway-sandbox answers for Cloud Logging. It holds a second name
// for each log, NAME.log, which outlives the pod, and beside it the log's Origin as NAME.json.
type Archive string

// Origin says whose a log is.
type Origin struct {
	Version   int               `json:"version"`
	Namespace string            `json:"namespace"`
	Pod       string            `json:"pod"`
	Container string            `json:"container"`
	Node      string            `json:"node"`
	Labels    map[string]string `json:"labels"`
}

// Add takes in a log, with all that will be written to it.
func (a Archive) Add(path string, origin Origin) error {
	origin.Version = config.FormatVersion
	text, err := json.Marshal(origin)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(a), 0o755); err != nil {
		return err
	}
	// The origin comes first, since a reader starts from the logs.
	kept := filepath.Join(string(a), filepath.Base(path))
	if err := os.WriteFile(originOf(kept), text, 0o644); err != nil {
		return err
	}
	return os.Link(path, kept)
}

// Prune removes the oldest logs of pods that have gone, until the rest are within the limits.
func (a Archive) Prune() error { return a.prune(maxArchivedLogs, maxArchivedBytes) }

func (a Archive) prune(count int, bytes int64) (problems error) {
	entries, _ := os.ReadDir(string(a)) // There is none until the first log.
	var orphans []fs.FileInfo
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".log") {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Sys().(*syscall.Stat_t).Nlink == 1 {
			orphans = append(orphans, info)
		}
	}
	slices.SortFunc(orphans, func(x, y fs.FileInfo) int { return y.ModTime().Compare(x.ModTime()) })
	for i, info := range orphans {
		if bytes -= info.Size(); i >= count || bytes < 0 {
			path := filepath.Join(string(a), info.Name())
			problems = errors.Join(problems, os.RemoveAll(path), os.RemoveAll(originOf(path)))
		}
	}
	return problems
}

func originOf(log string) string { return strings.TrimSuffix(log, ".log") + ".json" }

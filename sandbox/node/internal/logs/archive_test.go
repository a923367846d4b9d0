package logs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestPruneTakesTheOldestLogsOfPodsThatHaveGone(t *testing.T) {
	pods, archive := t.TempDir(), Archive(t.TempDir())
	for i, name := range []string{"alive", "old", "recent"} {
		path, at := filepath.Join(pods, name+".log"), time.Unix(int64(i+1), 0)
		err := errors.Join(os.WriteFile(path, []byte("12345"), 0o644), os.Chtimes(path, at, at), archive.Add(path, Origin{}))
		if name != "alive" {
			err = errors.Join(err, os.Remove(path))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range []struct {
		count int
		bytes int64
		want  []string
	}{
		{2, 10, []string{"alive.json", "alive.log", "old.json", "old.log", "recent.json", "recent.log"}},
		{2, 9, []string{"alive.json", "alive.log", "recent.json", "recent.log"}},
		{0, 10, []string{"alive.json", "alive.log"}},
	} {
		err := archive.prune(step.count, step.bytes)
		entries, _ := os.ReadDir(string(archive))
		if err != nil || !slices.EqualFunc(entries, step.want, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
			t.Errorf("%+v: left %v, %v", step, entries, err)
		}
	}
}

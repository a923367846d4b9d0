package files

import (
	"os"
	"path/filepath"
	"testing"
)

func TestResolveStaysInsideTheRoot(t *testing.T) {
	root := t.TempDir()
	for link, target := range map[string]string{"absolute": "/data", "up": "../../..", "chain": "absolute/x", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{
		"":                    "",
		"/a/b":                "/a/b",
		"../../a":             "/a",
		"absolute/f":          "/data/f",
		"up/f":                "/f",
		"chain/../f":          "/data/f",
		"missing/../absolute": "/data",
	} {
		if got, err := Resolve(root, name); err != nil || got != root+want {
			t.Errorf("%q: got %q, %v; want %q", name, got, err, root+want)
		}
	}
	if _, err := Resolve(root, "loop/f"); err == nil {
		t.Error("a loop resolved")
	}
}

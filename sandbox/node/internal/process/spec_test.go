package process

import (
	"strings"
	"testing"

	"slipway/node/internal/rootfs"
)

func TestOptions(t *testing.T) {
	for _, c := range []struct {
		name string
		spec Spec
		want string
	}{
		{"a variable keeps its bytes", Spec{Env: map[string]string{"A": "--x \n$é"}}, "--setenv|A|--x \n$é|"},
		{"an ordinary user has no capability", Spec{UID: 7, GID: 8}, "--uid|7|--gid|8|--cap-drop|ALL|--bind|"},
		{"the root turns read-only after the mounts",
			Spec{ReadOnlyRoot: true, Mounts: []rootfs.Mount{{Source: "/a", Target: "/b", ReadOnly: true}, {Source: "/c", Target: "/d"}}},
			"--ro-bind|/a|/b|--bind|/c|/d|--remount-ro|/|"},
	} {
		text, err := c.spec.options()
		if got := strings.ReplaceAll(text, "\x00", "|"); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
}

func TestANulByteIsRefused(t *testing.T) {
	for _, spec := range []Spec{{Env: map[string]string{"A": "a\x00b"}}, {WorkingDir: "/a\x00b"}} {
		if _, err := spec.options(); err == nil {
			t.Errorf("accepted %+v", spec)
		}
	}
}

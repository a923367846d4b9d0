package rootfs

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// tree makes "file=content" and "link->target" entries, in which @ stands for the new folder.
func tree(t *testing.T, entries ...string) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	for _, entry := range entries {
		entry = strings.ReplaceAll(entry, "@", root)
		name, target, isLink := strings.Cut(entry, "->")
		name, content, _ := strings.Cut(name, "=")
		name = filepath.Join(root, name)
		if err = os.MkdirAll(filepath.Dir(name), 0o755); err == nil && isLink {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(content), 0o644)
		}
		if err != nil {
			break
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestMachineTrees(t *testing.T) {
	root := tree(t, "home/bin/tool", "home/.local/bin/tool", "home/.pyenv/shims/python", "base/bin/python", "venv/bin/pip", "venv/pyvenv.cfg=home = @/base/bin\n",
		"links/tool->@/app/bin/tool", "app/bin/tool")
	for path, want := range map[string]string{
		"@/venv/bin":          "base venv",
		"@/home/.pyenv/shims": "home/.pyenv",
		"@/home/bin":          "home/bin",
		"@/home/.local/bin":   "home/.local/bin",
		"@/links":             "app links",
		"@/home:@/missing:.":  "",
	} {
		finder := newTreeFinder(root + "/home")
		finder.addSearchPath(strings.ReplaceAll(path, "@", root))
		var got []string
		for _, found := range outermost(finder.trees) {
			got = append(got, strings.TrimPrefix(found, root+"/"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestBuild(t *testing.T) {
	machine := tree(t, "whole/a", "merged/a", "merged/sub/b", "merged/own=machine")
	image := tree(t, machine+"/merged/own=image", machine+"/merged/sub/c", "var/run->/run")
	volume, root := t.TempDir(), t.TempDir()
	mounts, err := Build(root, Spec{
		ImageDir:     image,
		MachineTrees: []string{machine + "/merged", machine + "/whole"},
		Mounts:       []Mount{{Source: volume, Target: "/var/run/secrets"}},
		Files:        map[string]string{"/etc/hosts": "names"},
	})
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]Mount{}
	for _, mount := range mounts {
		got[mount.Source] = mount
	}
	if want := (map[string]Mount{
		volume:              {volume, "/run/secrets", false},
		machine + "/whole":  {machine + "/whole", machine + "/whole", true},
		machine + "/merged": {machine + "/merged", machineDir + machine + "/merged", true},
	}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, name := range []string{"/merged/a", "/merged/sub/b"} {
		if link, _ := os.Readlink(root + machine + name); link != machineDir+machine+name {
			t.Errorf("%s leads to %q", name, link)
		}
	}
	for name, want := range map[string]string{machine + "/merged/own": "image", "/etc/hosts": "names"} {
		if data, _ := os.ReadFile(root + name); string(data) != want {
			t.Errorf("%s holds %q", name, data)
		}
	}
}

func TestOnlyAReadOnlyRootSharesTheImagesFiles(t *testing.T) {
	image := tree(t, "program=bytes", "etc/hosts=image")
	for _, readOnly := range []bool{false, true} {
		root := t.TempDir()
		if _, err := Build(root, Spec{ImageDir: image, ReadOnly: readOnly, Files: map[string]string{"/etc/hosts": "names"}}); err != nil {
			t.Fatal(err)
		}
		stored, _ := os.Stat(image + "/program")
		placed, _ := os.Stat(root + "/program")
		if os.SameFile(stored, placed) != readOnly {
			t.Errorf("with readOnly %v, sharing is %v", readOnly, !readOnly)
		}
		if data, _ := os.ReadFile(image + "/etc/hosts"); string(data) != "image" {
			t.Errorf("the image's own file holds %q", data)
		}
	}
}

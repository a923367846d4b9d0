package rootfs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemTrees hold the programs, libraries and settings of any Linux distribution.
var systemTrees = []string{"/bin", "/etc", "/lib", "/lib32", "/lib64", "/nix", "/opt", "/sbin", "/sys", "/usr"}

// MachineTrees returns the folders of this machine that containers see: the system's, and the
// installation behind each folder on the search path. The user's other files stay out of sight, so
// that a script which needs them fails here as it would in the cloud. No tree lies in another.
func MachineTrees(searchPath, home string) []string {
	finder := newTreeFinder(home)
	finder.addSearchPath(searchPath)
	return outermost(slices.Concat(systemTrees, finder.trees))
}

// outermost drops the trees that do not exist or that lie in another.
func outermost(trees []string) []string {
	var kept []string
	for _, tree := range slices.Sorted(slices.Values(trees)) {
		if isDir(tree) && !inAny(kept, tree) {
			kept = append(kept, tree)
		}
	}
	return kept
}

type treeFinder struct {
	home    string
	trees   []string
	visited map[string]bool
}

func newTreeFinder(home string) *treeFinder {
	return &treeFinder{home: home, visited: map[string]bool{}}
}

func (f *treeFinder) addSearchPath(searchPath string) {
	for _, dir := range filepath.SplitList(searchPath) {
		if filepath.IsAbs(dir) {
			f.addPrograms(filepath.Clean(dir))
			f.addLinkTargets(dir)
		}
	}
}

// addPrograms adds a folder of programs, with its prefix, where their libraries are.
func (f *treeFinder) addPrograms(dir string) {
	if f.visited[dir] || !isDir(dir) {
		return
	}
	f.visited[dir] = true
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		f.addPrograms(real)
	}
	prefix := filepath.Dir(dir)
	switch {
	case slices.Contains([]string{"bin", "sbin", "shims", "condabin", "libexec"}, filepath.Base(dir)) && !f.tooWide(prefix):
		f.trees = append(f.trees, prefix)
	case !f.tooWide(dir):
		f.trees = append(f.trees, dir)
	}
	// A virtual environment borrows the standard library of the Python that made it.
	settings, _ := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg"))
	for line := range strings.Lines(string(settings)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			f.addPrograms(filepath.Clean(strings.TrimSpace(value)))
		}
	}
}

// addLinkTargets adds every folder that the links in dir lead through.
func (f *treeFinder) addLinkTargets(dir string) {
	const maxHops = 8
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		program := filepath.Join(dir, entry.Name())
		for hop := 0; entry.Type() == os.ModeSymlink && hop < maxHops; hop++ {
			target, err := os.Readlink(program)
			if err != nil {
				break
			}
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(program), target)
			}
			program = target
			f.addPrograms(filepath.Dir(program))
		}
	}
}

// tooWide reports whether dir holds the user's own files, the sandbox's state among them, or a
// folder that each container has for itself.
func (f *treeFinder) tooWide(dir string) bool {
	holds := func(other string) bool { return within(dir, other) }
	return !filepath.IsAbs(dir) || holds(f.home+"/.local") || slices.ContainsFunc(privateDirs, holds) || inAny([]string{"/dev", "/proc"}, dir)
}

func within(tree, path string) bool {
	return tree == "/" || path == tree || strings.HasPrefix(path, tree+"/")
}

func inAny(trees []string, path string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return within(tree, path) })
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

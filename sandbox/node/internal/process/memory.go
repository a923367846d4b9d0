package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A look walks the page tables of every process, so an older container gets fewer.
const (
	shortestMemoryInterval = 250 * time.Millisecond
	longestMemoryInterval  = 3 * time.Second
)

// LimitMemory kills the whole container once its processes hold more than limit bytes, as the
// kernel does. Without root there is no cgroup, so their use is looked at now and then instead.
func (p *Process) LimitMemory(limit int64) {
	var machine unix.Sysinfo_t
	if limit <= 0 || unix.Sysinfo(&machine) == nil && uint64(limit) > machine.Totalram*uint64(machine.Unit) {
		return
	}
	go func() {
		for began := time.Now(); memoryOf(p.main.Pid) <= limit; {
			select {
			case <-p.done:
				return
			case <-time.After(min(shortestMemoryInterval+time.Since(began)/4, longestMemoryInterval)):
			}
		}
		p.outOfMemory.Store(true)
		p.Signal(syscall.SIGKILL)
	}()
}

// Memory is what the container's processes hold now.
func (p *Process) Memory() int64 { return memoryOf(p.main.Pid) }

// OutOfMemory reports whether LimitMemory killed the container.
func (p *Process) OutOfMemory() bool { return p.outOfMemory.Load() }

// memoryOf adds up what a process and its descendants hold that no file backs. A page that several
// of them share is counted once.
func memoryOf(pid int) int64 {
	var total int64
	// A process may end at any moment, and then holds nothing.
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	for line := range strings.Lines(string(rollup)) {
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "Pss_Anon:" || words[0] == "Pss_Shmem:") {
			kibibytes, _ := strconv.ParseInt(words[1], 10, 64)
			total += kibibytes << 10
		}
	}
	for _, child := range childrenOf(pid) {
		total += memoryOf(child)
	}
	return total
}

func childrenOf(pid int) []int {
	var pids []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(word); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}

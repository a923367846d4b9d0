package process

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// A Go program has several threads, so it cannot join a user namespace. A command therefore joins
// the container's other namespaces, as root with the one capability that a container's root has.
var namespaces = []string{"mnt", "net", "pid", "ipc", "uts"}

// visit is work to do in the namespaces of a process.
type visit struct {
	namespaces []*os.File
	work       func() error
	done       chan error
}

// visits go to a thread of their own, which is changed for good. It must never end, because any
// container that it started earlier would die with it.
var visits = sync.OnceValue(func() chan<- visit {
	queue := make(chan visit)
	go func() {
		runtime.LockOSThread()
		// Staying in a container's mounts and network would keep them from being freed.
		home, err := openNamespaces("thread-self", namespaces[:2])
		err = errors.Join(err, unix.Unshare(unix.CLONE_FS), limitChildren())
		for v := range queue {
			failure := err
			if failure == nil {
				failure = join(v.namespaces)
			}
			if failure == nil {
				failure = v.work()
			}
			v.done <- errors.Join(failure, join(home))
		}
	}()
	return queue
})

// inside calls work on a thread that sees what the container sees. Processes that it starts stay there.
func (p *Process) inside(work func() error) error {
	files, err := openNamespaces(fmt.Sprint(p.main.Pid), namespaces)
	defer func() {
		for _, file := range files {
			file.Close()
		}
	}()
	// Asked afterwards, since by then the id could be another process's.
	if err != nil || p.Ended() {
		return errors.Join(errors.New("the container is not running"), err)
	}
	v := visit{files, work, make(chan error)}
	visits() <- v
	return <-v.done
}

func openNamespaces(process string, kinds []string) (files []*os.File, err error) {
	for _, kind := range kinds {
		file, err := os.Open("/proc/" + process + "/ns/" + kind)
		if err != nil {
			return files, err
		}
		files = append(files, file)
	}
	return files, nil
}

func join(files []*os.File) error {
	for _, file := range files {
		if err := unix.Setns(int(file.Fd()), 0); err != nil {
			return fmt.Errorf("joining %s: %w", file.Name(), err)
		}
	}
	return nil
}

// limitChildren takes capabilities from the programs that this thread starts, and leaves it its own.
func limitChildren() error {
	for capability := uintptr(0); ; capability++ {
		if capability == unix.CAP_DAC_OVERRIDE {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err == unix.EINVAL {
			return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		} else if err != nil {
			return err
		}
	}
}

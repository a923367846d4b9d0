// Package process runs one container under bubblewrap.
package process

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Exit says how a container ended.
type Exit struct {
	// Code is the command's exit code, or 128 plus the signal that killed it.
	Code int
	// NeverRan means that bubblewrap could not start the command, and said why on stderr.
	NeverRan bool
	At       time.Time
}

// Process is a container's main process.
type Process struct {
	spec Spec
	main *os.Process
	done chan struct{}
	exit Exit

	outOfMemory atomic.Bool
}

// statusLine is one document of bubblewrap's --json-status-fd.
type statusLine struct {
	ChildPID int  `json:"child-pid"`
	ExitCode *int `json:"exit-code"`
}

// Start runs the container in the calling thread's network namespace. It returns once the command
// is running or has failed to start.
func Start(bwrap string, spec Spec, stdout, stderr io.Writer) (*Process, error) {
	options, err := optionsFile(spec)
	if err != nil {
		return nil, err
	}
	defer options.Close()
	status, statusWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	command := exec.Command(bwrap, append([]string{"--args", "3", "--json-status-fd", "4", "--"}, spec.Argv...)...)
	command.Env = []string{}
	command.Stdout, command.Stderr = stdout, stderr
	command.ExtraFiles = []*os.File{options, statusWriter}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	err = command.Start()
	statusWriter.Close()
	if err != nil {
		status.Close()
		return nil, err
	}

	p := &Process{spec: spec, main: command.Process, done: make(chan struct{})}
	lines := json.NewDecoder(status)
	var first statusLine
	if lines.Decode(&first) == nil && first.ChildPID > 0 {
		p.main, _ = os.FindProcess(first.ChildPID) // Cannot fail on Linux.
	}
	go func() {
		defer close(p.done)
		defer status.Close()
		p.exit = wait(command, lines)
	}()
	p.awaitExec(bwrap)
	return p, nil
}

func wait(command *exec.Cmd, lines *json.Decoder) Exit {
	// The outcome is read below. Wait also sees the last byte of output copied.
	_ = command.Wait()
	for line := (statusLine{}); lines.Decode(&line) == nil; {
		if line.ExitCode != nil {
			return Exit{Code: *line.ExitCode, At: time.Now()}
		}
	}
	if state := command.ProcessState; state != nil && !state.Exited() {
		return Exit{Code: 128 + int(syscall.SIGKILL), At: time.Now()}
	}
	return Exit{Code: 128, NeverRan: true, At: time.Now()}
}

// awaitExec waits until the child is no longer bubblewrap, which has no way of saying so.
func (p *Process) awaitExec(bwrap string) {
	self, _ := os.Stat(bwrap)
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); {
		program, err := os.Stat("/proc/" + strconv.Itoa(p.main.Pid) + "/exe")
		if err == nil && !os.SameFile(program, self) {
			return
		}
		select {
		case <-p.done:
			return
		case <-time.After(3 * time.Millisecond):
		}
	}
}

func optionsFile(spec Spec) (*os.File, error) {
	text, err := spec.options()
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("options", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "options")
	if _, err := file.WriteAt([]byte(text), 0); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Signal signals the main process, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.main.Signal(signal) }

// Wait returns once the container has ended and all its output has been written.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// Ended reports whether Wait would return at once.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

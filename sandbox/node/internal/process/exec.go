package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Size is a terminal's, in characters.
type Size struct{ Width, Height uint16 }

// Command is a program to run in a container. A stream that is nil is left out.
type Command struct {
	Argv           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Sizes, unless nil, gives the command a terminal.
	Sizes <-chan Size
}

// Exec runs a command beside the container's main process, and returns its exit code.
func (p *Process) Exec(command Command) (int, error) {
	if len(command.Argv) == 0 {
		return 0, errors.New("no command is given")
	}
	cmd := &exec.Cmd{Args: command.Argv, Dir: p.spec.WorkingDir, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if command.Sizes != nil {
		cmd.Env = []string{"TERM=xterm"}
	}
	for name, value := range p.spec.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	run := p.runWithPipes
	if command.Sizes != nil {
		run = p.runInTerminal
	}
	err := run(cmd, command)
	if cmd.ProcessState == nil {
		return 0, err
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

func (p *Process) runWithPipes(cmd *exec.Cmd, command Command) error {
	cmd.Stdout, cmd.Stderr = command.Stdout, command.Stderr
	// A pipe of our own, since Wait would otherwise wait for the client to end its input.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go feed(stdin, command.Stdin)
	if err := p.inside(func() error { return p.start(cmd) }); err != nil {
		cmd.Stdin.(io.Closer).Close()
		return err
	}
	return cmd.Wait()
}

func (p *Process) runInTerminal(cmd *exec.Cmd, command Command) error {
	var master *os.File
	if err := p.inside(func() error {
		var slave *os.File
		var err error
		if master, slave, err = openTerminal(); err != nil {
			return err
		}
		defer slave.Close()
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = slave, slave, slave, true
		return p.start(cmd)
	}); err != nil {
		master.Close()
		return err
	}
	defer master.Close()
	go func() {
		for size := range command.Sizes {
			_ = control(master, func(fd int) error {
				return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Height, Col: size.Width})
			})
		}
	}()
	if command.Stdin != nil {
		// When the client goes, this closes the terminal, which hangs up on the command.
		go feed(master, command.Stdin)
	}
	// Waited for meanwhile, since a container cannot end while it holds a process that is not reaped.
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	if command.Stdout != nil {
		_, _ = io.Copy(command.Stdout, master) // Fails once the last process has closed the terminal.
	}
	return <-ended
}

// feed drops what the command does not read, which would otherwise block the client's other streams.
func feed(to io.WriteCloser, from io.Reader) {
	if from == nil {
		to.Close()
		return
	}
	_, _ = io.Copy(to, from)
	to.Close()
	_, _ = io.Copy(io.Discard, from)
}

// start must be called inside the container, whose PATH it searches.
func (p *Process) start(cmd *exec.Cmd) error {
	cmd.Path = cmd.Args[0]
	if strings.Contains(cmd.Path, "/") {
		return cmd.Start()
	}
	for _, dir := range filepath.SplitList(p.spec.Env["PATH"]) {
		if path, err := exec.LookPath(filepath.Join("/", dir, cmd.Path)); err == nil {
			cmd.Path = path
			return cmd.Start()
		}
	}
	return fmt.Errorf("exec: %q: executable file not found in $PATH", cmd.Path)
}

func openTerminal() (master, slave *os.File, err error) {
	if master, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return nil, nil, err
	}
	err = control(master, func(fd int) error {
		number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
		if err = errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)); err == nil {
			slave, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
		}
		return err
	})
	return master, slave, err
}

// control leaves the file non-blocking, unlike Fd, so that closing it ends a read.
func control(file *os.File, action func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = raw.Control(func(fd uintptr) { failure = action(int(fd)) })
	return errors.Join(err, failure)
}

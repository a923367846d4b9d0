package kubeletapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	protocols "k8s.io/apimachinery/pkg/util/remotecommand"
	terminal "k8s.io/client-go/tools/remotecommand"
	"k8s.io/kubelet/pkg/cri/streaming/portforward"
	"k8s.io/kubelet/pkg/cri/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"slipway/node/internal/network"
	"slipway/node/internal/process"
)

// These are a kubelet's and containerd's.
const idleTimeout, lingerAfterClose = 4 * time.Hour, time.Second

func serveExec(w http.ResponseWriter, r *http.Request, pods Pods) {
	options, err := remotecommand.NewOptions(r)
	if err != nil {
		refuse(w, err)
		return
	}
	container, err := pods.Container(r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("container"))
	if err != nil {
		refuse(w, err)
		return
	}
	remotecommand.ServeExec(w, r, executor{container}, r.PathValue("pod"), "", r.PathValue("container"),
		r.URL.Query()[v1.ExecCommandParam], options, idleTimeout, protocols.DefaultStreamCreationTimeout, protocols.SupportedStreamingProtocols)
}

type executor struct{ container *process.Process }

func (e executor) ExecInContainer(_ context.Context, _ string, _ types.UID, _ string, argv []string,
	stdin io.Reader, stdout, stderr io.WriteCloser, tty bool, resize <-chan terminal.TerminalSize, _ time.Duration) error {
	command := process.Command{Argv: argv, Stdin: stdin, Stdout: stdout, Stderr: stderr}
	if tty {
		command.Sizes = sizesFrom(resize)
	}
	code, err := e.container.Exec(command)
	if err == nil && code != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("exit code %d", code), Code: code}
	}
	return err
}

// sizesFrom keeps only the latest size that has not been taken, so it never blocks.
func sizesFrom(resize <-chan terminal.TerminalSize) <-chan process.Size {
	sizes := make(chan process.Size, 1)
	go func() {
		defer close(sizes)
		for size := range resize {
			select {
			case <-sizes:
			default:
			}
			sizes <- process.Size(size)
		}
	}()
	return sizes
}

func servePortForward(w http.ResponseWriter, r *http.Request, pods Pods) {
	options, err := portforward.NewV4Options(r)
	if err != nil {
		refuse(w, err)
		return
	}
	target, err := pods.Network(r.PathValue("namespace"), r.PathValue("pod"))
	if err != nil {
		refuse(w, err)
		return
	}
	portforward.ServePortForward(w, r, forwarder{target}, r.PathValue("pod"), "", options,
		idleTimeout, protocols.DefaultStreamCreationTimeout, portforward.SupportedProtocols)
}

type forwarder struct{ pod *network.Pod }

// PortForward ends with the pod's side, or soon after the client's.
func (f forwarder) PortForward(_ context.Context, _ string, _ types.UID, port int32, stream io.ReadWriteCloser) error {
	connection, err := f.pod.Dial(uint16(port))
	if err != nil {
		return fmt.Errorf("failed to connect to localhost:%d inside the pod: %w", port, err)
	}
	defer connection.Close()
	go func() {
		_, _ = io.Copy(connection, stream)
		_ = connection.CloseWrite()
		_ = connection.SetReadDeadline(time.Now().Add(lingerAfterClose))
		_, _ = io.Copy(io.Discard, stream) // Unread input would block the connection's other streams.
	}()
	_, _ = io.Copy(stream, connection) // Either side may end it abruptly.
	return nil
}

// Package network gives each pod a network namespace, joined to the cluster's bridge.
package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const threadNamespace = "/proc/thread-self/ns/net"

// MetadataAddress is where pods find the simulated metadata server.
var MetadataAddress = netip.AddrFrom4([4]byte{169, 254, 169, 254})

// Bridge is one cluster's network. Pods have no default route, so that reaching for the internet
// fails at once.
type Bridge struct {
	// Gateway is the bridge's own address.
	Gateway netip.Addr

	link      netlink.Link
	addresses *pool
	home      *os.File
}

// NewBridge creates the bridge, in place of any that a killed agent left.
func NewBridge(name string, subnet netip.Prefix) (*Bridge, error) {
	if old, err := netlink.LinkByName(name); err == nil {
		if err := netlink.LinkDel(old); err != nil {
			return nil, err
		}
	}
	home, err := os.Open(threadNamespace)
	if err != nil {
		return nil, err
	}
	b := &Bridge{Gateway: gatewayOf(subnet), addresses: newPool(subnet), home: home}
	attributes := netlink.NewLinkAttrs()
	attributes.Name, attributes.HardwareAddr = name, hardwareAddress(b.Gateway)
	b.link = &netlink.Bridge{LinkAttrs: attributes}
	if err := netlink.LinkAdd(b.link); err != nil {
		return nil, fmt.Errorf("creating bridge %s: %w", name, err)
	}
	if err := errors.Join(
		netlink.AddrAdd(b.link, &netlink.Addr{IPNet: ipNet(b.Gateway, subnet.Bits())}),
		netlink.AddrAdd(b.link, &netlink.Addr{IPNet: ipNet(MetadataAddress, 32), Scope: unix.RT_SCOPE_LINK}),
		netlink.LinkSetUp(b.link),
	); err != nil {
		return nil, errors.Join(fmt.Errorf("configuring bridge %s: %w", name, err), b.Close())
	}
	return b, nil
}

// Close removes the bridge.
func (b *Bridge) Close() error { return netlink.LinkDel(b.link) }

// ListenMetadata listens for this cluster's pods only. Binding to the bridge lets every cluster in
// the network namespace use the same address.
func (b *Bridge) ListenMetadata(ctx context.Context) (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		var bindErr error
		err := socket.Control(func(fd uintptr) { bindErr = unix.BindToDevice(int(fd), b.link.Attrs().Name) })
		return errors.Join(err, bindErr)
	}}
	return config.Listen(ctx, "tcp4", netip.AddrPortFrom(MetadataAddress, 80).String())
}

// Pod is one pod's network.
type Pod struct {
	Address netip.Addr

	bridge    *Bridge
	namespace *os.File
	link      netlink.Link
}

// Attach creates a pod's network.
func (b *Bridge) Attach() (*Pod, error) {
	address, err := b.addresses.take()
	if err != nil {
		return nil, err
	}
	p := &Pod{Address: address, bridge: b}
	if err := p.connect(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Pod) connect() error {
	err := p.bridge.visit(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		p.namespace, err = os.Open(threadNamespace)
		return err
	})
	if err != nil {
		return fmt.Errorf("creating a network namespace: %w", err)
	}
	attributes := netlink.NewLinkAttrs()
	attributes.Name = fmt.Sprintf("veth%x", p.Address.AsSlice())
	veth := netlink.NewVeth(attributes)
	veth.PeerName, veth.PeerHardwareAddr = "eth0", hardwareAddress(p.Address)
	veth.PeerNamespace = netlink.NsFd(p.namespace.Fd())
	if err := netlink.LinkAdd(veth); err != nil {
		return fmt.Errorf("creating a veth pair: %w", err)
	}
	p.link = veth
	if err := errors.Join(netlink.LinkSetMaster(veth, p.bridge.link), netlink.LinkSetUp(veth)); err != nil {
		return fmt.Errorf("joining the bridge: %w", err)
	}
	return p.Inside(p.configure)
}

func (p *Pod) configure() error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	eth0, err := netlink.LinkByName("eth0")
	if err != nil {
		return err
	}
	// containerd sets this too. Where /proc/sys is read-only, only ports below 1024 are lost.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	return errors.Join(
		netlink.LinkSetUp(loopback),
		netlink.AddrAdd(eth0, &netlink.Addr{IPNet: ipNet(p.Address, p.bridge.addresses.subnet.Bits())}),
		netlink.LinkSetUp(eth0),
		netlink.RouteAdd(&netlink.Route{LinkIndex: eth0.Attrs().Index, Dst: ipNet(MetadataAddress, 32), Scope: netlink.SCOPE_LINK}),
	)
}

// Inside calls work on a thread that is in the pod's network namespace. Processes that it starts
// stay there.
func (p *Pod) Inside(work func() error) error {
	return p.bridge.visit(func() error { return enter(p.namespace) }, work)
}

// Dial connects to a port on the pod's own loopback interface, as a runtime does for a port-forward.
func (p *Pod) Dial(port uint16) (connection *net.TCPConn, err error) {
	err = p.Inside(func() (err error) {
		// With an address that needs no lookup, the socket is made on this thread.
		if connection, err = net.DialTCP("tcp4", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)}); err != nil {
			if other, failure := net.DialTCP("tcp6", nil, &net.TCPAddr{IP: net.IPv6loopback, Port: int(port)}); failure == nil {
				connection, err = other, nil
			}
		}
		return err
	})
	return connection, err
}

// Unplug takes the pod off the bridge. All that it sends or is sent is then lost without a word, as
// with a host that has lost its power.
func (p *Pod) Unplug() error { return netlink.LinkSetNoMaster(p.link) }

// Close removes the pod's network.
func (p *Pod) Close() error {
	var err error
	if p.link != nil {
		err = netlink.LinkDel(p.link)
	}
	if p.namespace != nil {
		err = errors.Join(err, p.namespace.Close())
	}
	p.bridge.addresses.release(p.Address)
	return err
}

// visit brings the thread home afterwards instead of letting it end, because a container dies
// with the thread that started it.
func (b *Bridge) visit(leave, work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := leave(); err != nil {
		return err
	}
	workErr := work()
	if err := enter(b.home); err != nil {
		panic(fmt.Sprintf("cannot return to the sandbox's network namespace: %v", err))
	}
	return workErr
}

func enter(namespace *os.File) error { return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET) }

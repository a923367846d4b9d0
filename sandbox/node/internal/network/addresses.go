package network

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
)

// pool hands out a subnet's addresses in rotation, so that a client which remembers a dead pod's
// address does not reach a new pod.
type pool struct {
	subnet netip.Prefix

	mu    sync.Mutex
	last  netip.Addr
	taken map[netip.Addr]bool
}

func gatewayOf(subnet netip.Prefix) netip.Addr { return subnet.Masked().Addr().Next() }

func newPool(subnet netip.Prefix) *pool {
	return &pool{subnet: subnet, last: gatewayOf(subnet), taken: map[netip.Addr]bool{gatewayOf(subnet): true}}
}

func (p *pool) take() (netip.Addr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range 1 << (32 - p.subnet.Bits()) {
		p.last = p.last.Next()
		if isBroadcast := !p.subnet.Contains(p.last.Next()); isBroadcast {
			p.last = gatewayOf(p.subnet)
		}
		if !p.taken[p.last] {
			p.taken[p.last] = true
			return p.last, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("no IP addresses available in range %s", p.subnet)
}

func (p *pool) release(address netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.taken, address)
}

// hardwareAddress follows from the IP address, so that no neighbour table can be stale.
func hardwareAddress(address netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0x00}, address.AsSlice()...)
}

func ipNet(address netip.Addr, bits int) *net.IPNet {
	return &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(bits, 32)}
}

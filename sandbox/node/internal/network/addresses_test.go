package network

import (
	"net/netip"
	"testing"
)

func TestPoolReusesAnAddressAsLateAsItCan(t *testing.T) {
	addresses := newPool(netip.MustParsePrefix("10.1.0.0/29"))
	first, _ := addresses.take()
	addresses.release(first)
	for _, want := range []string{"10.1.0.3", "10.1.0.4", "10.1.0.5", "10.1.0.6", "10.1.0.2"} {
		if got, err := addresses.take(); err != nil || got.String() != want {
			t.Fatalf("got %v, %v; want %s", got, err, want)
		}
	}
	if got, err := addresses.take(); err == nil {
		t.Errorf("a full pool gave %v", got)
	}
}

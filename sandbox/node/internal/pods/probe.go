package pods

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// eagerInterval replaces a probe's delay and period while it fails, so that a cluster's
// controllers are ready as soon as they answer.
const eagerInterval = 100 * time.Millisecond

// Like a kubelet's, this client checks no certificates and reuses no connections.
var probeClient = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// health is what the probes of a running container say.
type health struct{ started, ready atomic.Bool }

func canProbe(probe *v1.Probe) bool {
	return probe != nil && (probe.HTTPGet != nil || probe.TCPSocket != nil)
}

// watchHealth runs the startup probe and then the readiness probe until ctx ends.
func watchHealth(ctx context.Context, c *v1.Container, podIP string, changed func(), warn func(string)) *health {
	h := &health{}
	h.started.Store(!canProbe(c.StartupProbe))
	h.ready.Store(h.started.Load() && !canProbe(c.ReadinessProbe))
	set := func(flag *atomic.Bool, value bool) {
		if flag.Swap(value) != value {
			changed()
		}
	}
	untilPassed := func(probe *v1.Probe) bool {
		for canProbe(probe) && runProbe(ctx, probe, c, podIP) != nil {
			if !sleep(ctx, eagerInterval) {
				return false
			}
		}
		return true
	}
	go func() {
		if !untilPassed(c.StartupProbe) {
			return
		}
		set(&h.started, true)
		for probe := c.ReadinessProbe; untilPassed(probe); set(&h.ready, false) {
			set(&h.ready, true)
			if !canProbe(probe) {
				return
			}
			for failures := int32(0); failures < max(1, probe.FailureThreshold); {
				if !sleep(ctx, time.Duration(probe.PeriodSeconds)*time.Second) {
					return
				}
				if err := runProbe(ctx, probe, c, podIP); err == nil {
					failures = 0
				} else if ctx.Err() == nil {
					failures++
					warn("Readiness probe failed: " + err.Error())
				}
			}
		}
	}()
	return h
}

func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// runProbe always asks the pod's own address: a probe's host field is for pods on the node's
// network, and here those have an address of their own too.
func runProbe(ctx context.Context, probe *v1.Probe, c *v1.Container, podIP string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(max(1, probe.TimeoutSeconds))*time.Second)
	defer cancel()
	if probe.TCPSocket != nil {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", probeAddress(podIP, probe.TCPSocket.Port, c))
		if err != nil {
			return err
		}
		return connection.Close()
	}
	get := probe.HTTPGet
	scheme := strings.ToLower(string(cmp.Or(get.Scheme, v1.URISchemeHTTP)))
	url := scheme + "://" + probeAddress(podIP, get.Port, c) + "/" + strings.TrimPrefix(get.Path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for _, header := range get.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := probeClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("HTTP probe failed with statuscode: %d", response.StatusCode)
	}
	return nil
}

func probeAddress(podIP string, port intstr.IntOrString, c *v1.Container) string {
	number := port.IntValue()
	for _, declared := range c.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			number = int(declared.ContainerPort)
		}
	}
	return net.JoinHostPort(podIP, strconv.Itoa(number))
}

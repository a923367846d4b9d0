// slipway-node stands in for the kubelet of every simulated node in one sandbox cluster.
// slipway-sandbox starts it inside the sandbox's namespaces.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"slipway/node/internal/cluster"
	"slipway/node/internal/config"
	"slipway/node/internal/dns"
	"slipway/node/internal/image"
	"slipway/node/internal/kubeletapi"
	"slipway/node/internal/metadata"
	"slipway/node/internal/network"
	"slipway/node/internal/nodes"
	"slipway/node/internal/pods"
)

func main() {
	configFile := flag.String("config", "", "the cluster's agent.json")
	flag.Parse()
	if *configFile == "" || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	if err := run(ctx, *configFile); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatalf("slipway-node: %v", err)
	}
}

func run(ctx context.Context, configFile string) (err error) {
	settings, err := config.LoadAgent(configFile)
	if err != nil {
		return err
	}
	if err := requireUserNamespace(); err != nil {
		return err
	}
	limitInheritance()
	readyFile := filepath.Join(settings.StateDir, "ready.json")
	if err := os.RemoveAll(readyFile); err != nil {
		return err
	}
	images, err := image.NewStore(filepath.Join(settings.StateDir, "images"), settings.Registry, settings.HostImages)
	if err != nil {
		return err
	}
	bridge, err := network.NewBridge(settings.Bridge, settings.Subnet)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bridge.Close()) }()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	api, err := cluster.Connect(ctx, settings.Kubeconfig)
	if err != nil {
		return err
	}
	manager, err := pods.Start(ctx, pods.Host{
		Cluster: api, Bridge: bridge, Images: images, Storage: settings.LoadStorage,
		APIServer: netip.AddrPortFrom(bridge.Gateway, uint16(settings.APIServerPort)),
		StateDir:  settings.StateDir, Bwrap: settings.Bwrap, SearchPath: settings.Path,
	})
	defer func() {
		cancel()
		manager.Wait()
	}()
	if err != nil {
		return err
	}
	if err := serve(ctx, settings, bridge, api, manager); err != nil {
		return err
	}
	keeper := nodes.Keeper{
		Cluster: api, Pods: manager, NodesFile: settings.NodesFile, ReadyFile: readyFile,
		Endpoint: nodes.Endpoint{Address: bridge.Gateway, Port: settings.KubeletPort},
	}
	return keeper.Run(ctx)
}

// serve starts the name, metadata and kubelet servers, which live as long as the process.
func serve(ctx context.Context, settings config.Agent, bridge *network.Bridge, api *cluster.Cluster, manager *pods.Manager) error {
	onGateway := func(port int) string { return netip.AddrPortFrom(bridge.Gateway, uint16(port)).String() }
	nameSocket, err := net.ListenPacket("udp4", onGateway(53))
	if err != nil {
		return err
	}
	metadataListener, err := bridge.ListenMetadata(ctx)
	if err != nil {
		return err
	}
	kubeletListener, err := kubeletapi.Listen(onGateway(settings.KubeletPort), settings.TLS)
	if err != nil {
		return err
	}
	zone := dns.Zone{Gateway: bridge.Gateway, Metadata: network.MetadataAddress, Service: api.Service, Endpoints: manager.Endpoints}
	go dns.Serve(nameSocket, zone.Lookup, manager.LacksDNS)
	go serveHTTP(metadataListener, metadata.Handler(settings.Project, settings.Cluster, settings.Location, manager.CallerAt))
	go serveHTTP(kubeletListener, kubeletapi.Handler(manager))
	return nil
}

func serveHTTP(listener net.Listener, handler http.Handler) {
	log.Printf("serving on %s: %v", listener.Addr(), http.Serve(listener, handler))
}

// limitInheritance keeps the umask and open files of whoever started the sandbox from containers.
func limitInheritance() {
	syscall.Umask(0o022)
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// requireUserNamespace keeps an agent that root started by hand from changing the machine's network.
func requireUserNamespace() error {
	mapping, err := os.ReadFile("/proc/self/uid_map")
	if err == nil && slices.Equal(strings.Fields(string(mapping)), []string{"0", "0", "4294967295"}) {
		return errors.New("this program runs only inside the sandbox; use `slipway sandbox up`")
	}
	return err
}

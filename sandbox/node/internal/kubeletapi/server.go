// Package kubeletapi is the HTTPS endpoint through which the API server reads containers' logs,
// runs commands in them and reaches their ports.
package kubeletapi

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"slipway/node/internal/config"
	"slipway/node/internal/logs"
	"slipway/node/internal/network"
	"slipway/node/internal/process"
)

// Pods finds what a request is about.
type Pods interface {
	// OpenLog opens the log of a container's current or previous run.
	OpenLog(namespace, pod, container string, previous bool) (*logs.Reader, error)
	Container(namespace, pod, container string) (*process.Process, error)
	Network(namespace, pod string) (*network.Pod, error)
}

// Listen accepts only clients with a certificate from the client CA.
func Listen(address string, paths config.TLS) (net.Listener, error) {
	certificate, err := tls.LoadX509KeyPair(paths.Cert, paths.Key)
	if err != nil {
		return nil, err
	}
	authority, err := os.ReadFile(paths.ClientCA)
	if err != nil {
		return nil, err
	}
	clients := x509.NewCertPool()
	if !clients.AppendCertsFromPEM(authority) {
		return nil, fmt.Errorf("%s holds no certificate", paths.ClientCA)
	}
	return tls.Listen("tcp", address, &tls.Config{
		Certificates: []tls.Certificate{certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    clients,
	})
}

// Handler serves the kubelet's routes.
func Handler(pods Pods) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		serveLog(w, r, pods)
	})
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		serveExec(w, r, pods)
	})
	mux.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, r *http.Request) {
		servePortForward(w, r, pods)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "the sandbox's nodes serve only logs, exec and port-forward", http.StatusNotImplemented)
	})
	return mux
}

func refuse(w http.ResponseWriter, err error) {
	code := http.StatusBadRequest
	if apierrors.IsNotFound(err) {
		code = http.StatusNotFound
	}
	w.WriteHeader(code)
	_, _ = io.WriteString(w, err.Error())
}

func serveLog(w http.ResponseWriter, r *http.Request, pods Pods) {
	query := r.URL.Query()
	options, err := parseOptions(query, time.Now())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reader, err := pods.OpenLog(r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("container"), query.Get("previous") == "true")
	if err != nil {
		refuse(w, err)
		return
	}
	defer reader.Close()
	w.Header().Set("Content-Type", "text/plain")
	out := flushingWriter{w}
	_, _ = out.Write(nil) // A follower of a silent container still gets its headers.
	if err := reader.Copy(r.Context(), out, options); err != nil && r.Context().Err() == nil {
		log.Printf("serving %s: %v", r.URL.Path, err)
		panic(http.ErrAbortHandler) // The client must not take what it got for the whole log.
	}
}

func parseOptions(query url.Values, now time.Time) (logs.Options, error) {
	var problems error
	number := func(name string) *int64 {
		if !query.Has(name) {
			return nil
		}
		value, err := strconv.ParseInt(query.Get(name), 10, 64)
		if err != nil || value < 0 {
			problems = errors.Join(problems, fmt.Errorf("%s must be a number that is not negative", name))
		}
		return &value
	}
	options := logs.Options{
		Follow:     query.Get("follow") == "true",
		Timestamps: query.Get("timestamps") == "true",
		TailLines:  number("tailLines"),
	}
	if limit := number("limitBytes"); limit != nil {
		options.LimitBytes = *limit
	}
	if seconds := number("sinceSeconds"); seconds != nil {
		options.Since = time.Unix(max(0, now.Unix()-*seconds), int64(now.Nanosecond()))
	}
	if query.Has("sinceTime") {
		var err error
		options.Since, err = time.Parse(time.RFC3339, query.Get("sinceTime"))
		problems = errors.Join(problems, err)
	}
	return options, problems
}

type flushingWriter struct{ http.ResponseWriter }

func (w flushingWriter) Write(data []byte) (int, error) {
	n, err := w.ResponseWriter.Write(data)
	if err == nil {
		err = http.NewResponseController(w.ResponseWriter).Flush()
	}
	return n, err
}

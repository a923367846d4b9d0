// Command manylogs stands in for an API server with more pods' logs than one machine could run.
// It is for tests and benchmarks. Like the real one, it speaks Go's HTTP/2 with 100 streams to a
// connection. It makes up every pod's log, and passes all other requests on.
//
// usage: manylogs BACKEND CERTIFICATE KEY
//
// It prints its port and that of its controls, and ends with its standard input.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"strconv"
	"sync"
	"time"
)

const linePeriod = 10 * time.Millisecond

type state struct {
	// Of each log so far, after its opening line.
	Lines int  `json:"lines"`
	Ended bool `json:"ended"`
	// The streams with a number up to this one fall silent, as if their nodes had died.
	Muted int `json:"muted"`
	// The connections with a number up to this one stay open, and carry nothing to the client.
	Frozen int `json:"frozen"`

	Connections int `json:"connections"`
	Follows     int `json:"follows"`
	Following   int `json:"following"`
	Checks      int `json:"checks"`
}

type logs struct {
	start   time.Time
	mutex   sync.Mutex
	state   state
	changed chan struct{}
}

func (l *logs) with(use func(*state)) (state, chan struct{}) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	use(&l.state)
	return l.state, l.changed
}

// control takes any fields of the state, and answers with all.
func (l *logs) control(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	now, _ := l.with(func(s *state) {
		if len(body) > 0 && json.Unmarshal(body, s) == nil {
			close(l.changed)
			l.changed = make(chan struct{})
		}
	})
	_ = json.NewEncoder(w).Encode(now)
}

// Every other line is the pod's own, so that half cannot be folded.
func (l *logs) line(pod string, number int) string {
	stamp := l.start.Add(time.Duration(number) * linePeriod).Format("2006-01-02T15:04:05.000000000Z")
	if number < 0 {
		return stamp + " XPK Start: now\n"
	}
	if number%2 == 0 {
		pod = ""
	}
	return fmt.Sprintf("%s %d %100s\n", stamp, number, pod)
}

func (l *logs) serve(w http.ResponseWriter, r *http.Request) {
	query, pod := r.URL.Query(), path.Base(path.Dir(r.URL.Path))
	follows := query.Has("follow")
	now, changed := l.with(func(s *state) {
		if follows {
			s.Follows++
			s.Following++
		} else if query.Has("limitBytes") {
			s.Checks++
		}
	})
	if follows {
		defer l.with(func(s *state) { s.Following-- })
	}
	next, own := -1, now.Follows
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		next = max(next, now.Lines-tail)
	}
	if since, err := time.Parse(time.RFC3339, query.Get("sinceTime")); err == nil {
		next = max(next, int(since.Sub(l.start)/linePeriod))
	}
	out := bufio.NewWriter(w)
	for {
		if !follows || own > now.Muted {
			for ; next < now.Lines && r.Context().Err() == nil; next++ {
				_, _ = out.WriteString(l.line(pod, next))
			}
			if out.Flush() != nil || !follows || now.Ended {
				return
			}
			w.(http.Flusher).Flush()
		}
		select {
		case <-changed:
			now, changed = l.with(func(*state) {})
		case <-r.Context().Done():
			return
		}
	}
}

type counted struct {
	net.Listener
	all *logs
}

type connection struct {
	net.Conn
	all    *logs
	number int
}

func (l counted) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	now, _ := l.all.with(func(s *state) { s.Connections++ })
	return connection{accepted, l.all, now.Connections}, nil
}

func (c connection) Write(bytes []byte) (int, error) {
	if now, _ := c.all.with(func(*state) {}); c.number <= now.Frozen {
		return len(bytes), nil
	}
	return c.Conn.Write(bytes)
}

func listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	return listener
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: manylogs BACKEND CERTIFICATE KEY")
	}
	backend, err := url.Parse(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	quiet := log.New(io.Discard, "", 0)
	proxy := httputil.NewSingleHostReverseProxy(backend)
	proxy.FlushInterval, proxy.ErrorLog = -1, quiet
	all := &logs{start: time.Now().UTC().Truncate(time.Second), changed: make(chan struct{})}
	routes := http.NewServeMux()
	routes.Handle("/", proxy)
	routes.HandleFunc("/api/v1/namespaces/{space}/pods/{pod}/log", all.serve)
	server := &http.Server{
		Handler:  routes,
		HTTP2:    &http.HTTP2Config{MaxConcurrentStreams: 100},
		ErrorLog: quiet,
	}
	api, controls := listen(), listen()
	go func() { log.Fatal(server.ServeTLS(counted{api, all}, os.Args[2], os.Args[3])) }()
	go func() { log.Fatal(http.Serve(controls, http.HandlerFunc(all.control))) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

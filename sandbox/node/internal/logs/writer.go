// Package logs stores containers' output and reads it back as a kubelet does.
//
// A log is a file of records, one a line: a timestamp, F or P, and the text. P marks text that its
// line continues after, or that the container left unterminated.
package logs

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

const (
	timeLayout = "2006-01-02T15:04:05.000000000Z"
	headerSize = len(timeLayout) + len(" F ")
	// maxText is where containerd splits a long line into records.
	maxText = 16 << 10
)

// Writer is the log of a running container.
type Writer struct {
	mu      sync.Mutex
	file    *os.File
	streams []*stream
	closed  bool
	err     error
	changed chan struct{}
}

// Create starts a new log.
func Create(path string) (*Writer, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &Writer{file: file, changed: make(chan struct{})}, nil
}

// Stream returns a destination for stdout or stderr. Each is split into lines by itself.
func (w *Writer) Stream() io.Writer {
	s := &stream{log: w}
	w.streams = append(w.streams, s)
	return s
}

// Close writes any unterminated lines and ends the log. It returns the first error in writing.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.streams {
		if len(s.pending) > 0 {
			w.write(appendRecord(nil, timestamp(), 'P', s.pending))
		}
	}
	w.closed = true
	close(w.changed)
	return errors.Join(w.err, w.file.Close())
}

// watch returns a channel that is closed at the next change, or nil if the log is complete.
func (w *Writer) watch() <-chan struct{} {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	return w.changed
}

// write keeps a failure for Close, since a full disk must not break the container's pipe.
func (w *Writer) write(records []byte) {
	if w.err == nil {
		_, w.err = w.file.Write(records)
	}
	close(w.changed)
	w.changed = make(chan struct{})
}

type stream struct {
	log     *Writer
	pending []byte
}

func (s *stream) Write(data []byte) (int, error) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	var records []byte
	rest := append(s.pending, data...)
	for {
		if end := bytes.IndexByte(rest, '\n'); end >= 0 && end <= maxText {
			records, rest = appendRecord(records, timestamp(), 'F', rest[:end]), rest[end+1:]
		} else if len(rest) > maxText {
			records, rest = appendRecord(records, timestamp(), 'P', rest[:maxText]), rest[maxText:]
		} else {
			break
		}
	}
	s.pending = append(s.pending[:0], rest...)
	if len(records) > 0 {
		s.log.write(records)
	}
	return len(data), nil
}

func timestamp() string { return time.Now().UTC().Format(timeLayout) }

func appendRecord(records []byte, at string, tag byte, text []byte) []byte {
	records = append(append(records, at...), ' ', tag, ' ')
	return append(append(records, text...), '\n')
}

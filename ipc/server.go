package ipc

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxConnections is far above the editors and prompts of one user.
	maxConnections = 2048
	// acceptPause lets descriptors come free when the process has run out.
	acceptPause = 20 * time.Millisecond
	// lastWords is how long a reply may take to leave once the server stops.
	lastWords = time.Second
)

// A Handler answers requests. Calls on one connection come one at a time.
type Handler interface {
	// Call returns a result as JSON. The server does not change or keep it.
	Call(ctx context.Context, call *Call) (result []byte, err error)
	// Line answers the plain request.
	Line(ctx context.Context, req LineRequest) (level, line string, err error)
}

// A Server serves a [Handler] to this user's processes.
type Server struct {
	Handler Handler
	Log     *slog.Logger
	// AfterLarge, if set, is called when a large line's memory has come free.
	AfterLarge func()

	budget budget
	open   atomic.Int64
	conns  sync.WaitGroup
}

// Serve accepts connections until l is closed. They outlive l and end with ctx.
func (s *Server) Serve(ctx context.Context, l *net.UnixListener) {
	for {
		socket, err := l.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		s.conns.Go(func() { s.serveConn(ctx, socket) })
	}
}

// Wait returns once every connection has ended. Call it after Serve returns.
func (s *Server) Wait() { s.conns.Wait() }

func (s *Server) serveConn(ctx context.Context, socket *net.UnixConn) {
	defer socket.Close()
	defer s.open.Add(-1)
	c := &conn{server: s, socket: socket}
	if s.open.Add(1) > maxConnections {
		c.refuse(Errorf(CodeBusy, "more than %d connections", maxConnections))
		return
	}
	if uid, err := peerUID(socket); err != nil || uid != os.Getuid() {
		c.refuse(Errorf(CodeRefused, "this daemon serves only the user who started it"))
		return
	}
	defer context.AfterFunc(ctx, func() {
		_ = socket.CloseRead() // already closed if the client went first
		_ = socket.SetWriteDeadline(time.Now().Add(lastWords))
	})()
	c.serve(ctx)
}

// peerUID asks the kernel who is on the other end.
func peerUID(socket *net.UnixConn) (uid int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(fd uintptr) { uid, err = socketPeerUID(int(fd)) })
	return uid, errors.Join(controlErr, err)
}

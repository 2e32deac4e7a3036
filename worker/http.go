package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"go.uber.org/zap"
)

// listen binds the address. If that is taken and anyPort is set, it binds a free
// port on the same host, so that a second worker on one machine needs no flag.
func listen(ctx context.Context, flag, address string, anyPort bool) (net.Listener, error) {
	var config net.ListenConfig
	listener, err := config.Listen(ctx, "tcp", address)
	if anyPort && errors.Is(err, syscall.EADDRINUSE) {
		host, _, _ := net.SplitHostPort(address)
		listener, err = config.Listen(ctx, "tcp", net.JoinHostPort(host, "0"))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: give %s another address, or port 0 for a free one", err, flag)
	}
	return listener, nil
}

// serve answers requests in the background, and tells ended why it no longer does.
func serve(log *zap.Logger, listener net.Listener, handler http.Handler, ended chan<- error) *http.Server {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          zap.NewStdLog(log.Named("http")),
	}
	go func() { ended <- fmt.Errorf("serve HTTP: %w", server.Serve(listener)) }()
	return server
}

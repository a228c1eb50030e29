package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
)

// An Error is a failure in our own words. It wraps nothing and quotes nothing
// that a server sent, so it can hold no key, URL credential or response text.
type Error struct {
	Message string
	Fix     string // a command to run, if one helps
}

func (e *Error) Error() string { return e.Message }

func failure(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

// describe words a failed exchange with host. The cause's own text is never
// used: net/http quotes the URL, and the bytes of a malformed reply.
func describe(host string, err error) *Error {
	if ours, ok := errors.AsType[*Error](err); ok {
		return ours
	}
	if flood, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return failure("%s sent more than %d MiB", host, flood.Limit>>20)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return failure("the address of %s could not be found", host)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure("the certificate of %s is not trusted", host)
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return failure("%s did not answer in time", host)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return failure("%s could not be reached: %v", host, errno)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return failure("the request to %s was cancelled", host)
	case errors.Is(err, http.ErrSchemeMismatch):
		return failure("%s speaks http, not https", host)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return failure("%s closed the connection early", host)
	}
	return failure("%s sent no usable reply", host)
}

// refusal words a status other than 200.
func refusal(host string, status int) *Error {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return failure("%s wants a valid key (HTTP %d)", host, status)
	case status/100 == 3:
		return failure("%s redirects (HTTP %d), which a probe never follows: configure the final URL", host, status)
	}
	return failure("%s answered HTTP %d %s", host, status, http.StatusText(status))
}

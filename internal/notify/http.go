package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// refusal is an answer other than 2xx.
type refusal struct {
	status     int
	said       string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("The server answered %d %s.", r.status, http.StatusText(r.status))
	if r.status/100 == 3 {
		return text + " Redirects are not followed: give the URL that it leads to."
	}
	return text + " " + r.said
}

func (o *Outbox) tlsConfig() (*tls.Config, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	return &tls.Config{RootCAs: roots}, o.cfg.AddAuthorities(roots)
}

// transport does not pass the address guard: only the user names a destination,
// and it is often a server of their own.
func (o *Outbox) transport() (*http.Transport, error) {
	secure, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	env := func(name string) string { return cmp.Or(o.cfg.Env(name), o.cfg.Env(strings.ToLower(name))) }
	proxyFor := (&httpproxy.Config{
		HTTPProxy: cmp.Or(o.cfg.Network.Proxy, env("HTTP_PROXY")), HTTPSProxy: cmp.Or(o.cfg.Network.Proxy, env("HTTPS_PROXY")), NoProxy: env("NO_PROXY"),
	}).ProxyFunc()
	return &http.Transport{
		Proxy:           func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		DialContext:     (&net.Dialer{Timeout: silenceLimit}).DialContext,
		TLSClientConfig: secure, TLSHandshakeTimeout: silenceLimit, ResponseHeaderTimeout: silenceLimit,
		MaxResponseHeaderBytes: 64 << 10, DisableKeepAlives: true,
	}, nil
}

// submit posts a body to a destination's URL.
func (o *Outbox) submit(ctx context.Context, to destination, header http.Header, body []byte) error {
	transport, err := o.transport()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.Target, bytes.NewReader(body))
	if err != nil {
		return unreachable(err)
	}
	request.Header = header
	header.Set("User-Agent", "Halley")
	if to.token != "" {
		header.Set("Authorization", "Bearer "+to.token)
	}
	client := http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return unreachable(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	// More is read than is shown, so that no credential is cut before it is redacted.
	said, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	refused := &refusal{status: response.StatusCode, said: string(said)}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil {
		refused.retryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(response.Header.Get("Retry-After")); err == nil {
		refused.retryAfter = date.Sub(o.db.Now())
	}
	return refused
}

// unreachable leaves out the URL that the library's errors begin with.
func unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("The server gave no answer: %w.%s", err, certificateAdvice(err))
}

func certificateAdvice(err error) string {
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return " For an authority of your own, set network.ca_file."
	}
	return ""
}

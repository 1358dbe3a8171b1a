package egress

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"halley/internal/config"
)

// connectTimeout bounds the making of one connection, its lookup included.
const connectTimeout = 15 * time.Second

// Guard dials what the network settings allow, and nothing else. It is safe for
// concurrent use.
type Guard struct {
	rules rules
	proxy *url.URL
	// addAuthorities adds those of network.ca_file.
	addAuthorities func(*x509.CertPool) error

	// lookup and connect are all that touches the network.
	lookup  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	connect dialFunc

	mu         sync.Mutex
	transports *transports
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// New returns the guard for cfg.Network, or a *config.Error. It opens no
// connection and loads no certificate.
func New(cfg *config.Config) (*Guard, error) {
	rules, err := parseRules(cfg.Network)
	if err != nil {
		return nil, err
	}
	proxy, err := parseProxy(cfg.Network.Proxy)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: connectTimeout}
	return &Guard{
		rules: rules, proxy: proxy, addAuthorities: cfg.AddAuthorities,
		lookup: net.DefaultResolver.LookupNetIP, connect: dialer.DialContext,
	}, nil
}

// dial connects to a host:port, if the rules allow it.
func (g *Guard) dial(ctx context.Context, _, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	addresses, err := g.checkHostPort(ctx, address)
	if err != nil {
		return nil, err
	}
	// What is dialled is what was checked, so a name cannot change in between.
	return dialFirst(ctx, g.connect, addresses)
}

func (g *Guard) checkHostPort(ctx context.Context, address string) ([]netip.AddrPort, error) {
	to, err := parseDestination(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return g.check(ctx, to)
}

// check returns the addresses at which a destination may be reached. There are
// none if it is left to the proxy.
func (g *Guard) check(ctx context.Context, to destination) ([]netip.AddrPort, error) {
	// This comes first because a lookup, too, carries data out.
	if err := g.rules.checkHost(to); err != nil {
		return nil, err
	}
	found, err := g.resolve(ctx, to)
	switch {
	case err == nil:
	case g.proxy == nil:
		return nil, err
	case g.rules.allowPrivate.match(to):
		return nil, err
	case g.rules.allow.match(to):
		return nil, nil
	default:
		return nil, refuse(to, "its name could not be looked up here, so its address cannot be checked",
			fmt.Sprintf("leave the lookup to the proxy by adding %q to network.allow", to.host))
	}

	var allowed, listed []netip.AddrPort
	var refusal error
	for _, address := range found {
		address = address.Unmap()
		if g.rules.allowPrivate.match(destination{host: to.host, port: to.port, address: address}) {
			listed = append(listed, netip.AddrPortFrom(address, to.port))
		}
		if err := g.rules.checkAddress(to, address); err == nil {
			allowed = append(allowed, netip.AddrPortFrom(address, to.port))
		} else if refusal == nil {
			refusal = err
		}
	}
	switch {
	case g.proxy != nil && len(listed) > 0:
		// The user's own network is not behind the proxy, which must not see its secrets.
		return listed, nil
	case g.proxy != nil, len(allowed) == 0:
		// A proxy picks among a name's addresses itself, so all of them must pass.
		return nil, refusal
	}
	return allowed, nil
}

func (g *Guard) resolve(ctx context.Context, to destination) ([]netip.Addr, error) {
	if to.address.IsValid() {
		return []netip.Addr{to.address}, nil
	}
	if to.isLocalhost() {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	return g.lookup(ctx, "ip", to.host)
}

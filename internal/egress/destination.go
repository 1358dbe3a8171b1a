package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

const maxNameBytes = 253

// destination is a host and port in the one spelling that rules are matched in.
type destination struct {
	host string
	port uint16
	// address is valid if the host is an IP address.
	address netip.Addr
}

func parseDestination(hostPort string) (destination, error) {
	host, portText, err := net.SplitHostPort(hostPort)
	if err != nil {
		return destination{}, err
	}
	port, err := parsePort(portText)
	if err != nil {
		return destination{}, err
	}
	if address, err := netip.ParseAddr(host); err == nil {
		address = address.Unmap()
		return destination{host: address.String(), port: port, address: address}, nil
	}
	name, err := parseName(host)
	return destination{host: name, port: port}, err
}

func (d destination) String() string {
	return net.JoinHostPort(d.host, strconv.Itoa(int(d.port)))
}

// isLocalhost reports the names that RFC 6761 binds to the loopback address,
// whatever a resolver or a proxy makes of them.
func (d destination) isLocalhost() bool {
	return d.host == "localhost" || strings.HasSuffix(d.host, ".localhost")
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return uint16(port), nil
}

// parseName returns a host name in lower-case ASCII, without a final dot.
func parseName(host string) (string, error) {
	if len(host) > 4*maxNameBytes {
		return "", errors.New("the host name is too long")
	}
	// Real hosts have underscores and double hyphens, which strict IDNA forbids.
	profile := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	name, err := profile.ToASCII(host)
	name = strings.TrimSuffix(name, ".")
	if err != nil || len(name) > maxNameBytes {
		return "", fmt.Errorf("%q is not a host name", host)
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || strings.Trim(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return "", fmt.Errorf("%q is not a host name", host)
		}
	}
	// Some resolvers and proxies read 2130706433 and 0x7f.1 as addresses.
	if strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") && strings.Trim(last[2:], "0123456789abcdef") == "" {
		return "", fmt.Errorf("%q is neither a host name nor an IP address in the usual form, such as 192.0.2.1", host)
	}
	return name, nil
}

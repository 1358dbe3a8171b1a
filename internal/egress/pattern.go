package egress

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// pattern is an entry of network.allow or network.allow_private.
type pattern struct {
	// name is a host name, "*.domain" or "*". Without one, block is set.
	name  string
	block netip.Prefix
	// port is 0 for any.
	port uint16
}

type patterns []pattern

func parsePattern(text string) (pattern, error) {
	text = strings.TrimSpace(text)
	if strings.Contains(text, "://") {
		return pattern{}, errors.New("it is a URL; leave out the scheme and the path")
	}
	if strings.Contains(text, "/") {
		block, err := netip.ParsePrefix(text)
		if err != nil {
			return pattern{}, errors.New("only a range of addresses may have a slash")
		}
		return pattern{block: block.Masked()}, nil
	}

	var parsed pattern
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	} else if parsed.port, err = parsePort(port); err != nil {
		return pattern{}, err
	}
	if address, err := netip.ParseAddr(host); err == nil {
		address = address.Unmap()
		parsed.block = netip.PrefixFrom(address, address.BitLen())
		return parsed, nil
	}
	if host == "*" {
		parsed.name = host
		return parsed, nil
	}
	domain, wildcard := strings.CutPrefix(host, "*.")
	parsed.name, err = parseName(domain)
	if wildcard {
		parsed.name = "*." + parsed.name
	}
	return parsed, err
}

func (p pattern) match(to destination) bool {
	if p.port != 0 && p.port != to.port {
		return false
	}
	if p.name == "" {
		return p.block.Contains(to.address.WithZone(""))
	}
	if suffix, wildcard := strings.CutPrefix(p.name, "*"); wildcard {
		return strings.HasSuffix(to.host, suffix)
	}
	return p.name == to.host
}

func (list patterns) match(to destination) bool {
	return slices.ContainsFunc(list, func(p pattern) bool { return p.match(to) })
}

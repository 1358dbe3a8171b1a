package egress

import (
	"fmt"
	"net/netip"
	"strings"

	"code.dny.dev/ssrf"

	"halley/internal/config"
)

// RefusedError says that the network settings do not allow a destination.
type RefusedError struct {
	// Destination is a host:port.
	Destination string
	// Reason says why, and Mend how the user can allow it.
	Reason, Mend string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%s is refused: %s. To allow it, the user can %s in config.toml.", e.Destination, e.Reason, e.Mend)
}

func refuse(to destination, reason, mend string) error {
	return &RefusedError{Destination: to.String(), Reason: reason, Mend: mend}
}

const (
	modeOpen      = "open"
	modeAllowlist = "allowlist"
	modeOff       = "off"

	// vpnRange is where VPN clients in "fake IP" mode put every name.
	vpnRange = "198.18.0.0/15"
	// azureHostRange is Azure's host agent, the one metadata service whose
	// address is a public one.
	azureHostRange = "168.63.129.16/32"
)

// rules decides what may be reached. It touches no network.
type rules struct {
	mode         string
	allow        patterns
	allowPrivate patterns
	public       *ssrf.Guardian
}

func parseRules(network config.Network) (rules, error) {
	r := rules{
		mode:   strings.ToLower(strings.TrimSpace(network.Mode)),
		public: ssrf.New(ssrf.WithAnyPort(), ssrf.WithDeniedV4Prefixes(netip.MustParsePrefix(azureHostRange))),
	}
	switch r.mode {
	case "", modeOpen, modeOff:
	case modeAllowlist:
		if len(network.Allow) == 0 {
			return rules{}, badSetting(`network.mode is "allowlist", but network.allow is empty. List the hosts, as in allow = ["example.com"], or set mode = "off".`)
		}
	default:
		return rules{}, badSetting(`network.mode is %q. Write "open", "allowlist" or "off".`, network.Mode)
	}
	for _, text := range network.Allow {
		entry, err := parsePattern(text)
		if err != nil {
			return rules{}, badSetting(`network.allow has %q: %v. Write entries like "example.com", "*.example.com" or "example.com:8443".`, text, err)
		}
		r.allow = append(r.allow, entry)
	}
	for _, text := range network.AllowPrivate {
		const advice = `Write entries like "192.168.1.5:8080", "wiki.lan:443" or "10.1.0.0/16".`
		entry, err := parsePattern(text)
		if err != nil {
			return rules{}, badSetting(`network.allow_private has %q: %v. %s`, text, err, advice)
		}
		if entry.name == "*" {
			return rules{}, badSetting(`network.allow_private has %q, which would open every private address. %s`, text, advice)
		}
		r.allowPrivate = append(r.allowPrivate, entry)
	}
	return r, nil
}

func badSetting(format string, values ...any) error {
	return &config.Error{Message: fmt.Sprintf(format, values...)}
}

// checkHost applies network.mode.
func (r rules) checkHost(to destination) error {
	switch {
	case r.mode == modeOff:
		return refuse(to, `network.mode is "off"`, `set network.mode to "open" or "allowlist"`)
	case r.mode == modeAllowlist && !r.allow.match(to):
		return refuse(to, `network.mode is "allowlist" and it is not on the list`, fmt.Sprintf("add %q to network.allow", to.host))
	}
	return nil
}

// checkAddress judges one of a destination's addresses.
func (r rules) checkAddress(to destination, address netip.Addr) error {
	resolved := destination{host: to.host, port: to.port, address: address}
	if r.public.SafeAddr(address) == nil || r.allowPrivate.match(resolved) {
		return nil
	}
	reason := "it is " + describe(address)
	if !to.address.IsValid() {
		reason = fmt.Sprintf("its name leads to %s, %s", address, describe(address))
	}
	entry := to.String()
	if netip.MustParsePrefix(vpnRange).Contains(address) {
		reason += `. A VPN or proxy client in "fake IP" mode answers every name with an address in ` + vpnRange
		entry = vpnRange
	}
	return refuse(to, reason, fmt.Sprintf("add %q to network.allow_private", entry))
}

// describe names the kind of an address that is not public.
func describe(address netip.Addr) string {
	switch {
	case address.IsLoopback(), address.IsUnspecified():
		return "an address of this machine"
	case address.IsPrivate():
		return "a private address"
	case address.IsLinkLocalUnicast():
		return "a link-local address, where clouds serve a machine's credentials"
	case address.IsMulticast():
		return "a multicast address"
	default:
		return "a reserved address"
	}
}

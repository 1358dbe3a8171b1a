package config

import (
	"crypto/x509"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

func (c *Config) checkNetwork() error {
	network, key := c.Network, Key{"network"}
	modes := []string{"open", "allowlist", "off"}
	if c.given(key.with("mode"), false) && !slices.Contains(modes, network.Mode) {
		return c.ErrorAt(key.with("mode"), "%q is not a network mode. %s", network.Mode, Suggest(network.Mode, modes))
	}
	if network.Mode == "" && len(network.Allow) > 0 {
		return c.ErrorAt(key.with("allow"), `network.allow limits nothing by itself. Add mode = "allowlist".`)
	}
	for _, entry := range network.Allow {
		if !isAddress(strings.TrimPrefix(entry, "*.")) {
			return c.ErrorAt(Key{"network", "allow", entry},
				`%q in network.allow is not a host. Write it as "example.com" or "*.example.com", with no http:// and no path.`, entry)
		}
	}
	for _, entry := range network.AllowPrivate {
		if _, err := netip.ParsePrefix(entry); err != nil && !isAddress(entry) {
			return c.ErrorAt(Key{"network", "allow_private", entry},
				`%q in network.allow_private is not an address. Write it as "10.0.0.5", "10.0.0.5:9000", "10.0.0.0/24" or "wiki.internal".`, entry)
		}
	}
	if _, ok := parseURL(network.Proxy, "http", "https", "socks5", "socks5h"); network.Proxy != "" && !ok {
		return c.ErrorAt(key.with("proxy"), `network.proxy must be a URL, such as "http://proxy.example.com:3128".`)
	}
	return c.AddAuthorities(x509.NewCertPool())
}

// AddAuthorities adds the certificates of network.ca_file, if set, to a pool.
func (c *Config) AddAuthorities(pool *x509.CertPool) error {
	if c.Network.CAFile == "" {
		return nil
	}
	key := Key{"network", "ca_file"}
	certificates, err := os.ReadFile(c.Network.CAFile)
	if err != nil {
		return c.ErrorAt(key, "cannot read network.ca_file: %v. Give the path of a PEM file.", err)
	}
	if !pool.AppendCertsFromPEM(certificates) {
		return c.ErrorAt(key, "%s holds no certificate. network.ca_file takes a PEM file, with a BEGIN CERTIFICATE line.", c.Network.CAFile)
	}
	return nil
}

// isAddress accepts a host name or an IP address, with or without a port.
func isAddress(text string) bool {
	if host, port, err := net.SplitHostPort(text); err == nil {
		if !isPort(port) {
			return false
		}
		text = host
	}
	if _, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return true
	}
	for label := range strings.SplitSeq(strings.TrimSuffix(text, "."), ".") {
		foreign := strings.ContainsFunc(label, func(r rune) bool { return r < 0x80 && !strings.ContainsRune(wordBytes+"-", r) })
		if label == "" || foreign {
			return false
		}
	}
	return !holdsOnly(text, digits+".")
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

// checkRuntime checks [sandbox], [store] and [budget].
func (c *Config) checkRuntime() error {
	switch key := (Key{"sandbox", "backend"}); c.Sandbox.Backend {
	case "", "bubblewrap":
	case "container", "gvisor", "microvm":
		return c.ErrorAt(key, `the %s backend is not available in this version. Use "bubblewrap".`, c.Sandbox.Backend)
	default:
		return c.ErrorAt(key, "%q is not a sandbox backend. %s", c.Sandbox.Backend, Suggest(c.Sandbox.Backend, []string{"bubblewrap"}))
	}
	if url := c.Store.URL; url != "" && !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return c.ErrorAt(Key{"store", "url"}, "store.url must begin with postgres://. Remove it to use SQLite in the home folder.")
	}
	if key := (Key{"budget", "task"}); c.given(key, false) && c.Budget.Task <= 0 {
		return c.ErrorAt(key, "budget.task is in dollars, and must be above 0.")
	}
	if key := (Key{"budget", "day"}); c.given(key, false) && c.Budget.Day <= 0 {
		return c.ErrorAt(key, "budget.day is in dollars, and must be above 0.")
	}
	return nil
}

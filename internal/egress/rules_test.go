package egress

import (
	"errors"
	"net/netip"
	"strings"
	"testing"

	"halley/internal/config"
)

// judge applies the rules as a pure function: nothing is looked up or dialled.
// A name is taken to lead to the given address.
func judge(t *testing.T, network config.Network, hostPort, leadsTo string) error {
	t.Helper()
	rules, err := parseRules(network)
	if err != nil {
		t.Fatal(err)
	}
	to, err := parseDestination(hostPort)
	if err != nil {
		return err
	}
	if err := rules.checkHost(to); err != nil {
		return err
	}
	if leadsTo == "" {
		return rules.checkAddress(to, to.address)
	}
	return rules.checkAddress(to, netip.MustParseAddr(leadsTo))
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestOnlyPublicAddressesPassByDefault(t *testing.T) {
	for hostPort, want := range map[string]string{
		"11.22.33.44:8443":       "",
		"[2600::1]:443":          "",
		"127.0.0.1:80":           "this machine",
		"0.0.0.0:80":             "this machine",
		"[::1]:80":               "this machine",
		"[::ffff:127.0.0.1]:80":  "this machine",
		"10.1.2.3:80":            "private",
		"172.16.0.1:80":          "private",
		"192.168.1.1:80":         "private",
		"[fd12::1]:80":           "private",
		"169.254.1.1:80":         "link-local",
		"[fe80::1%eth0]:80":      "link-local",
		"100.64.0.1:80":          "reserved",
		"[64:ff9b::a01:203]:80":  "reserved",
		"[2002:a01:203::1]:80":   "reserved",
		"239.1.1.1:80":           "multicast",
		"2130706433:80":          "usual form",
		"0x7f.1:80":              "usual form",
		"0177.0.0.1:80":          "usual form",
		"11.22.33.44:0":          "not a port",
		"two words.example:80":   "not a host name",
		"empty..label.example:1": "not a host name",
	} {
		t.Run(hostPort, func(t *testing.T) { wantError(t, judge(t, config.Network{}, hostPort, ""), want) })
	}
}

func TestSettingsDecideWhatIsReached(t *testing.T) {
	const public = "11.22.33.44"
	listed := config.Network{Mode: "allowlist", Allow: []string{"a.example", "*.b.example", "c.example:8443", "bücher.example"}}
	private := config.Network{AllowPrivate: []string{"10.0.0.5:9000", "10.1.0.0/16", "wiki.lan"}}
	for _, c := range []struct {
		network                 config.Network
		hostPort, leadsTo, want string
	}{
		{config.Network{Mode: "off"}, "a.example:443", public, `network.mode is "off"`},
		{listed, "A.Example.:443", public, ""},
		{listed, "www.a.example:443", public, `add "www.a.example" to network.allow`},
		{listed, "x.y.b.example:443", public, ""},
		{listed, "b.example:443", public, "not on the list"},
		{listed, "notb.example:443", public, "not on the list"},
		{listed, "c.example:8443", public, ""},
		{listed, "c.example:443", public, "not on the list"},
		{listed, "xn--bcher-kva.example:443", public, ""},
		{listed, "a.example:443", "10.0.0.5", "its name leads to 10.0.0.5"},
		{private, "10.0.0.5:9000", "", ""},
		{private, "10.0.0.5:9001", "", `add "10.0.0.5:9001" to network.allow_private`},
		{private, "a.example:80", "10.1.200.3", ""},
		{private, "wiki.lan:80", "192.168.0.9", ""},
		{private, "other.lan:80", "192.168.0.9", "private"},
	} {
		t.Run(c.hostPort, func(t *testing.T) { wantError(t, judge(t, c.network, c.hostPort, c.leadsTo), c.want) })
	}
}

func TestRefusalNamesAVPNAndTheSettingThatMendsIt(t *testing.T) {
	err := judge(t, config.Network{}, "a.example:443", "198.19.0.7")
	wantError(t, err, "VPN")
	wantError(t, err, `add "198.18.0.0/15" to network.allow_private`)
	wantError(t, judge(t, config.Network{AllowPrivate: []string{"198.18.0.0/15"}}, "a.example:443", "198.19.0.7"), "")
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, network := range map[string]config.Network{
		"network.mode":           {Mode: "closed"},
		"network.allow is empty": {Mode: "allowlist"},
		"it is a URL":            {Mode: "allowlist", Allow: []string{"https://a.example"}},
		"every private address":  {AllowPrivate: []string{"*"}},
		"not a port":             {AllowPrivate: []string{"10.0.0.5:99999"}},
		"network.proxy":          {Proxy: "ftp://user:hunter2@proxy.example"},
	} {
		_, err := New(&config.Config{Network: network})
		wantError(t, err, want)
		if _, isSetting := errors.AsType[*config.Error](err); !isSetting || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v is not a *config.Error without the password", err)
		}
	}
}

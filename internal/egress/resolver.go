package egress

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"halley/internal/config"
)

const probeTime = 2 * time.Second

// CheckResolver looks up a well-known name, and reports if a VPN's answer would
// have the guard refuse every host. It dials nothing.
func CheckResolver(ctx context.Context, cfg *config.Config) error {
	guard, err := New(cfg)
	if err != nil {
		return err
	}
	return guard.checkResolver(ctx)
}

func (g *Guard) checkResolver(ctx context.Context) error {
	if g.rules.mode == modeOff {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	probe := destination{host: "example.com", port: 443}
	// A machine that is offline has no such fault.
	addresses, _ := g.resolve(ctx, probe)
	for _, address := range addresses {
		if address = address.Unmap(); netip.MustParsePrefix(vpnRange).Contains(address) && g.rules.checkAddress(probe, address) != nil {
			return fmt.Errorf(`A VPN or proxy client in "fake IP" mode answers names with addresses in %[1]s, so tasks can reach no site. `+
				`Add %[1]q to network.allow_private in config.toml.`, vpnRange)
		}
	}
	return nil
}

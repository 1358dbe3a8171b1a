package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"time"
)

// headStart is how long one address is tried alone (RFC 8305).
const headStart = 250 * time.Millisecond

// dialFirst returns the first connection that one of the addresses accepts.
// Attempts overlap, so that a network that drops IPv6 costs only a moment.
// net.Dialer does the same, but only for a name that it looks up itself.
func dialFirst(ctx context.Context, connect dialFunc, addresses []netip.AddrPort) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type attempt struct {
		conn net.Conn
		err  error
	}
	ended := make(chan attempt)
	var winner net.Conn
	var failure error
	for running := 0; running > 0 || len(addresses) > 0; {
		var next <-chan time.Time
		if len(addresses) > 0 {
			go func(address string) {
				conn, err := connect(ctx, "tcp", address)
				ended <- attempt{conn, err}
			}(addresses[0].String())
			running++
			addresses = addresses[1:]
			next = time.After(headStart)
		}
		select {
		case <-next:
		case result := <-ended:
			running--
			switch {
			case result.err != nil:
				failure = cmp.Or(failure, result.err)
			case winner == nil:
				winner, addresses = result.conn, nil
				cancel()
			default:
				result.conn.Close()
			}
		}
	}
	if winner == nil {
		return nil, cmp.Or(failure, errors.New("the host has no address"))
	}
	return winner, nil
}

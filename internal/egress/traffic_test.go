package egress

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"halley/internal/config"
	"halley/internal/store"
	"halley/internal/testkit/pgtest"
)

func TestTheLogIsBoundedAndGoesWithItsTask(t *testing.T) {
	for name, address := range map[string]string{"SQLite": "", "PostgreSQL": pgtest.URL(t)} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, config.Config{Store: config.Store{URL: address}}, nil)
			early := Origin{Owner: origin.Owner, Task: "later"}
			w.proxy.log(t.Context(), early, Exchange{Method: "GET", URL: "\x00\xff" + strings.Repeat("é", maxEntryText), Outcome: Sent})
			w.proxy.log(t.Context(), origin, Exchange{Method: "GET", URL: "oldest", Outcome: Sent})
			must(t, w.proxy.traffic.flush(t.Context()))
			must(t, w.db.Write(t.Context(), func(tx store.Tx) error {
				_, err := tx.ExecContext(t.Context(), `INSERT INTO traffic
					SELECT task, $1, owner, at, call_id, method, 'kept', outcome, status, detail, secrets FROM traffic`, keptEntries)
				return err
			}))
			w.proxy.log(t.Context(), origin, Exchange{Method: "GET", URL: "newest", Outcome: Sent})
			if got := w.traffic(origin.Task); len(got) != 2 || got[0].URL != "kept" || got[1].Seq != keptEntries+1 {
				t.Errorf("got %v", got)
			}

			w.createTask(early.Task)
			if got := w.traffic(early.Task); len(got) != 1 || len(got[0].URL) > maxEntryText+10 {
				t.Errorf("a request from before the task was stored: got %.100v", got)
			}
			if _, err := w.proxy.Traffic(t.Context(), "someone else", origin.Task); !errors.Is(err, store.ErrNotFound) {
				t.Errorf("another owner got %v", err)
			}
			must(t, w.db.DeleteTask(t.Context(), origin.Task))
			w.createTask(origin.Task)
			if got := w.traffic(origin.Task); len(got) != 0 {
				t.Errorf("a removed task left %v", got)
			}
		})
	}
}

func TestAVPNsResolverIsNamed(t *testing.T) {
	faked := map[string][]string{"example.com": {"198.18.0.7"}}
	has(t, fmt.Sprint(newGuard(t, config.Network{}, faked).checkResolver(t.Context())), "VPN", vpnRange, "network.allow_private")
	must(t, newGuard(t, config.Network{AllowPrivate: []string{vpnRange}}, faked).checkResolver(t.Context()))
	must(t, newGuard(t, config.Network{}, nil).checkResolver(t.Context()))
}

package instance

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"halley/internal/api"
)

func TestServerLeavesThirtySecondsAfterItsLastUse(t *testing.T) {
	for name, c := range map[string]struct {
		client             clients
		clientFor, busyFor time.Duration
		leavesAfter        time.Duration
	}{
		"never used":           {clients{}, 0, 0, 30 * time.Second},
		"a command's line":     {clients{lines: 1}, time.Hour, 0, time.Hour + 30*time.Second},
		"a long request":       {clients{requests: 1}, 10 * time.Minute, 0, 10*time.Minute + 30*time.Second},
		"work with no client":  {clients{lines: 1}, time.Second, 5 * time.Minute, 5*time.Minute + 30*time.Second},
		"a client, after work": {clients{lines: 1}, 2 * time.Minute, time.Minute, 2*time.Minute + 30*time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, start := newDoor(), time.Now()
				d.enter(c.client)
				time.AfterFunc(c.clientFor, func() { d.exit(c.client) })
				d.shutWhenIdle(t.Context(), func(context.Context) bool { return time.Since(start) <= c.busyFor })
				if late := time.Since(start) - c.leavesAfter; late < 0 || late > watchEvery || d.Farewell() != api.EndReconnect {
					t.Errorf("left after %v with %q", time.Since(start), d.Farewell())
				}
			})
		})
	}
}

func TestVisitDuringTheLastCheckKeepsTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start := newDoor(), time.Now()
		d.shutWhenIdle(t.Context(), func(context.Context) bool {
			if time.Since(start) == idleLimit {
				d.enter(clients{lines: 1})
				time.AfterFunc(time.Minute, func() { d.exit(clients{lines: 1}) })
			}
			return false
		})
		if stayed := time.Since(start); stayed < 2*idleLimit+time.Minute {
			t.Errorf("left after %v", stayed)
		}
	})
}

func TestShutDoorRefusesNewRequestsAndDrainsTheOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start := newDoor(), time.Now()
		slow := d.admit(clients{requests: 1}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) }))
		go slow.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
		synctest.Wait()
		d.shut(api.EndStopped)
		d.shut(api.EndReconnect)

		late := httptest.NewRecorder()
		slow.ServeHTTP(late, httptest.NewRequest(http.MethodGet, "/", nil))
		if late.Code != http.StatusServiceUnavailable || d.Farewell() != api.EndStopped {
			t.Errorf("got %d and %q", late.Code, d.Farewell())
		}
		if _, drained := d.await(t.Context(), 0); !drained || time.Since(start) != time.Second {
			t.Errorf("drained: %v after %v", drained, time.Since(start))
		}
	})
}

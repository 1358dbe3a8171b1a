package instance

import (
	"context"
	"time"
)

const (
	// idleLimit is how long a background server stays with no work and no client.
	idleLimit = 30 * time.Second
	// watchEvery is how often a server asks whether it has work and a home.
	watchEvery = time.Second
)

// shutWhenIdle shuts the door once there has been no client and no work for
// idleLimit. It gives up when ctx ends or the door is shut otherwise.
func (d *door) shutWhenIdle(ctx context.Context, busy func(context.Context) bool) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	lastWork := time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.leaving:
			return
		case <-ticker.C:
		}
		visits, ok := d.await(ctx, 0)
		if !ok {
			return
		}
		if busy(ctx) {
			lastWork = time.Now()
		} else if min(time.Since(lastWork), time.Since(d.lastUse())) >= idleLimit && d.shutUnlessVisited(visits) {
			return
		}
	}
}

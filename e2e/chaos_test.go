package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/llm"
	"halley/internal/testkit/pgtest"
	"halley/internal/testkit/standin"
)

// chaos kills a server again and again while its user keeps errands going.
type chaos struct {
	*user
	office *postOffice
	// steps hears of each model request and each event that a client sees, and
	// sends of each request that the office has accepted and not yet answered.
	steps, sends chan struct{}
	// calm is set after the last kill, and stops new errands.
	calm    atomic.Bool
	started atomic.Int64
	// allowed holds the paths that the user has approved.
	allowed sync.Map
}

func numberFromEnv(t *testing.T, name string, otherwise uint64) uint64 {
	if os.Getenv(name) == "" {
		return otherwise
	}
	number, err := strconv.ParseUint(os.Getenv(name), 10, 64)
	if err != nil {
		t.Fatalf("%s must be a whole number: %v", name, err)
	}
	return number
}

// CHAOS_KILLS sets the number of kills for each store. CHAOS_SEED repeats the
// choice of moments, though not the machine's scheduling.
func TestChaos(t *testing.T) {
	const errandsAtOnce = 3
	t.Parallel()
	kills, seed := numberFromEnv(t, "CHAOS_KILLS", 12), numberFromEnv(t, "CHAOS_SEED", rand.Uint64())
	for _, store := range []string{"sqlite", "postgres"} {
		t.Run(store, func(t *testing.T) {
			c := newChaos(t, store)
			t.Logf("CHAOS_SEED=%d CHAOS_KILLS=%d", seed, kills)
			ctx, stop := context.WithCancel(t.Context())
			var lanes sync.WaitGroup
			defer lanes.Wait()
			defer stop()
			errands := make([][]*errand, errandsAtOnce)
			for lane := range errands {
				lanes.Go(func() {
					for !c.calm.Load() && ctx.Err() == nil {
						next := &errand{chaos: c, name: fmt.Sprint("e", c.started.Add(1))}
						errands[lane] = append(errands[lane], next)
						next.attend(ctx)
					}
				})
			}

			random := rand.New(rand.NewPCG(seed, 0))
			for kill := range kills {
				server := c.serve()
				c.awaitMoment(random, server, kill == 0)
				server.kill()
				c.office.drain()
			}
			c.calm.Store(true)
			defer c.serve().kill()
			defer time.AfterFunc(patience, stop).Stop()
			lanes.Wait()
			c.check(errands)
		})
	}
}

func newChaos(t *testing.T, store string) *chaos {
	c := &chaos{user: newUser(t), steps: make(chan struct{}), sends: make(chan struct{})}
	c.office = newPostOffice(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if _, approved := c.allowed.Load(r.URL.Path); !approved && !strings.HasPrefix(r.URL.Path, "/"+granted+"/") {
			t.Errorf("%s arrived without consent", r.URL.Path)
		}
		if pulse(c.sends) {
			<-r.Context().Done() // The kill comes before the answer.
		}
		return false
	})
	// An attempt that a kill cuts short counts at its worst case.
	settings := []string{reachable(c.office), "[budget]", "task = 100", "day = 10000"}
	if store == "postgres" {
		settings = append(settings, fmt.Sprintf("[store]\nurl = %q", pgtest.URL(t)))
	}
	script := chaosScript(c.office.URL)
	c.useModel(llm.Anthropic, func(request *standin.Request) standin.Reply {
		pulse(c.steps)
		return script(request)
	}, settings...)
	return c
}

// pulse reports whether anyone was listening.
func pulse(to chan<- struct{}) bool {
	select {
	case to <- struct{}{}:
		return true
	default:
		return false
	}
}

// awaitMoment counts in steps more than in time, so that kills spread over an
// errand in the same way on a slow machine and a fast one.
func (c *chaos) awaitMoment(random *rand.Rand, server *victim, first bool) {
	kind, steps, lag := random.IntN(10), 1+random.IntN(60), random.Float64()
	source, longestLag := c.steps, 5*time.Millisecond
	switch {
	case first: // It must find an errand under way.
		steps += 10
	case kind < 2: // In start-up or recovery.
		steps, longestLag = 0, 150*time.Millisecond
	case kind < 4:
		source, steps, longestLag = c.sends, 1, 0
	}
	for range steps {
		select {
		case <-source:
		case <-server.exited:
			c.t.Fatalf("the server left by itself: %s", &server.output)
		case <-time.After(patience):
			c.t.Fatalf("no errand gets on: %v", c.tasks())
		}
	}
	<-time.After(time.Duration(lag * float64(longestLag)))
}

// victim is a `halley serve` that is there to be killed.
type victim struct {
	*exec.Cmd
	t      *testing.T
	output strings.Builder
	exited chan struct{}
}

func (c *chaos) serve() *victim {
	v := &victim{Cmd: c.Command(c.t.Context(), "serve", "--listen", "127.0.0.1:0"), t: c.t, exited: make(chan struct{})}
	v.Stdout, v.Stderr, v.WaitDelay = &v.output, &v.output, time.Second
	must(c.t, v.Start())
	go func() {
		_ = v.Wait()
		close(v.exited)
	}()
	return v
}

func (v *victim) kill() {
	_ = v.Process.Kill() // If it has left already, its state says so.
	<-v.exited
	if output := v.output.String(); v.ProcessState.Exited() || strings.Contains(output, "ERROR") || strings.Contains(output, "goroutine ") {
		v.t.Errorf("the server (%s) said: %s", v.ProcessState, output)
	}
}

func (c *chaos) check(lanes [][]*errand) {
	tally, errands := map[string]int{}, 0
	for _, lane := range lanes {
		for _, e := range lane {
			e.check(tally)
			errands++
		}
	}
	var listed struct{ Tasks []result }
	must(c.t, c.Call(c.t.Context(), http.MethodGet, "/tasks?limit=1000", nil, &listed))
	wantEqual(c.t, "tasks", len(listed.Tasks), errands)
	wantEqual(c.t, "sends received", len(c.office.received()), errands*len(sendsOf("")))
	c.t.Logf("%d tasks, %d sends, %v", errands, len(c.office.received()), tally)
}

func (u *user) linesOf(task, file string) []string {
	text, err := os.ReadFile(filepath.Join(u.Home, "tasks", task, "workspace", file))
	if err != nil {
		u.t.Error(err)
	}
	return strings.Fields(string(text))
}

package main

import (
	"context"
	"fmt"
	"time"

	"halley/internal/testkit/standin"
)

const restarts = 5

// hold announces a request, and keeps it open until the server hangs up.
func hold(request *standin.Request, held chan<- *standin.Request) standin.Reply {
	select {
	case held <- request:
		<-request.Gone
	case <-request.Gone:
	}
	return standin.Say(finalAnswer)
}

// slowestRestart kills the server while it waits for a reply. It measures from
// the command that starts the next server to the same request coming again.
func (i installation) slowestRestart(held <-chan *standin.Request) (milliseconds float64, err error) {
	for range restarts {
		task, err := i.create("Do the work.")
		if err != nil {
			return 0, err
		}
		first, err := receive("the first request", held)
		if err != nil {
			return 0, err
		}
		if err := i.killServer(); err != nil {
			return 0, err
		}
		<-first.Gone
		start := time.Now()
		if err := i.start(); err != nil {
			return 0, err
		}
		again, err := receive("the request after a restart", held)
		if err != nil {
			return 0, err
		}
		milliseconds = max(milliseconds, again.Received.Sub(start).Seconds()*1000)
		if err := i.cancel(task); err != nil {
			return 0, err
		}
	}
	return milliseconds, nil
}

func restart(l lab) (figures []figure, err error) {
	held := make(chan *standin.Request)
	err = l.with(func(request *standin.Request) standin.Reply { return hold(request, held) }, func(i installation) error {
		if err := i.start(); err != nil {
			return err
		}
		slowest, err := i.slowestRestart(held)
		figures = []figure{{fmt.Sprintf("restart to a task's next request, slowest of %d", restarts), slowest, 1000, "ms"}}
		return err
	})
	return figures, err
}

func (i installation) cancel(task string) error {
	if output, err := i.Command(context.Background(), "cancel", task).CombinedOutput(); err != nil {
		return fmt.Errorf("halley cancel: %w: %s", err, output)
	}
	_, err := i.rest(task, "cancelled")
	return err
}

// cancelling measures from the start of `halley cancel` until the task has ended
// and its last process is gone. Each subagent has two that ignore SIGTERM, one
// of them in a session of its own.
func cancelling(l lab) (figures []figure, err error) {
	const runs, workers = 5, 10
	var fanOut standin.Reply
	for n := range workers {
		fanOut = fanOut.And("run_subagent", standin.Args{"type": "coding", "task": fmt.Sprintf("Do part %d.", n+1)})
	}
	script := func(request *standin.Request) standin.Reply {
		if request.Offers("run_subagent") {
			return fanOut
		}
		return standin.Use("bash", standin.Args{"command": fmt.Sprintf("trap '' TERM HUP INT; setsid %s & %[1]s", longSleep)})
	}
	err = l.with(script, func(i installation) error {
		if err := i.start(); err != nil {
			return err
		}
		var slowest time.Duration
		for range runs {
			task, err := i.create("Do the work.")
			if err != nil {
				return err
			}
			if err := awaitSleepers(2 * workers); err != nil {
				return err
			}
			start := time.Now()
			if err := i.cancel(task); err != nil {
				return err
			}
			if err := awaitSleepers(0); err != nil {
				return err
			}
			slowest = max(slowest, time.Since(start))
		}
		figures = []figure{{fmt.Sprintf("cancel to the last of %d processes gone, slowest of %d", 2*workers, runs), slowest.Seconds() * 1000, 1000, "ms"}}
		return nil
	})
	return figures, err
}

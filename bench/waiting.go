package main

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"halley/internal/testkit/standin"
)

// idling is what a server uses while it has nothing to do.
type idling struct{ megabytes, corePercent float64 }

func (i installation) idle() (idling, error) {
	// The span takes in two rounds of the server's upkeep.
	const settle, span = 6 * time.Second, 10 * time.Second
	time.Sleep(settle)
	before, err := i.processorTime()
	if err != nil {
		return idling{}, err
	}
	time.Sleep(span)
	after, err := i.processorTime()
	if err != nil {
		return idling{}, err
	}
	megabytes, err := i.megabytes("VmRSS")
	return idling{megabytes, 100 * float64(after-before) / float64(span)}, err
}

// park creates tasks, and returns once each waits for its timer.
func (i installation) park(tasks, clients int) error {
	failures := make([]error, clients)
	var group sync.WaitGroup
	for client := range clients {
		group.Go(func() {
			for n := client; n < tasks && failures[client] == nil; n += clients {
				failures[client] = i.parkOne()
			}
		})
	}
	group.Wait()
	return errors.Join(failures...)
}

func (i installation) parkOne() error {
	task, err := i.create("Wait a week.")
	if err != nil {
		return err
	}
	got, err := i.rest(task, "waiting")
	if err == nil && got.Until.IsZero() {
		return fmt.Errorf("a task waits for no timer: %s", got.Reason)
	}
	return err
}

// waitingTasks compares one server with itself, before and after it has taken
// on the tasks, so whatever creating them leaves behind counts too.
func waitingTasks(l lab) (figures []figure, err error) {
	const tasks, clients = 5000, 4
	held := make(chan *standin.Request)
	script := func(request *standin.Request) standin.Reply {
		if strings.Contains(request.Turns[0].Text, "Wait a week.") {
			return standin.Use("pause_and_wait", standin.Args{"seconds": 7 * 24 * 60 * 60})
		}
		return hold(request, held)
	}
	err = l.with(script, func(i installation) error {
		if err := errors.Join(i.start(), i.parkOne()); err != nil {
			return err
		}
		before, err := i.idle()
		if err != nil {
			return err
		}
		if err := i.park(tasks, clients); err != nil {
			return err
		}
		after, err := i.idle()
		if err != nil {
			return err
		}
		if requests := len(i.model.Requests()); requests != 1+tasks {
			return fmt.Errorf("%d waiting tasks made %d requests", 1+tasks, requests)
		}
		slowest, err := i.slowestRestart(held)
		figures = []figure{
			{fmt.Sprintf("memory that %d waiting tasks add", tasks), after.megabytes - before.megabytes, 30, "MB"},
			{"processor time that they add", after.corePercent - before.corePercent, 3, "% of a core"},
			{"the idle server's memory with them", after.megabytes, 0, "MB"},
			{"the idle server's processor time with them", after.corePercent, 0, "% of a core"},
			{fmt.Sprintf("restart to a task's next request beside them, slowest of %d", restarts), slowest, 1000, "ms"},
		}
		return err
	})
	return figures, err
}

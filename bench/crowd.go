package main

import (
	"fmt"
	"time"

	"halley/internal/testkit/standin"
)

// crowd fails unless all of its tasks have a command running, and a request
// open to the model, at the same moment. Then each takes more steps and ends.
func crowd(l lab) (figures []figure, err error) {
	const tasks, steps = 50, 10
	arrived, release := make(chan struct{}, tasks), make(chan struct{})
	work := echoes(steps, 0, finalAnswer)
	script := func(request *standin.Request) standin.Reply {
		switch request.Step() {
		case 0:
			return standin.Use("bash", standin.Args{"command": longSleep + " & echo 1000"})
		case 1:
			arrived <- struct{}{}
			select {
			case <-release:
			case <-request.Gone:
			}
		}
		return work(request)
	}
	err = l.with(script, func(i installation) error {
		if err := i.start(); err != nil {
			return err
		}
		start := time.Now()
		var created []string
		for range tasks {
			task, err := i.create("Do the work.")
			if err != nil {
				return err
			}
			created = append(created, task)
		}
		for n := range tasks {
			if _, err := receive(fmt.Sprintf("more than %d tasks to run at once", n), arrived); err != nil {
				return err
			}
		}
		if err := awaitSleepers(tasks); err != nil {
			return err
		}
		allRunning := time.Since(start)
		close(release)
		for _, task := range created {
			if _, err := i.rest(task, "done"); err != nil {
				return err
			}
		}
		allDone := time.Since(start)
		for _, request := range i.model.Requests() {
			if err := checkEchoes(request); err != nil {
				return err
			}
		}
		peak, err := i.peakMegabytes()
		figures = []figure{
			{fmt.Sprintf("until %d tasks run at once, each in its sandbox", tasks), allRunning.Seconds() * 1000, 0, "ms"},
			{fmt.Sprintf("until each has taken %d steps and ended", steps), allDone.Seconds() * 1000, 0, "ms"},
			{"the server's peak memory in those", peak, 0, "MB"},
		}
		return err
	})
	return figures, err
}

package main

import (
	"fmt"
	"strings"
	"time"

	"halley/internal/testkit/standin"
)

// coldStart runs a one-reply task in homes that have neither a server nor a
// database yet.
func coldStart(l lab) ([]figure, error) {
	const runs = 9
	var times []time.Duration
	var memory, request float64
	for range runs {
		err := l.with(standin.Steps(standin.Say(finalAnswer)), func(i installation) error {
			took, err := i.timeTask()
			if err != nil {
				return err
			}
			peak, err := i.peakMegabytes()
			times, memory, request = append(times, took), max(memory, peak), float64(len(i.model.Requests()[0].Body))/1000
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return []figure{
		{fmt.Sprintf("one-reply task from cold, median of %d", runs), medianMilliseconds(times), 300, "ms"},
		{"the server's peak memory in those", memory, 60, "MB"},
		{"the orchestrator's first request", request, 20, "KB"},
	}, nil
}

// echoes are commands that differ, so that they are not taken for a loop.
func echoes(steps int, delay time.Duration, last string) standin.Script {
	return func(request *standin.Request) standin.Reply {
		reply := standin.Say(last)
		if step := request.Step(); step < steps {
			reply = standin.Use("bash", standin.Args{"command": fmt.Sprintf("echo $((%d+1000))", step)})
		}
		reply.Delay = delay
		return reply
	}
}

// checkEchoes makes sure that the commands really ran.
func checkEchoes(request *standin.Request) error {
	if step := request.Step(); step > 0 && !strings.Contains(request.Last().All(), fmt.Sprint(step+999)) {
		return fmt.Errorf("a command did not run: %s", request.Last().All())
	}
	return nil
}

// bashSteps measures from the stand-in having a reply to its getting the next
// request. That takes in the stream, the log, the sandbox and the shell.
func bashSteps(l lab) (figures []figure, err error) {
	const steps = 100
	script, replied := echoes(steps, 0, finalAnswer), make(chan time.Time, steps+1)
	timed := func(request *standin.Request) standin.Reply {
		reply := script(request)
		select {
		case replied <- time.Now():
		default:
		}
		return reply
	}
	err = l.with(timed, func(i installation) error {
		if _, err := i.timeTask(); err != nil {
			return err
		}
		requests := i.model.Requests()
		if len(requests) != steps+1 {
			return fmt.Errorf("%d steps took %d requests", steps, len(requests))
		}
		var times []time.Duration
		for _, request := range requests[1:] {
			if err := checkEchoes(request); err != nil {
				return err
			}
			times = append(times, request.Received.Sub(<-replied))
		}
		peak, err := i.peakMegabytes()
		figures = []figure{
			{fmt.Sprintf("own time per bash step, median of %d", steps), medianMilliseconds(times), 5, "ms"},
			{"the server's peak memory in those", peak, 0, "MB"},
		}
		return err
	})
	return figures, err
}

// subagents times the whole command, on a server that is running. The ideal is
// eight replies in a row: the orchestrator's two, five steps and a report.
func subagents(l lab) (figures []figure, err error) {
	const runs, workers, steps, delay = 5, 10, 5, 200 * time.Millisecond
	fanOut := standin.Reply{Delay: delay}
	for n := range workers {
		fanOut = fanOut.And("run_subagent", standin.Args{"type": "coding", "task": fmt.Sprintf("Do part %d.", n+1)})
	}
	orchestrator, worker := standin.Steps(fanOut, standin.Reply{Text: finalAnswer, Delay: delay}), echoes(steps, delay, "Reported.")
	script := func(request *standin.Request) standin.Reply {
		if request.Offers("run_subagent") {
			return orchestrator(request)
		}
		return worker(request)
	}
	err = l.with(script, func(i installation) error {
		var times []time.Duration
		// The first run starts the server.
		for range 1 + runs {
			took, err := i.timeTask()
			if err != nil {
				return err
			}
			times = append(times, took)
		}
		requests := i.model.Requests()
		if want := (1 + runs) * (2 + workers*(steps+1)); len(requests) != want {
			return fmt.Errorf("the subagents took %d requests, not %d", len(requests), want)
		}
		for _, request := range requests {
			if err := checkEchoes(request); err != nil && !request.Offers("run_subagent") {
				return err
			}
		}
		ideal := float64(((steps + 3) * delay).Milliseconds())
		peak, err := i.peakMegabytes()
		figures = []figure{
			{fmt.Sprintf("ten subagents of five steps, median of %d", runs), medianMilliseconds(times[1:]), ideal + ideal/10, "ms"},
			{"the server's peak memory in those", peak, 0, "MB"},
		}
		return err
	})
	return figures, err
}

package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"halley/internal/testkit/standin"
)

// timedStep is the time from a reply to the next request, and that request's size.
type timedStep struct {
	number, bytes int
	took          time.Duration
}

// longRun is a model that counts its own steps, since compaction drops them
// from the history.
type longRun struct {
	steps int

	mutex   sync.Mutex
	taken   int
	replied time.Time
	timed   []timedStep
	failure error
}

func (r *longRun) reply(request *standin.Request) standin.Reply {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(request.Tools) == 0 {
		r.replied = time.Time{} // A step with a summary in it is not timed.
		return standin.Say("Many numbers were printed.")
	}
	if r.taken > 0 && !strings.Contains(request.Last().All(), fmt.Sprint(r.taken+10000)) {
		r.failure = fmt.Errorf("command %d did not run: %s", r.taken, request.Last().All())
	}
	if !r.replied.IsZero() {
		r.timed = append(r.timed, timedStep{r.taken, len(request.Body), request.Received.Sub(r.replied)})
	}
	if r.taken == r.steps {
		return standin.Say(finalAnswer)
	}
	r.taken++
	r.replied = time.Now()
	// The comment fills the window in some fifty steps.
	return standin.Use("bash", standin.Args{"command": fmt.Sprintf("echo $((%d+10000)) #%s", r.taken, strings.Repeat(" word", 50))})
}

// pair matches each step up to span from early with the step, among the last
// 2*span, whose request is nearest in size, if that is within 1%.
func (r *longRun) pair(early, span int) (before, after []time.Duration) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	late := slices.DeleteFunc(slices.Clone(r.timed), func(step timedStep) bool { return step.number <= r.steps-2*span })
	for _, step := range r.timed {
		if step.number <= early-span || step.number > early+span {
			continue
		}
		gap := func(other timedStep) int { return max(other.bytes-step.bytes, step.bytes-other.bytes) }
		if nearest := slices.MinFunc(late, func(a, b timedStep) int { return gap(a) - gap(b) }); gap(nearest) <= step.bytes/100 {
			before, after = append(before, step.took), append(after, nearest.took)
		}
	}
	return before, after
}

// longTask has a window so small that compaction begins before step 100, and
// requests of the same sizes come round again and again.
func longTask(l lab) (figures []figure, err error) {
	const steps, early, span, window = 2000, 100, 50, 8000
	run := &longRun{steps: steps}
	err = l.withWindow(window, run.reply, func(i installation) error {
		if err := i.start(); err != nil {
			return err
		}
		task, err := i.create("Do the work.")
		if err != nil {
			return err
		}
		if _, err := i.rest(task, "done"); err != nil {
			return err
		}
		before, after := run.pair(early, span)
		if len(before) < span/2 {
			return fmt.Errorf("only %d early steps have a late one of their size", len(before))
		}
		peak, err := i.peakMegabytes()
		figures = []figure{
			{fmt.Sprintf("own time near step %d, median of %d", early, len(before)), medianMilliseconds(before), 0, "ms"},
			{fmt.Sprintf("near step %d, at the same request sizes", steps), medianMilliseconds(after) / medianMilliseconds(before), 1.5, "times"},
			{"the server's peak memory in those", peak, 0, "MB"},
		}
		return errors.Join(err, run.failure)
	})
	return figures, err
}

package schedule

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"halley/internal/service"
	"halley/internal/tool"
)

//go:embed pause_and_wait.md
var waitDescription string

const (
	maxWaitDays = 366
	maxWait     = maxWaitDays * 24 * time.Hour
	// briefWait is too short for a reboot to be worth a warning.
	briefWait = time.Minute
)

type waitArgs struct {
	Seconds *float64 `json:"seconds,omitempty"`
	Until   string   `json:"until,omitempty" jsonschema_description:"RFC 3339"`
	Event   string   `json:"event,omitempty"`
}

func (s *Service) waitTool() tool.Tool {
	return tool.New(tool.Spec[waitArgs]{
		Name: "pause_and_wait", Description: waitDescription, Polls: true,
		Effect: tool.Always[waitArgs](tool.Read),
		Run: func(ctx context.Context, call *tool.Call, args waitArgs) (tool.Result, error) {
			text, err := s.wait(ctx, call, args)
			return tool.Result{Text: text}, err
		},
	})
}

func (s *Service) wait(ctx context.Context, call *tool.Call, args waitArgs) (string, error) {
	end, err := decidedOnce(ctx, call, "end", func() (time.Time, error) { return s.endOf(args) })
	if err != nil {
		return "", err
	}
	if args.Event != "" {
		if text, err := s.takeHook(ctx, call, args.Event); text != "" || err != nil {
			return text, err
		}
	}
	now := s.DB.Now()
	itIs := "It is now " + spoken(now.In(localZone())) + "."
	switch over := !end.IsZero() && !now.Before(end); {
	case over && args.Event != "":
		return fmt.Sprintf("The event %s did not come in time. %s", args.Event, itIs), nil
	case over:
		return "The wait is over. " + itIs, nil
	case call.Steered():
		return "The wait ended early, because the user has said something. " + itIs, nil
	}
	if args.Event != "" {
		call.Tell(fmt.Sprintf("The task waits for the event %[2]s: a signed POST to /api/v1/hooks/%[1]s/%[2]s, which needs `halley serve` to be running. "+
			"`halley hook show %[1]s %[2]s` prints the address and the key, and `halley hook send %[1]s %[2]s` sends it from here.", call.Task, args.Event))
	}
	if end.Sub(now) > briefWait && !service.Installed(s.Config) {
		call.Tell(service.Missing)
	}
	if end.IsZero() {
		return "", tool.ErrWaiting
	}
	if err := call.Sleep(end); err != nil {
		return "", err
	}
	return s.wait(ctx, call, args)
}

// endOf is when a wait ends at the latest, or zero if only its event ends it.
func (s *Service) endOf(args waitArgs) (end time.Time, err error) {
	if args.Event != "" {
		if err := checkEventName(args.Event); err != nil {
			return end, err
		}
	}
	now := s.DB.Now()
	// Some models fill every argument, the unused with zero.
	hasSeconds := args.Seconds != nil && (*args.Seconds != 0 || args.Until == "" && args.Event == "")
	switch {
	case hasSeconds && args.Until != "":
		return end, errors.New("give seconds or until, not both")
	case hasSeconds && *args.Seconds < 0:
		return end, errors.New("seconds cannot be negative")
	case hasSeconds:
		end = now.Add(time.Duration(min(*args.Seconds, maxWait.Seconds()+1) * float64(time.Second)))
	case args.Until != "":
		end, err = ParseTime(args.Until, localZone())
	case args.Event == "":
		return end, errors.New("give one of seconds, until and event")
	}
	if end.Sub(now) > maxWait {
		return end, fmt.Errorf("a wait lasts at most %d days. For later work use schedule_cron", maxWaitDays)
	}
	return end, err
}

// decidedOnce returns what decide gave when the call first ran, since a call
// runs again on each waking and the clock has moved by then.
func decidedOnce[T any](ctx context.Context, call *tool.Call, key string, decide func() (T, error)) (value T, err error) {
	if stored := call.Recall(key); stored != nil {
		err = json.Unmarshal(stored, &value)
		return value, err
	}
	if value, err = decide(); err != nil {
		return value, err
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return value, err
	}
	return value, call.Record(ctx, key, encoded)
}

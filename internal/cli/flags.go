package cli

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"halley/internal/config"
	"halley/internal/event"
)

// taskFlags are the flags of the commands that set a task to work. Each command
// registers those that it takes.
type taskFlags struct {
	files     []string
	out       string
	model     string
	budget    *float64
	mode      event.Mode
	allow     []string
	timeout   time.Duration
	schema    string
	onRequest event.OnRequest
	to        []string
	shares    []event.Share
	repo      string
	detach    bool
	yes       bool
}

func (f *taskFlags) addFile(command *cobra.Command) {
	command.Flags().StringArrayVarP(&f.files, "file", "f", nil, "give the task the file or folder at `PATH`; may be repeated")
}

func (f *taskFlags) addOut(command *cobra.Command) {
	command.Flags().FuncP("out", "o", "copy the task's outputs into `DIR`", nonEmpty(&f.out))
}

func (f *taskFlags) addDetach(command *cobra.Command) {
	command.Flags().BoolVarP(&f.detach, "detach", "d", false, "print the task's id and return, while the task goes on")
}

func (f *taskFlags) addModelAndBudget(command *cobra.Command) {
	command.Flags().FuncP("model", "m", "use `PROVIDER/MODEL` for every agent", nonEmpty(&f.model))
	command.Flags().Func("budget", "spend at most `USD` dollars on the whole task", func(text string) error {
		usd, err := parseDollars(text)
		f.budget = &usd
		return err
	})
}

// addCreation registers the flags of a task that starts now.
func (f *taskFlags) addCreation(command *cobra.Command) {
	f.addSetting(command)
	f.addOut(command)
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "install missing parts without asking")
}

// addOptions registers all that spec carries, and --file and --schema.
func (f *taskFlags) addOptions(command *cobra.Command) {
	f.addSetting(command)
	f.addTerms(command)
}

// addTerms registers the flags of a task that is not a conversation.
func (f *taskFlags) addTerms(command *cobra.Command) {
	command.Flags().Func("timeout", "end the task after `DURATION`, such as 10m", f.setTimeout)
	command.Flags().Func("schema", "answer in JSON that fits the JSON Schema in `FILE`", nonEmpty(&f.schema))
	command.Flags().Func("on-request", "ask nothing on the terminal, and meet a request by `WAY`: wait, deny or fail", func(text string) error {
		f.onRequest = event.OnRequest(text)
		if !slices.Contains([]event.OnRequest{event.WaitOnRequest, event.DenyOnRequest, event.FailOnRequest}, f.onRequest) {
			return errors.New("use wait, deny or fail")
		}
		return nil
	})
}

// addSetting registers what a task works with, and what it may do.
func (f *taskFlags) addSetting(command *cobra.Command) {
	f.addFile(command)
	f.addModelAndBudget(command)
	command.Flags().Func("mode", "treat external effects by `MODE`: ask (the default), read-only or auto", func(text string) error {
		f.mode = event.Mode(text)
		if !slices.Contains([]event.Mode{event.Ask, event.ReadOnly, event.Auto}, f.mode) {
			return errors.New("use ask, read-only or auto")
		}
		return nil
	})
	command.Flags().StringArrayVar(&f.allow, "allow", nil, "allow `GRANT` without asking: a tool, or \"[METHOD ]HOST[/PREFIX]\"; may be repeated")
	command.Flags().StringArrayVar(&f.to, "to", nil, "tell `DESTINATION` of results and requests: an address, ntfy:TOPIC, a URL or a name; may be repeated")
	command.Flags().Func("share", "work on a copy of `DIR[:rw]`; with :rw, changes can be applied to it; may be repeated", func(text string) error {
		share, err := parseShare(text)
		f.shares = append(f.shares, share)
		return err
	})
	command.Flags().Func("repo", "work on a branch of the git repository at `URL|DIR`", func(text string) (err error) {
		if f.repo != "" {
			return errors.New("a task works on one repository")
		}
		f.repo, err = parseRepo(text)
		return err
	})
}

func (f *taskFlags) setTimeout(text string) (err error) {
	if f.timeout, err = time.ParseDuration(strings.TrimSpace(text)); err != nil {
		f.timeout, err = config.ParseAge(text)
	}
	if err != nil || f.timeout <= 0 {
		return errors.New("give a time above zero with its unit, such as 90s, 10m, 2h or 3d")
	}
	return nil
}

// nonEmpty refuses what a script's unset variable gives, which would otherwise
// pass for a flag that was left out.
func nonEmpty(target *string) func(string) error {
	return func(text string) error {
		if *target = text; text == "" {
			return errors.New("it cannot be empty")
		}
		return nil
	}
}

func parseDollars(text string) (float64, error) {
	usd, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(text), "$"), 64)
	if err != nil || usd < 0 || math.IsNaN(usd) || math.IsInf(usd, 0) {
		return 0, errors.New("give an amount in dollars, such as 2.50")
	}
	return usd, nil
}

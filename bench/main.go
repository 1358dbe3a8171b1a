// Command bench builds the binary and measures it against a stand-in model. It
// prints each figure beside its target, and fails if one is missed.
//
//	go run ./bench [-binary PATH] [MEASURE]...
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"halley/internal/testkit/rig"
)

// figure is one measurement, which must stay under its limit if it has one.
type figure struct {
	name         string
	value, limit float64
	unit         string
}

// measure takes figures that belong together.
type measure struct {
	name string
	take func(lab) ([]figure, error)
}

var measures = []measure{
	{"cold", coldStart}, {"steps", bashSteps}, {"subagents", subagents},
	{"waiting", waitingTasks}, {"restart", restart}, {"crowd", crowd}, {"long", longTask}, {"cancel", cancelling},
}

func main() {
	binary := flag.String("binary", "", "the absolute path of a binary to measure in place of a fresh build")
	flag.Parse()
	if err := run(*binary, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// choose returns the measures with these names, or all if there are no names.
func choose(names []string) (chosen []measure, err error) {
	if len(names) == 0 {
		return measures, nil
	}
	var known []string
	for _, m := range measures {
		known = append(known, m.name)
	}
	for _, name := range names {
		index := slices.Index(known, name)
		if index < 0 {
			return nil, fmt.Errorf("there is no measure %q, only %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, measures[index])
	}
	return chosen, nil
}

func run(binary string, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "halley-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if binary == "" {
		if binary, err = rig.Build(folder); err != nil {
			return err
		}
	}
	var figures []figure
	for _, m := range chosen {
		measured, err := m.take(lab{binary, folder})
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		figures = append(figures, measured...)
	}
	return report(figures)
}

func report(figures []figure) (miss error) {
	fmt.Printf("%s/%s, %d cores\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, f := range figures {
		verdict := fmt.Sprintf("under %g %s\tok", f.limit, f.unit)
		switch {
		case f.limit == 0:
			verdict = "no target\t"
		case f.value >= f.limit:
			verdict, miss = fmt.Sprintf("under %g %s\tMISSED", f.limit, f.unit), errors.New("a target was missed")
		}
		fmt.Fprintf(table, "%s\t%8.2f %s\t%s\n", f.name, f.value, f.unit, verdict)
	}
	return errors.Join(table.Flush(), miss)
}

// Command bench builds the binary and measures it against a stand-in model. It
// prints each figure beside its target, and fails if one is missed.
//
//	go run ./bench [-binary PATH]
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"text/tabwriter"

	"halley/internal/testkit/rig"
)

// figure is one measurement, which must stay under its limit if it has one.
type figure struct {
	name         string
	value, limit float64
	unit         string
}

func main() {
	binary := flag.String("binary", "", "the absolute path of a binary to measure in place of a fresh build")
	flag.Parse()
	if err := run(*binary); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(binary string) error {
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
	for _, measure := range []func(lab) ([]figure, error){coldStart, bashSteps, subagents} {
		measured, err := measure(lab{binary, folder})
		if err != nil {
			return err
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
		fmt.Fprintf(table, "%s\t%7.1f %s\t%s\n", f.name, f.value, f.unit, verdict)
	}
	return errors.Join(table.Flush(), miss)
}

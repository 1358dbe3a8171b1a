// Command wire replays recorded exchanges with real providers through the
// adapters, and compares what they read with what the vendors' own SDKs read.
//
//	go run ./eval/wire DATA
//
// DATA is a folder of recordings, or holds one named wire.
package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./eval/wire DATA")
		os.Exit(2)
	}
	if err := score(os.Args[1], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func score(folder string, out io.Writer) error {
	exchanges, err := load(folder)
	if err != nil {
		return err
	}
	right, tried := map[string]int{}, map[string]int{}
	allRight, allTried := 0, 0
	for _, e := range exchanges {
		format, known := formatOf(e.URL)
		if !known {
			continue
		}
		group := fmt.Sprintf("%-18s %-18s", e.group, format.api)
		tried[group]++
		allTried++
		if err := check(e, format); err != nil {
			fmt.Fprintf(out, "MISS %s: %v\n", e.name, err)
			continue
		}
		right[group]++
		allRight++
	}
	for _, group := range slices.Sorted(maps.Keys(tried)) {
		fmt.Fprintf(out, "%s %3d of %3d\n", group, right[group], tried[group])
	}
	fmt.Fprintf(out, "wire: %d of %d exchanges read right; %d of other APIs left out\n", allRight, allTried, len(exchanges)-allTried)
	switch {
	case allTried == 0:
		return fmt.Errorf("%s holds no recording of the four wire formats", folder)
	case allRight < allTried:
		return errors.New("some exchanges were misread")
	}
	return nil
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func (i installation) readProc(file string) (string, error) {
	server, err := i.Server()
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", server.PID, file))
	return string(text), err
}

func (i installation) megabytes(field string) (float64, error) {
	status, err := i.readProc("status")
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(status, field+":")
	var kibibytes float64
	_, err = fmt.Sscan(value, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}

// peakMegabytes is the most memory that the server has had resident.
func (i installation) peakMegabytes() (float64, error) { return i.megabytes("VmHWM") }

// processorTime is what the server has used so far, in user and kernel mode.
func (i installation) processorTime() (time.Duration, error) {
	// Linux counts in hundredths of a second, in these places after the program's name.
	const tick, userField, kernelField = 10 * time.Millisecond, 11, 12
	stat, err := i.readProc("stat")
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	var ticks int
	for _, field := range []string{fields[userField], fields[kernelField]} {
		count, err := strconv.Atoi(field)
		if err != nil {
			return 0, err
		}
		ticks += count
	}
	return time.Duration(ticks) * tick, nil
}

func (i installation) killServer() error {
	server, err := i.Server()
	if err != nil {
		return err
	}
	process, err := os.FindProcess(server.PID)
	if err != nil {
		return err
	}
	return process.Kill()
}

// longSleep is a command that can be told from the machine's other processes.
var longSleep = fmt.Sprintf("sleep 900.%07d", os.Getpid())

// awaitSleepers returns when exactly so many processes run longSleep.
func awaitSleepers(want int) error {
	line := strings.ReplaceAll(longSleep, " ", "\x00") + "\x00"
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		files, err := filepath.Glob("/proc/[0-9]*/cmdline")
		if err != nil {
			return err
		}
		running := 0
		for _, file := range files {
			if text, _ := os.ReadFile(file); string(text) == line {
				running++
			}
		}
		if running == want {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%d commands run, not %d", running, want)
		}
	}
}

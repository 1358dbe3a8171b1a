package localmodel

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"
)

// usableMemory is the machine's memory, or a container's limit if that is less.
func usableMemory() uint64 {
	machine, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max")
	if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return min(machine.Total, limit)
	}
	return machine.Total
}

// FreeDisk returns the bytes that are free for a folder, which need not exist yet.
func FreeDisk(folder string) (int64, error) {
	for {
		usage, err := disk.Usage(folder)
		if err == nil {
			return int64(usage.Free), nil
		}
		parent := filepath.Dir(folder)
		if parent == folder {
			return 0, err
		}
		folder = parent
	}
}

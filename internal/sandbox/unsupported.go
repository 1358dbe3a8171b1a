//go:build !linux

package sandbox

import (
	"context"
	"runtime"
)

// GuestMain returns a failure, since only Linux has sandboxes.
func GuestMain() int { return 1 }

func launch(context.Context, layout) (*guest, error) {
	if runtime.GOOS == "windows" {
		return nil, unavailable("The sandbox needs Linux. Run Halley inside WSL 2 (`wsl --install`).")
	}
	return nil, unavailable("The sandbox needs Linux. Run Halley in a Linux virtual machine, such as one made by Lima or UTM.")
}

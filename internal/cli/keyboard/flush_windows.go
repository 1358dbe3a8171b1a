package keyboard

import (
	"os"

	"golang.org/x/sys/windows"
)

func flushInput(terminal *os.File) {
	_ = windows.FlushConsoleInputBuffer(windows.Handle(terminal.Fd())) // The next read reports a broken console.
}

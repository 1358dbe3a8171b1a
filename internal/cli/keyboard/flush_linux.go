package keyboard

import (
	"os"

	"golang.org/x/sys/unix"
)

func flushInput(terminal *os.File) {
	_ = unix.IoctlSetInt(int(terminal.Fd()), unix.TCFLSH, unix.TCIFLUSH) // The next read reports a broken terminal.
}

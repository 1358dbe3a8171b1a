package instance

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach keeps Ctrl-C and the closing of the console from a server. It gets a
// hidden console of its own, so that its children open no windows.
func detach(server *exec.Cmd) {
	server.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

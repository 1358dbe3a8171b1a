package sandbox

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// onSpareThread runs work on a thread that ends with it, so that work may
// change the thread's namespaces.
func onSpareThread(work func()) {
	runtime.LockOSThread()
	if unix.Gettid() != os.Getpid() {
		work()
		return
	}
	// The main thread cannot end. It is held until another has taken the work.
	taken := make(chan struct{})
	go onSpareThread(func() {
		close(taken)
		work()
	})
	<-taken
	runtime.UnlockOSThread()
}

// stage lets an unprivileged bwrap reach files in places such as /root. It gives
// the calling thread a mount namespace of its own, binds each file below /tmp
// there, and changes each path to the new one. The host's mounts do not change.
func stage(paths []*string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	// They are opened first, since some may lie in the /tmp that is to be covered.
	files := make([]*os.File, len(paths))
	for i, name := range paths {
		file, err := os.OpenFile(*name, unix.O_PATH, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		files[i] = file
	}
	if err := unix.Mount("tmpfs", "/tmp", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return os.NewSyscallError("mount", err)
	}
	for i, file := range files {
		// AppArmor knows bwrap by its path, so what is in reach already stays put.
		if within(*paths[i], "/usr/bin") || within(*paths[i], "/bin") {
			continue
		}
		*paths[i] = fmt.Sprintf("/tmp/%d", i)
		if err := bindOpenFile(file, *paths[i]); err != nil {
			return fmt.Errorf("bind %s: %w", file.Name(), err)
		}
	}
	return nil
}

func bindOpenFile(file *os.File, to string) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.Mkdir(to, 0o755)
	} else {
		err = os.WriteFile(to, nil, 0o644)
	}
	if err != nil {
		return err
	}
	return unix.Mount(fmt.Sprintf("/proc/self/fd/%d", file.Fd()), to, "", unix.MS_BIND|unix.MS_REC, "")
}

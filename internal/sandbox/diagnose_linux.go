package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

const noBubblewrap = "bubblewrap is not installed. Run `halley setup sandbox`, or install the package bubblewrap (`sudo apt-get install bubblewrap`)."

const appArmorMend = `AppArmor keeps bubblewrap from making a user namespace, as it does on Ubuntu 24.04 and later. Allow it with:
  echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap
  sudo apparmor_parser -r /etc/apparmor.d/bwrap`

var errCannotDropRoot = errors.New("cannot prepare to give up root")

// diagnose says why a sandbox did not start and how to mend that, from what
// bwrap printed and from the machine's settings.
func diagnose(complaint string, err error, machine fs.FS) string {
	setting := func(name string) string {
		value, _ := fs.ReadFile(machine, "proc/sys/"+name)
		return strings.TrimSpace(string(value))
	}
	exists := func(name string) bool {
		_, err := fs.Stat(machine, name)
		return err == nil
	}
	cause := cmp.Or(complaint, err.Error())
	denied := strings.Contains(strings.ToLower(cause), "permi")
	switch {
	case strings.Contains(cause, "Unknown option"):
		return fmt.Sprintf("This bubblewrap is too old (%s). Install version 0.5 or later.", cause)
	case strings.Contains(cause, `"bash"`):
		return "bash is not installed. Install the package bash."
	case setting("user/max_user_namespaces") == "0":
		return "User namespaces are turned off. Turn them on with `sudo sysctl -w user.max_user_namespaces=15000`, and put that setting in /etc/sysctl.d to keep it."
	case setting("kernel/unprivileged_userns_clone") == "0":
		return "User namespaces are turned off. Turn them on with `sudo sysctl -w kernel.unprivileged_userns_clone=1`, and put that setting in /etc/sysctl.d to keep it."
	case errors.Is(err, errCannotDropRoot):
		return fmt.Sprintf("Halley runs as a root that may not mount, as in most containers (%s). Run it as an ordinary user, or give the container CAP_SYS_ADMIN.", cause)
	case denied && (exists(".dockerenv") || exists("run/.containerenv")):
		return fmt.Sprintf("This container does not allow a sandbox inside it (%s). Start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`, or run Halley outside it.", cause)
	case denied && setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return appArmorMend
	}
	return fmt.Sprintf("bubblewrap did not start (%s). See whether `bwrap --unshare-all --ro-bind / / true` works for an ordinary user: the kernel must allow user namespaces.", cause)
}

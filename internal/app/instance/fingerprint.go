package instance

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"halley/internal/api"
	"halley/internal/config"
	"halley/internal/router"
	"halley/internal/vault"
)

// settingVariables change what a server does, as config.toml does.
var settingVariables = []string{
	"HALLEY_LOCAL_SERVERS", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
}

// SettingVariables names the variables that count as a server's settings.
func SettingVariables() []string { return slices.Clone(settingVariables) }

// KeyVariables names the variables that a server takes credentials from.
func KeyVariables(cfg *config.Config) []string {
	return slices.Concat(router.KeyVariables(cfg), cfg.Notify.Variables(), []string{vault.KeyVariable})
}

// fingerprint sums up what a server would be started with.
func fingerprint(cfg *config.Config, version, executable string) api.Fingerprint {
	// All builds from a checkout may share one version.
	program := []string{version}
	if info, err := os.Stat(executable); err == nil {
		program = append(program, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
	}
	print := api.Fingerprint{
		Program:  digest(program),
		Settings: digest(append(assignments(cfg, settingVariables), cfg.Fingerprint())),
	}
	if keys := assignments(cfg, KeyVariables(cfg)); len(keys) > 0 {
		print.Keys = digest(keys)
	}
	return print
}

func assignments(cfg *config.Config, variables []string) []string {
	var set []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(variables))) {
		if value := cfg.Env(name); value != "" {
			set = append(set, name+"="+value)
		}
	}
	return set
}

func digest(parts []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:12])
}

// differences names, for a sentence, what a server has that a command would
// not have given it.
func differences(server api.ServerInfo, wanted api.Fingerprint) []string {
	var names []string
	if server.Fingerprint.Program != wanted.Program {
		names = append(names, "another build of Halley")
	}
	if server.Fingerprint.Settings != wanted.Settings {
		names = append(names, "other settings")
	}
	// The keys of a service are meant to be missing from the user's shell.
	if server.Fingerprint.Keys != wanted.Keys && (server.Background || wanted.Keys != "") {
		names = append(names, "other keys")
	}
	return names
}

package service

import (
	"maps"
	"slices"
	"unicode/utf8"
)

func (m Machine) variables(options Options, earlier map[string]string) (map[string]string, error) {
	variables := map[string]string{}
	maps.Copy(variables, earlier)
	for _, name := range options.Settings {
		delete(variables, name)
	}
	for _, name := range slices.Concat(options.Settings, options.Keys) {
		value := m.Config.Env(name)
		if !utf8.ValidString(value) {
			return nil, refusal("The variable %s is not UTF-8 text, and cannot be saved. Set it again.", name)
		}
		if value != "" {
			variables[name] = value
		}
	}
	// The shell may have given it relative to its own folder.
	variables["HALLEY_HOME"] = m.Config.Home
	return variables, nil
}

// Outdated names those of the keys whose value here is not the service's.
func (m Machine) Outdated(keys []string) []string {
	record, err := Read(m.Config.Home)
	return slices.DeleteFunc(slices.Clone(keys), func(name string) bool {
		value := m.Config.Env(name)
		return err != nil || value == "" || value == record.Variables[name]
	})
}

func names(variables map[string]string) []string { return slices.Sorted(maps.Keys(variables)) }

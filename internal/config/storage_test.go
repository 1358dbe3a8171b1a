package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"halley/internal/config"
)

func TestStorageSettings(t *testing.T) {
	const day = 24 * time.Hour
	for setting, want := range map[string]struct {
		limit config.Size
		age   time.Duration
		fault string
	}{
		``:                         {limit: 10e9},
		`task_limit = "2.5 gb"`:    {limit: 2.5e9},
		`task_limit = "1GiB"`:      {limit: 1 << 30},
		`task_limit = "Off"`:       {limit: config.NoLimit},
		`prune_after = "90d"`:      {limit: 10e9, age: 90 * day},
		`prune_after = "2 Weeks"`:  {limit: 10e9, age: 14 * day},
		`prune_after = "off"`:      {limit: 10e9},
		`task_limit = "1,5GB"`:     {fault: "with its unit"},
		`task_limit = "10"`:        {fault: "with its unit"},
		`task_limit = "-1GB"`:      {fault: "with its unit"},
		`task_limit = ""`:          {fault: "with its unit"},
		`task_limit = "99EB"`:      {fault: "with its unit"},
		`prune_after = "3m"`:       {fault: "hours, days or weeks"},
		`prune_after = "0d"`:       {fault: "above 0"},
		`prune_after = "90"`:       {fault: "hours, days or weeks"},
		`prune_after = "9999999w"`: {fault: "hours, days or weeks"},
	} {
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte("[storage]\n"+setting), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load(func(name string) string { return map[string]string{"HALLEY_HOME": home}[name] })
		switch {
		case (err != nil) != (want.fault != ""), err != nil && !strings.Contains(err.Error(), want.fault):
			t.Errorf("%s: got the error %v, want %q", setting, err, want.fault)
		case err == nil && (cfg.Storage.TaskLimit() != want.limit || cfg.Storage.PruneAge() != want.age):
			t.Errorf("%s: got %d and %v", setting, cfg.Storage.TaskLimit(), cfg.Storage.PruneAge())
		}
	}
}

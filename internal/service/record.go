package service

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"

	"halley/internal/config"
)

// ErrNotInstalled says that the home has no service.
var ErrNotInstalled = errors.New("No service is installed for this home. `halley service install` installs one.")

// Record is what a home keeps of its service.
type Record struct {
	Manager Manager `toml:"manager"`
	Name    string  `toml:"name"`
	// File is the unit or the property list.
	File   string `toml:"file"`
	Listen string `toml:"listen"`
	// Variables are the server's environment. They are here because anyone on
	// the machine can read a unit.
	Variables map[string]string `toml:"variables"`
}

// RecordFile is where a home's record is kept.
func RecordFile(home string) string { return filepath.Join(home, "service.toml") }

// Installed reports whether the system starts this home's server by itself.
func Installed(cfg *config.Config) bool {
	record, err := Read(cfg.Home)
	return err == nil && belongs(record.File, cfg.Home)
}

// Read returns a home's record, or ErrNotInstalled.
func Read(home string) (Record, error) {
	var record Record
	text, err := os.ReadFile(RecordFile(home))
	if errors.Is(err, fs.ErrNotExist) {
		return record, ErrNotInstalled
	}
	if err != nil {
		return record, err
	}
	// The parser's message could quote a key.
	if toml.Unmarshal(text, &record) != nil || record.Name == "" || record.File == "" {
		return Record{}, &config.Error{Message: fmt.Sprintf("%s is damaged. Remove it, and run `halley service install` again.", RecordFile(home))}
	}
	return record, nil
}

func (r Record) write(home string) error {
	text, err := toml.Marshal(r)
	if err != nil {
		return err
	}
	return replaceFile(RecordFile(home), append([]byte("# Written by `halley service install`. It holds keys.\n"), text...), 0o600)
}

// replaceFile never leaves a file half written, or for a moment open to others.
func replaceFile(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".halley-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// Missing is for whoever sets a timer in a home with no service.
const Missing = "No service is installed, so after a reboot or a logout nothing runs on time until the next `halley` command: `halley service install` mends that."

package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"halley/internal/event"
)

// parseShare reads DIR, DIR:ro or DIR:rw. Only those endings count, so a colon
// can be part of a name or follow a drive's letter.
func parseShare(text string) (event.Share, error) {
	path, writable := strings.CutSuffix(text, ":rw")
	if !writable {
		path = strings.TrimSuffix(text, ":ro")
	}
	path, err := existingFolder(path)
	return event.Share{Path: path, Writable: writable}, err
}

// parseRepo passes an address on as it is, for the server to judge.
func parseRepo(text string) (string, error) {
	folder, err := existingFolder(text)
	if err == nil {
		return folder, nil
	}
	if user, _, found := strings.Cut(text, ":"); strings.Contains(text, "://") || found && strings.Contains(user, "@") {
		return text, nil
	}
	return "", fmt.Errorf("%w; give a folder, or a whole address such as https://github.com/OWNER/NAME", err)
}

// existingFolder makes a path absolute, since the server works elsewhere.
func existingFolder(path string) (string, error) {
	if path == "" {
		return "", errors.New("it cannot be empty")
	}
	// No shell expands the tilde of --share=~/notes.
	if rest, found := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/"); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	switch info, err := os.Stat(absolute); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no folder %s", absolute)
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s is not a folder, and --file gives a single file", absolute)
	case !utf8.ValidString(absolute):
		return "", errors.New("its path is not UTF-8, so rename the folder")
	}
	return absolute, nil
}

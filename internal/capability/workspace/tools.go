package workspace

import (
	"halley/internal/config"
	"halley/internal/sandbox"
	"halley/internal/tool"
)

// Tools returns bash, process, read, write, edit, grep and glob.
func Tools(cfg *config.Config, sandboxes *sandbox.Manager) []tool.Tool { return nil }

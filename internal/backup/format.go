package backup

import "time"

// An archive is a tar file under gzip, with these entries in this order.
const (
	headName = "halley-backup.json"
	// tablesFolder has NAME/PART.jsonl: the names of the columns, and then a line
	// for each row.
	tablesFolder = "tables/"
	// homeFolder has files of the home, a folder before what it holds.
	homeFolder = "home/"
	tailName   = "end.json"
)

const (
	// format changes when an older Halley would misread an archive.
	format = 1
	// partSize is where a table's part ends, since tar needs to know sizes first.
	partSize = 1 << 20
	// maxPart and maxNote bound what a reader holds in memory.
	maxPart = 256 << 20
	maxNote = 1 << 20
	// maxListed is how many of the files left out are named.
	maxListed = 100
)

// What an archive holds of a home.
const (
	settingsName    = "config.toml"
	keyName         = "vault.key"
	tasksFolder     = "tasks"
	schedulesFolder = "schedules"
)

type head struct {
	Format  int       `json:"format"`
	Schema  int64     `json:"schema"`
	Created time.Time `json:"created"`
}

// Summary says what an archive holds, and is its last entry.
type Summary struct {
	Created time.Time `json:"created"`
	Tasks   int       `json:"tasks"`
	Secrets int       `json:"secrets"`
	// HasKey says that the vault's key is in it.
	HasKey bool `json:"has_key"`
	// Flawed counts the files that are not in it as they were, and Flaws has the first.
	Flawed int    `json:"flawed"`
	Flaws  []Flaw `json:"flaws"`
}

// Flaw is a file that could not be copied faithfully.
type Flaw struct {
	// Path is relative to the home.
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (s *Summary) note(path, reason string) {
	if s.Flawed++; len(s.Flaws) < maxListed {
		s.Flaws = append(s.Flaws, Flaw{Path: path[:min(len(path), 1000)], Reason: reason})
	}
}

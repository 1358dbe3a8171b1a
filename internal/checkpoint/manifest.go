package checkpoint

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"halley/internal/sandbox"
	"halley/internal/store"
)

// A manifest is one blob: the heading, and then a line of JSON for each entry of
// the workspace, in the order of a walk. The content of a small file that is new
// follows its line, so that many files cost one sync.
const heading = "halley checkpoint 1\n"

// record is a line of a manifest. Names are bytes, since they need not be UTF-8.
type record struct {
	Name     []byte      `json:"name"`
	Mode     fs.FileMode `json:"mode"`
	Modified int64       `json:"modified"`
	Target   []byte      `json:"target,omitempty"`
	content
}

// content says where the bytes of a file are.
type content struct {
	Size int64  `json:"size,omitempty"`
	Hash string `json:"hash,omitempty"`
	// Blob holds them from Offset on. Without a blob, they follow the line.
	Blob   string `json:"blob,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	// Stamp is the file's changeStamp, or 0 if a later write could have the same.
	Stamp int64 `json:"stamp,omitempty"`
}

func recordOf(entry sandbox.Entry) record {
	return record{Name: []byte(entry.Name), Mode: entry.Mode, Modified: entry.Modified.UnixNano(), Target: []byte(entry.Target)}
}

func (r record) entry() sandbox.Entry {
	return sandbox.Entry{Name: string(r.Name), Mode: r.Mode, Modified: time.Unix(0, r.Modified), Target: string(r.Target)}
}

// manifest reads records one at a time.
type manifest struct {
	name   string
	file   *os.File
	lines  *bufio.Reader
	offset int64
}

func openManifest(blobs store.Blobs, name string) (*manifest, error) {
	file, err := blobs.Open(name)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewReader(file)
	if first, _ := lines.ReadSlice('\n'); string(first) != heading {
		return nil, errors.Join(errors.New("it is damaged, or a newer Halley made it"), file.Close())
	}
	return &manifest{name: name, file: file, lines: lines, offset: int64(len(heading))}, nil
}

// next returns a record whose content names its blob, or io.EOF after the last.
func (m *manifest) next() (record, error) {
	var r record
	line, err := m.lines.ReadBytes('\n')
	if len(line) == 0 {
		return r, err
	}
	if err := json.Unmarshal(line, &r); err != nil {
		return r, fmt.Errorf("it is damaged: %w", err)
	}
	m.offset += int64(len(line))
	if r.Blob != "" || r.Size == 0 {
		return r, nil
	}
	r.Blob, r.Offset = m.name, m.offset
	m.offset += r.Size
	if _, err := m.lines.Discard(int(r.Size)); err != nil {
		return r, fmt.Errorf("it is damaged: %w", io.ErrUnexpectedEOF)
	}
	return r, nil
}

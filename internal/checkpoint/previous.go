package checkpoint

import (
	"bytes"
	"slices"

	"halley/internal/store"
)

// predecessor is the previous checkpoint, read in step with the walk. One that
// cannot be read only makes the new one larger.
type predecessor struct {
	manifest *manifest
	blobs    store.Blobs
	// ahead is the next record, unless ended.
	ahead record
	ended bool
	// passed says that a record had no entry in the walk.
	passed bool
	exists map[string]bool
}

func openPredecessor(blobs store.Blobs, name string) *predecessor {
	p := &predecessor{blobs: blobs, ended: true, exists: map[string]bool{}}
	if name == "" {
		return p
	}
	var err error
	if p.manifest, err = openManifest(blobs, name); err == nil {
		p.advance()
	}
	return p
}

func (p *predecessor) close() {
	if p.manifest != nil {
		_ = p.manifest.file.Close()
	}
}

func (p *predecessor) advance() {
	var err error
	p.ahead, err = p.manifest.next()
	p.ended = err != nil
}

// find returns the record with that name, or an empty one. Names must be asked
// for in the order of a walk.
func (p *predecessor) find(name []byte) record {
	for !p.ended && walkOrder(p.ahead.Name, name) < 0 {
		p.passed = true
		p.advance()
	}
	if p.ended || !bytes.Equal(p.ahead.Name, name) {
		return record{}
	}
	found := p.ahead
	p.advance()
	if found.Blob != "" && !p.has(found.Blob) {
		return record{}
	}
	return found
}

func (p *predecessor) has(blob string) bool {
	if _, known := p.exists[blob]; !known {
		p.exists[blob] = p.blobs.Has(blob)
	}
	return p.exists[blob]
}

// allFound reports whether the walk has met every record.
func (p *predecessor) allFound() bool { return p.manifest != nil && p.ended && !p.passed }

// walkOrder puts "a/b" before "a.txt", which comparing whole paths does not.
func walkOrder(a, b []byte) int {
	slash := []byte("/")
	return slices.CompareFunc(bytes.Split(a, slash), bytes.Split(b, slash), bytes.Compare)
}

package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"halley/internal/store"
	"halley/internal/tool"
)

func refusal(format string, args ...any) error {
	return &tool.InputError{Message: fmt.Sprintf(format, args...)}
}

func damaged(cause error) error {
	if refused, ok := errors.AsType[*tool.InputError](cause); ok {
		return refused
	}
	if errors.Is(cause, context.Canceled) {
		return cause
	}
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return refusal("The backup is cut short.")
	}
	return refusal("The backup is damaged: %.300s.", cause.Error())
}

// reader reads an archive's entries between its head and its tail.
type reader struct {
	ctx      context.Context
	unpacked *gzip.Reader
	tar      *tar.Reader
	head     head
	// entry is the one that Read reads.
	entry *tar.Header
}

func newReader(ctx context.Context, archive io.Reader) (*reader, error) {
	foreign := refusal("This is not a backup that `halley backup` made, or its beginning is damaged.")
	unpacked, err := gzip.NewReader(archive)
	if err != nil {
		return nil, foreign
	}
	unpacked.Multistream(false)
	r := &reader{ctx: ctx, unpacked: unpacked, tar: tar.NewReader(unpacked)}
	if err := r.next(); err != nil {
		return nil, err
	}
	switch {
	case r.entry.Name != headName || r.decode(&r.head) != nil || r.head.Format < 1 || r.head.Schema < 1:
		return nil, foreign
	case r.head.Format > format || r.head.Schema > store.SchemaVersion():
		return nil, refusal("A newer Halley made this backup (format %d, schema %d; this one knows %d and %d). Upgrade Halley to restore it.",
			r.head.Format, r.head.Schema, format, store.SchemaVersion())
	}
	return r, r.next()
}

func (r *reader) next() (err error) {
	if r.entry, err = r.tar.Next(); err != nil {
		return damaged(err)
	}
	return r.ctx.Err()
}

// Read tells the archive's faults from those of the place that it is copied to.
func (r *reader) Read(into []byte) (int, error) {
	n, err := r.tar.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, damaged(err)
	}
	if err == nil {
		err = r.ctx.Err()
	}
	return n, err
}

func (r *reader) decode(value any) error {
	return json.NewDecoder(io.LimitReader(r, maxNote)).Decode(value)
}

// finish reads the tail, and on to the checksum of the whole.
func (r *reader) finish() (Summary, error) {
	if r.entry.Name != tailName {
		return Summary{}, damaged(fmt.Errorf("%q has no place in it", r.entry.Name))
	}
	var end Summary
	err := r.decode(&end)
	if err == nil {
		// Only padding follows.
		if _, err = io.CopyN(io.Discard, r.unpacked, maxNote); err == nil {
			err = errors.New("it goes on after its end")
		} else if errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if err != nil {
		return Summary{}, damaged(err)
	}
	return end, nil
}

// check reads an archive through, and says what it holds if it is whole.
func check(ctx context.Context, archive io.Reader) (Summary, error) {
	r, err := newReader(ctx, archive)
	for err == nil && r.entry.Name != tailName {
		err = r.next()
	}
	if err != nil {
		return Summary{}, err
	}
	return r.finish()
}

package document

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	maxPDFTime = time.Minute
	// maxPDFMemoryPages is 512 MB in WebAssembly's pages.
	maxPDFMemoryPages = 512 << 20 / (64 << 10)
)

// pdfEngine runs PDFium as WebAssembly, with no files and no network. Each
// document gets a fresh instance, and one is read at a time to bound memory.
type pdfEngine struct {
	turn     chan struct{}
	folder   string
	inMemory func() wazero.CompilationCache
}

func newPDFEngine(folder string) *pdfEngine {
	return &pdfEngine{turn: make(chan struct{}, 1), folder: folder, inMemory: sync.OnceValue(wazero.NewCompilationCache)}
}

// openCache returns the store of compiled code, which takes seconds to make.
// One on disk is closed after each document, to give its memory back.
func (e *pdfEngine) openCache() (cache wazero.CompilationCache, release func()) {
	if e.folder != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(e.folder); err == nil {
			return cache, func() { cache.Close(context.Background()) }
		}
	}
	return e.inMemory(), func() {}
}

func (e *pdfEngine) read(ctx context.Context, content []byte) (Document, error) {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return Document{}, ctx.Err()
	}
	// Compiling takes hundreds of megabytes, which an idle server would keep.
	defer debug.FreeOSMemory()
	cache, release := e.openCache()
	defer release()

	running, stop := context.WithCancel(ctx)
	defer stop()
	pool, err := webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(running, runtime.GOMAXPROCS(0)),
		MaxTotal: 1,
		// Without an FSConfig of its own, PDFium is given the whole disk.
		FSConfig: wazero.NewFSConfig(),
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithCompilationCache(cache).WithMemoryLimitPages(maxPDFMemoryPages).WithCloseOnContextDone(true),
	})
	if err != nil {
		return Document{}, fmt.Errorf("the PDF engine did not start: %w", err)
	}
	defer pool.Close()
	instance, err := pool.GetInstanceWithContext(running)
	if err != nil {
		return Document{}, fmt.Errorf("the PDF engine did not start: %w", err)
	}
	defer instance.Close()

	defer time.AfterFunc(maxPDFTime, stop).Stop()
	doc, err := readPDF(running, instance, content)
	switch {
	case ctx.Err() != nil:
		return Document{}, ctx.Err()
	case err != nil && running.Err() != nil:
		return Document{}, fmt.Errorf("the PDF gave no text within %.0f seconds", maxPDFTime.Seconds())
	}
	return doc, err
}

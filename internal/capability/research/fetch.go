package research

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"halley/internal/document"
	"halley/internal/egress"
	"halley/internal/tool"
)

//go:embed fetch_url.md
var fetchDescription string

type fetchArgs struct {
	URL     string `json:"url"`
	Extract string `json:"extract,omitempty" jsonschema:"maxLength=1000" jsonschema_description:"Keywords; returns only the passages that match"`
}

// Option changes how the tools work.
type Option func(*fetcher)

// WithCache keeps the compiled PDF engine under Halley's cache folder. Without
// it, each process spends seconds on its first PDF and holds the result.
func WithCache(folder string) Option {
	return func(f *fetcher) { f.reader = document.NewReader(filepath.Join(folder, "pdf")) }
}

// Network is what fetch_url asks of *egress.Proxy.
type Network interface {
	ReadingClient(egress.Origin) *http.Client
}

// Tools returns fetch_url.
func Tools(network Network, options ...Option) []tool.Tool {
	f := &fetcher{network: network, reader: document.NewReader("")}
	for _, option := range options {
		option(f)
	}
	return []tool.Tool{tool.New(tool.Spec[fetchArgs]{
		Name:        "fetch_url",
		Description: fetchDescription,
		Effect:      tool.Always[fetchArgs](tool.Read),
		Run:         f.run,
	})}
}

type fetcher struct {
	network Network
	reader  *document.Reader
}

func (f *fetcher) run(ctx context.Context, call *tool.Call, args fetchArgs) (tool.Result, error) {
	address, err := parseURL(args.URL)
	if err != nil {
		return tool.Result{}, err
	}
	client := f.network.ReadingClient(egress.Origin{Owner: call.Owner, Task: call.Task, Call: call.ID})
	result, err := f.fetch(ctx, client, address, strings.TrimSpace(args.Extract))
	if ctx.Err() != nil {
		return tool.Result{}, ctx.Err()
	}
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s was not read, so do not cite it: %w", display(address), err)
	}
	return result, nil
}

func (f *fetcher) fetch(ctx context.Context, client *http.Client, address *url.URL, extract string) (tool.Result, error) {
	visit := newVisit(client, f.reader)
	for {
		input, err := visit.download(ctx, address)
		if err != nil {
			return tool.Result{}, err
		}
		if isImage(input.MediaType()) {
			return presentImage(input)
		}
		doc, err := f.reader.Read(ctx, input)
		if _, unsupported := errors.AsType[*document.UnsupportedError](err); unsupported {
			return tool.Result{}, fmt.Errorf("%w. fetch_url reads web pages, PDFs, text and PNG, JPEG, GIF or WebP images. Look for it in one of those forms, or ask the user for the file.", err)
		}
		switch {
		case err != nil:
			return tool.Result{}, fmt.Errorf("%w. %s", err, tryAnother)
		case doc.MovesTo != nil && doc.Barrier != document.Challenge:
			if err := visit.redirect(doc.MovesTo); err != nil {
				return tool.Result{}, err
			}
			address = doc.MovesTo
			continue
		case doc.Barrier != "":
			return tool.Result{}, barrierError(doc.Barrier)
		case strings.TrimSpace(doc.Text) == "":
			return tool.Result{}, errors.New("it has no text. " + tryAnother)
		}
		return present(doc, display(input.URL), extract, time.Now().UTC()), nil
	}
}

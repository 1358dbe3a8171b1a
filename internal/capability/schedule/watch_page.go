package schedule

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"

	"golang.org/x/net/publicsuffix"

	"halley/internal/document"
	"halley/internal/egress"
)

const maxPageBytes = 25 << 20

// readPage returns a page's text, so that its scripts and markup may change
// unseen. A file that has no text is known by its hash.
func (s *Service) readPage(ctx context.Context, r record) (string, error) {
	input, err := s.download(ctx, r)
	if err != nil {
		return "", err
	}
	page, err := s.Documents.Read(ctx, input)
	if _, opaque := errors.AsType[*document.UnsupportedError](err); opaque {
		return fmt.Sprintf("A file of type %s, %d bytes, SHA-256 %s", input.MediaType(), len(input.Content), digest(input.Content)), nil
	}
	switch {
	case err != nil:
		return "", err
	case page.Barrier != "":
		return "", fmt.Errorf("the site shows something else in place of the page (%s)", page.Barrier)
	case page.MovesTo != nil:
		return "", fmt.Errorf("the page only leads on to %.200s. Watch that address", page.MovesTo)
	case normalised(page.Whole) == "":
		return "", errors.New("the page has no text, perhaps because scripts draw it")
	}
	return page.Whole, nil
}

func (s *Service) download(ctx context.Context, r record) (document.Input, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.Watch, nil)
	if err != nil {
		return document.Input{}, err
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Halley)")
	client := s.Proxy.ReadingClient(egress.Origin{Owner: r.owner})
	// Some sites set a cookie on the way to a page.
	client.Jar, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return document.Input{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return document.Input{}, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes+1))
	if len(content) > maxPageBytes {
		err = fmt.Errorf("it is larger than %d MB", maxPageBytes>>20)
	}
	return document.Input{Content: content, ContentType: response.Header.Get("Content-Type"), URL: response.Request.URL}, err
}

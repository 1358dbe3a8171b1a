package research

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"time"

	"golang.org/x/net/publicsuffix"

	"halley/internal/document"
)

const (
	maxDownloadBytes = 25 << 20
	maxDownloadTime  = time.Minute
	maxRedirects     = 10

	userAgent = "Mozilla/5.0 (compatible; Halley)"
	accept    = "text/html,application/xhtml+xml,*/*;q=0.8"
)

// visit is the requests of one call. They share cookies, which some sites set
// on the way to a page, and one limit of time and of redirects.
type visit struct {
	client    *http.Client
	reader    *document.Reader
	deadline  time.Time
	redirects int
}

func newVisit(client *http.Client, reader *document.Reader) *visit {
	v := &visit{client: client, reader: reader, deadline: time.Now().Add(maxDownloadTime)}
	client.Jar, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
	client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		// It would tell the next site the query of the last.
		next.Header.Del("Referer")
		return v.redirect(next.URL)
	}
	return v
}

// redirect counts a move to another URL, and prepares that for sending.
func (v *visit) redirect(to *url.URL) error {
	v.redirects++
	to.RawQuery = escapeQuery(to.RawQuery)
	switch {
	case v.redirects > maxRedirects:
		return fmt.Errorf("it redirects more than %d times. %s", maxRedirects, tryAnother)
	case !isWeb(to) || len(to.String()) > maxURLBytes:
		return errors.New("it redirects to something that is not a web address. " + tryAnother)
	}
	return nil
}

func (v *visit) download(ctx context.Context, address *url.URL) (document.Input, error) {
	ctx, cancel := context.WithDeadline(ctx, v.deadline)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return document.Input{}, err
	}
	request.URL.RawQuery = escapeQuery(request.URL.RawQuery)
	request.Header.Set("User-Agent", userAgent)
	request.Header.Set("Accept", accept)
	response, err := v.client.Do(request)
	if err != nil {
		return document.Input{}, networkError(ctx, err)
	}
	defer response.Body.Close()
	if err := v.checkResponse(ctx, response); err != nil {
		return document.Input{}, err
	}

	tooLarge := fmt.Errorf("it is larger than the limit of %d MB. Look for a smaller form of it, or ask the user for the file.", maxDownloadBytes>>20)
	if response.ContentLength > maxDownloadBytes {
		return document.Input{}, tooLarge
	}
	// The transport has undone gzip by now, so the limit is on the real size.
	content, err := io.ReadAll(io.LimitReader(response.Body, maxDownloadBytes+1))
	if err != nil {
		return document.Input{}, networkError(ctx, err)
	}
	if len(content) > maxDownloadBytes {
		return document.Input{}, tooLarge
	}
	return document.Input{Content: content, ContentType: response.Header.Get("Content-Type"), URL: response.Request.URL}, nil
}

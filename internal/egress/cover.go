package egress

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"halley/internal/vault"
)

// cover masks secrets in the response to one request.
type cover struct {
	masker *vault.Masker
	// own holds the secrets of the request's host, which alone can echo them at will.
	own []vault.Revealed
	// askedGzip says that the request invites compression.
	askedGzip, head, socket bool
}

// newCover changes a request so that its response can be masked.
func newCover(out *http.Request, masker *vault.Masker, own []vault.Revealed) *cover {
	c := &cover{masker: masker, own: own, head: out.Method == http.MethodHead, socket: isWebSocket(out)}
	if masker.Empty() {
		return c
	}
	if len(own) > 0 {
		// Ranges would hand over an echo in pieces too small to know.
		for _, name := range []string{"Range", "If-Range", "Request-Range"} {
			out.Header.Del(name)
		}
	}
	// Without the header, net/http asks for gzip and undoes it.
	if accepted := out.Header.Get("Accept-Encoding"); accepted != "" {
		out.Header.Set("Accept-Encoding", "identity")
		if c.askedGzip = strings.Contains(accepted, "gzip") && out.Header.Get("Range") == ""; c.askedGzip {
			out.Header.Set("Accept-Encoding", "gzip")
		}
	}
	return c
}

// apply returns a copy of a response. Trailers stay behind with the original.
func (c *cover) apply(response *http.Response) (*http.Response, error) {
	if c.masker.Empty() {
		return response, nil
	}
	masked := *response
	masked.Status = strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode)))
	masked.Header, masked.Trailer = c.maskHeader(response.Header), nil
	if c.head || response.Body == http.NoBody || c.socket && response.StatusCode == http.StatusSwitchingProtocols {
		return &masked, nil
	}
	var body io.Reader = response.Body
	switch coding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ",")); {
	case coding == "" || coding == "identity":
	case (coding == "gzip" || coding == "x-gzip") && (c.askedGzip || len(c.own) > 0):
		body = &gunzip{from: body}
		masked.Header.Del("Content-Encoding")
	case len(c.own) > 0:
		response.Body.Close()
		return nil, fmt.Errorf("the server answered %d in the encoding %.40q, in which secrets cannot be masked", response.StatusCode, c.masker.String(coding))
	}
	masked.Body = maskedBody{c.masker.Reader(body), response.Body, c.masker}
	masked.ContentLength = -1
	masked.Header.Del("Content-Length")
	return &masked, nil
}

func (c *cover) maskHeader(header http.Header) http.Header {
	masked := make(http.Header, len(header))
	for name, values := range header {
		// net/http has changed the case of a name, which the masker would miss.
		if slices.ContainsFunc(c.own, func(s vault.Revealed) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(s.Value)) }) {
			continue
		}
		for _, value := range values {
			masked[name] = append(masked[name], c.masker.String(value))
		}
	}
	return masked
}

type maskedBody struct {
	from io.Reader
	io.Closer
	masker *vault.Masker
}

func (b maskedBody) Read(p []byte) (int, error) {
	n, err := b.from.Read(p)
	return n, maskError(b.masker, err)
}

// maskError is for errors that quote what a server sent.
func maskError(masker *vault.Masker, err error) error {
	if err != nil {
		if text := masker.String(err.Error()); text != err.Error() {
			return errors.New(text)
		}
	}
	return err
}

// gunzip reads nothing until it is read, so that headers need not wait for the body.
type gunzip struct {
	from   io.Reader
	reader *gzip.Reader
}

func (g *gunzip) Read(p []byte) (n int, err error) {
	if g.reader == nil {
		if g.reader, err = gzip.NewReader(g.from); err != nil {
			return 0, err
		}
	}
	return g.reader.Read(p)
}

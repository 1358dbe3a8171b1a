package research

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"halley/internal/document"
	"halley/internal/egress"
)

const (
	tryAnother = "Try another source."
	// maxComplaintBytes is how much is shown of an API's account of an error.
	maxComplaintBytes = 600
)

func barrierError(barrier document.Barrier) error {
	return fmt.Errorf("the page is %s. Do not try to get round that. %s", barrier, tryAnother)
}

// networkError words a failure to get a whole answer.
func networkError(ctx context.Context, err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if refusal, ok := errors.AsType[*egress.RefusedError](err); ok {
		return refusal
	}
	if ctx.Err() != nil {
		return fmt.Errorf("it did not arrive within %.0f seconds. %s", maxDownloadTime.Seconds(), tryAnother)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return fmt.Errorf("no host is named %s. Check the spelling.", lookup.Name)
		}
		return fmt.Errorf("the name %s could not be looked up. This machine may be offline, or need network.proxy in config.toml.", lookup.Name)
	}
	if failure, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("its certificate is not trusted (%.200q). If a private authority signed it, the user can set network.ca_file in config.toml.", failure.Err.Error())
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the connection ended before the answer was complete. Try once more.")
	}
	// An error about a malformed answer can quote a great deal of it.
	return errors.New(document.Clip(err.Error(), 400))
}

// checkResponse fails for an answer whose body is not the thing asked for.
func (v *visit) checkResponse(ctx context.Context, response *http.Response) error {
	// Cloudflare and AWS WAF mark their challenges, whatever the status.
	if response.Header.Get("Cf-Mitigated") == "challenge" || response.Header.Get("X-Amzn-Waf-Action") != "" {
		return barrierError(document.Challenge)
	}
	if status := response.StatusCode; status != http.StatusOK && status != http.StatusNonAuthoritativeInfo {
		named := strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
		return fmt.Errorf("the server answered %s. %s%s", named, advice(response), v.complaint(ctx, response))
	}
	switch strings.ToLower(response.Header.Get("Content-Encoding")) {
	case "br", "zstd", "deflate", "compress":
		return errors.New("the server sent it compressed in a way that was not asked for. " + tryAnother)
	}
	return nil
}

func advice(response *http.Response) string {
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusForbidden:
		return "It wants a sign-in or payment, or keeps out automated readers. " + tryAnother
	case status == http.StatusNotFound, status == http.StatusGone:
		return "Check the URL, or find the page from a link on the site."
	case status == http.StatusProxyAuthRequired:
		return "The user can give the proxy's user and password in network.proxy in config.toml."
	case status == http.StatusTooManyRequests, status >= 500:
		if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil {
			return fmt.Sprintf("It asks for a wait of %d seconds. %s", seconds, tryAnother)
		}
		return "Try once more later, or use another source."
	case status < 300:
		return "That is not the content itself. " + tryAnother
	}
	return tryAnother
}

// complaint returns what an API says is wrong with a request, from which the
// model can mend it.
func (v *visit) complaint(ctx context.Context, response *http.Response) string {
	content, _ := io.ReadAll(io.LimitReader(response.Body, maxComplaintBytes))
	input := document.Input{Content: content, ContentType: response.Header.Get("Content-Type")}
	if !strings.HasSuffix(input.MediaType(), "json") {
		return ""
	}
	doc, err := v.reader.Read(ctx, input)
	if err != nil {
		return ""
	}
	return "\n" + quote(doc.Text)
}

package research

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

const maxURLBytes = 8000

// parseURL reads a URL as models and people write one: perhaps in angle
// brackets, or without its scheme.
func parseURL(text string) (*url.URL, error) {
	const example = "Give one such as https://example.com/page."
	text = strings.Trim(text, " \t\r\n<>\"`")
	switch {
	case text == "":
		return nil, errors.New("url is empty. " + example)
	case len(text) > maxURLBytes:
		return nil, fmt.Errorf("url is longer than %d bytes", maxURLBytes)
	case strings.HasPrefix(text, "//"):
		text = "https:" + text
	case !hasScheme(text):
		if host, _, _ := strings.Cut(text, "/"); !strings.ContainsAny(strings.Trim(host, "."), ".:") {
			return nil, fmt.Errorf("%q is not a URL. %s For a file of the workspace, use read.", text, example)
		}
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a URL: %w. %s", text, errors.Unwrap(err), example)
	}
	if !isWeb(address) {
		return nil, fmt.Errorf("%q is not an http or https URL. %s For a file of the workspace, use read.", text, example)
	}
	return address, nil
}

// hasScheme tells "mailto:x" from "example.com:8443/a" and "example.com/a:b".
func hasScheme(text string) bool {
	scheme, rest, found := strings.Cut(text, ":")
	return found && !strings.ContainsAny(scheme, "./[") && (rest == "" || rest[0] < '0' || rest[0] > '9')
}

func isWeb(address *url.URL) bool {
	return (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != ""
}

// escapeQuery encodes what a browser would, and net/url sends as it stands.
func escapeQuery(query string) string {
	var escaped strings.Builder
	for _, b := range []byte(query) {
		if b <= ' ' || b >= 0x7f || b == '"' || b == '<' || b == '>' {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// display writes a URL as it is shown and cited: as one word, without a password.
func display(address *url.URL) string {
	shown := *address
	shown.User, shown.RawQuery = nil, escapeQuery(address.RawQuery)
	return shown.String()
}

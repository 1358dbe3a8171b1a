package vault

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/idna"

	"halley/internal/tool"
)

// The limits of a value, in bytes. Masking a shorter one would garble ordinary
// text, and so give it away.
const (
	MinValue = 6
	MaxValue = 8 << 10
)

const (
	maxHeader = 500
	// slot is where a header takes the value.
	slot = "{}"
)

// Secret says where a credential is sent. It never holds the value.
type Secret struct {
	Name string `json:"name"`
	// Host is in lower case, and has a port unless that is 443.
	Host string `json:"host"`
	// Header is like "X-Api-Key: {}". If it is empty the proxy chooses: Basic for
	// git, and otherwise Bearer.
	Header string `json:"header,omitempty"`
	// Variable is given a placeholder in sandboxes, for programs that insist on one.
	Variable string `json:"variable,omitempty"`
	// AskReads makes even a read with this credential need consent.
	AskReads bool      `json:"ask_reads"`
	Updated  time.Time `json:"updated"`
}

// Displaces reports whether s is sent in the place of another secret, which has
// the same host and header and is older.
func (s Secret) Displaces(other Secret) bool {
	header, _ := Revealed{Secret: s}.Field()
	otherHeader, _ := Revealed{Secret: other}.Field()
	return s.Host == other.Host && strings.EqualFold(header, otherHeader) &&
		cmp.Or(s.Updated.Compare(other.Updated), strings.Compare(other.Name, s.Name)) > 0
}

// Revealed is a secret with its value.
type Revealed struct {
	Secret
	Value string `json:"-"`
}

// String keeps the value out of logs and errors.
func (r Revealed) String() string { return r.Name + " for " + r.Host }

// Field returns the header that carries the value.
func (r Revealed) Field() (name, value string) {
	name, template, given := strings.Cut(r.Header, ": ")
	if !given {
		return "Authorization", "Bearer " + r.Value
	}
	return name, strings.Replace(template, slot, r.Value, 1)
}

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	namePattern     = pattern(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
	variablePattern = pattern(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)
	hostPattern     = pattern(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
)

// framingHeaders say how a request is carried, and not who sends it.
var framingHeaders = []string{
	"connection", "content-length", "host", "proxy-authorization", "te", "trailer", "transfer-encoding", "upgrade",
}

// sandboxVariables are those that commands cannot work without.
var sandboxVariables = []string{"HOME", "HTTPS_PROXY", "HTTP_PROXY", "LANG", "LC_CTYPE", "NO_PROXY", "PATH", "SHELL", "SSL_CERT_FILE", "TMPDIR"}

func refuse(format string, args ...any) error {
	return &tool.InputError{Message: fmt.Sprintf(format, args...)}
}

// Checked returns the secret as it would be stored, or why it cannot be.
func (s Secret) Checked() (checked Secret, err error) {
	switch {
	case !namePattern().MatchString(s.Name):
		return s, refuse("A secret's name is up to 64 letters, digits, dots, dashes and underscores, such as github.")
	case s.Variable != "" && !variablePattern().MatchString(s.Variable):
		return s, refuse("Give only the variable's name, such as GH_TOKEN.")
	case slices.Contains(sandboxVariables, strings.ToUpper(s.Variable)):
		return s, refuse("Commands need %s for something else. Choose another variable.", s.Variable)
	}
	if s.Host, err = checkedHost(s.Host); err != nil {
		return s, err
	}
	s.Header, err = checkedHeader(s.Header)
	return s, err
}

// checkedHost also takes a site's address as a browser shows it.
func checkedHost(typed string) (string, error) {
	const advice = "Give the one host that gets the secret as HOST or HOST:PORT, such as api.github.com."
	if typed = strings.TrimSpace(typed); !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	address, err := url.Parse(typed)
	if err != nil || address.User != nil || address.Scheme != "https" && address.Scheme != "http" {
		return "", refuse("That is not a host. " + advice)
	}
	if strings.Trim(address.Path, "/")+address.RawQuery+address.Fragment != "" {
		return "", refuse("A secret goes to every path of its host, so leave the path out. " + advice)
	}
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	if ip, err := netip.ParseAddr(host); err == nil && ip.Zone() == "" {
		host = ip.Unmap().String()
	} else if host, err = idna.Punycode.ToASCII(host); err != nil || len(host) > 253 || !hostPattern().MatchString(host) {
		return "", refuse("That is not a host. " + advice)
	}
	port := map[string]int{"https": 443, "http": 80}[address.Scheme]
	if address.Port() != "" {
		if port, err = strconv.Atoi(address.Port()); err != nil || port < 1 || port > 65535 {
			return "", refuse("A port is a number from 1 to 65535.")
		}
	}
	return strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(port)), ":443"), nil
}

// checkedHeader does not repeat what it refuses, which may be the value itself.
func checkedHeader(typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	name, template, _ := strings.Cut(typed, ":")
	name, template = strings.TrimSpace(name), strings.TrimSpace(template)
	switch {
	case len(typed) > maxHeader || !httpguts.ValidHeaderFieldName(name) || !printable(template) || strings.Count(template, slot) != 1:
		return "", refuse("Write the header on one line, with {} once in the place of the value, such as 'Authorization: Bearer {}'.")
	case slices.Contains(framingHeaders, strings.ToLower(name)):
		return "", refuse("The header %s cannot carry a secret. Use the one that the service names, such as 'X-Api-Key: {}'.", name)
	}
	return name + ": " + template, nil
}

// CheckedValue drops what files and pasting leave around a value, or says why it
// cannot be stored.
func CheckedValue(typed string) (string, error) {
	value := strings.TrimSpace(strings.TrimPrefix(typed, "\ufeff"))
	switch {
	case value == "":
		return "", refuse("The value is empty, so nothing was stored.")
	case len(value) > MaxValue:
		return "", refuse("The value is over %d KB, which is too long for a header.", MaxValue>>10)
	case strings.ContainsAny(value, "\r\n"):
		return "", refuse("The value has more than one line, and a header takes one. Give the token alone.")
	case !printable(value):
		return "", refuse("The value has a character that is not printable ASCII, such as a curly quote or an invisible mark. Copy it again.")
	case len(value) < MinValue:
		return "", refuse("The value has fewer than %d characters, so it could not be masked without garbling other text.", MinValue)
	}
	return value, nil
}

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

package notify

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"halley/internal/config"
	"halley/internal/tool"
)

const (
	maxDestinations     = 20
	maxDestinationBytes = 2048
)

// destination is an address with the credentials for it.
type destination struct {
	config.Address
	// token is a bearer token, or the password for the mail server.
	token      string
	signingKey []byte
	files      bool
}

// Check returns a *tool.InputError if something could not be sent to one of the
// destinations, as far as the settings tell.
func Check(cfg *config.Config, to []string) error {
	if len(to) > maxDestinations {
		return &tool.InputError{Message: fmt.Sprintf("That is more than %d destinations. Send to a mailing list or a topic instead.", maxDestinations)}
	}
	for _, text := range to {
		text = strings.TrimSpace(text)
		if text == config.Nobody && len(to) == 1 {
			continue
		}
		if _, err := resolve(cfg, text); err != nil {
			return &tool.InputError{Message: fmt.Sprintf("Nothing can be sent to %q. %v", Label(text), err)}
		}
	}
	return nil
}

// Label is a destination as it may be shown. The path of a URL and the name of
// a topic are often all that it takes to write there, and are left out.
func Label(to string) string {
	to = strings.TrimSpace(to)
	if scheme, topic, _ := strings.Cut(to, ":"); strings.EqualFold(scheme, "ntfy") {
		if strings.Contains(topic, "/") {
			return "ntfy:" + Label(topic)
		}
		letters := []rune(topic)
		return "ntfy:" + string(letters[:min(len(letters)/2, 4)]) + "…"
	}
	if scheme, _, isURL := strings.Cut(to, "://"); isURL {
		if address, err := url.Parse(to); err == nil {
			return address.Scheme + "://" + address.Host + "/…"
		}
		return line(scheme, 20) + "://…"
	}
	if before, _, hasPath := strings.Cut(to, "/"); hasPath {
		return line(before, 80) + "/…"
	}
	return line(to, 254)
}

// recipients returns those of the destinations, or else of the defaults, that
// take that kind. They are sorted, so that transactions lock them in one order.
func recipients(cfg *config.Config, to []string, kind Kind) []string {
	if len(to) == 0 {
		to = cfg.Notify.To
	}
	var chosen []string
	for _, text := range to {
		text = strings.TrimSpace(text)
		kinds := cfg.Notify.Destinations[text].Kinds
		if text != config.Nobody && (len(kinds) == 0 || kind == Test || slices.Contains(kinds, string(kind))) {
			chosen = append(chosen, text)
		}
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

// resolve reads the settings anew for each attempt, so that mending them mends
// the deliveries that wait.
func resolve(cfg *config.Config, text string) (destination, error) {
	named, isNamed := cfg.Notify.Destinations[text]
	switch {
	case len(text) > maxDestinationBytes:
		return destination{}, fmt.Errorf("A destination has at most %d bytes.", maxDestinationBytes)
	case text == config.Nobody:
		return destination{}, errors.New("It turns notifications off, so give it alone.")
	case !isNamed && config.IsDestinationName(text):
		return destination{}, cfg.Notify.UnknownName(text)
	case !isNamed:
		named.To = text
	}
	hidden, err := variable(cfg, named.ToEnv)
	if err != nil {
		return destination{}, err
	}
	to := destination{files: named.Files == nil || *named.Files}
	if to.Address, err = cfg.Notify.Address(cmp.Or(hidden, named.To)); err != nil {
		return to, err
	}
	if err := to.CheckWritten(); err != nil && hidden == "" {
		return to, err
	}
	switch to.Channel {
	case config.ByEmail:
		named.TokenEnv = cfg.Notify.SMTP.PasswordEnv
	case config.ByNtfy:
		// The token of one server must not go to another.
		if strings.HasPrefix(to.Target, cfg.Notify.NtfyServer()) {
			named.TokenEnv = cmp.Or(named.TokenEnv, cfg.Notify.Ntfy.TokenEnv)
		}
	case config.ByWebhook:
		if to.signingKey, err = signingKey(cfg, cmp.Or(named.SigningKeyEnv, cfg.Notify.Webhook.SigningKeyEnv)); err != nil {
			return to, err
		}
	}
	to.token, err = variable(cfg, named.TokenEnv)
	return to, err
}

func variable(cfg *config.Config, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	if value := cfg.Env(name); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("The variable %s, which config.toml names, is not set where Halley's server runs. Export it; for a service, then run `halley service install` again.", name)
}

func signingKey(cfg *config.Config, name string) ([]byte, error) {
	text, err := variable(cfg, name)
	encoded, isEncoded := strings.CutPrefix(text, "whsec_")
	if !isEncoded {
		return []byte(text), err
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return nil, fmt.Errorf("The key in %s begins with whsec_, but the rest is not base64. Copy it again.", name)
	}
	return key, nil
}

// redact takes the destination's credentials out of what a server said.
func (d destination) redact(text string) string {
	secrets := []string{d.token, string(d.signingKey)}
	if address, err := url.Parse(d.Target); err == nil && d.Channel != config.ByEmail {
		password, _ := address.User.Password()
		secrets = append(secrets, password, address.RawQuery)
		// Shorter parts are words such as "api", which the reply needs.
		for _, part := range strings.FieldsFunc(address.RequestURI()+address.Path, func(r rune) bool { return strings.ContainsRune("/?&=", r) }) {
			if len(part) >= 6 {
				secrets = append(secrets, part)
			}
		}
	}
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return text
}

package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"slices"
	"strings"
)

// Nobody is the destination that stands for none, in place of the defaults.
const Nobody = "none"

// Notify says where results and requests are sent.
type Notify struct {
	// To is told of the tasks that name no destination.
	To           []string               `toml:"to"`
	SMTP         SMTP                   `toml:"smtp"`
	Ntfy         Ntfy                   `toml:"ntfy"`
	Webhook      Webhook                `toml:"webhook"`
	Destinations map[string]Destination `toml:"destinations"`
}

// SMTP is the server that mail is handed to.
type SMTP struct {
	Host string `toml:"host"`
	Port int    `toml:"port"`
	// Security is "starttls", "tls" or "none".
	Security    string `toml:"security"`
	From        string `toml:"from"`
	Username    string `toml:"username"`
	PasswordEnv string `toml:"password_env"`
}

// Filled returns the settings with their defaults.
func (s SMTP) Filled() SMTP {
	if s.Security == "" && s.Port == 465 {
		s.Security = "tls"
	}
	s.Security = cmp.Or(s.Security, "starttls")
	s.Port = cmp.Or(s.Port, map[string]int{"starttls": 587, "tls": 465, "none": 25}[s.Security])
	s.From = cmp.Or(s.From, s.Username)
	return s
}

// Ntfy is the server of the topics that are given without one.
type Ntfy struct {
	URL      string `toml:"url"`
	TokenEnv string `toml:"token_env"`
}

// Webhook holds what applies to every webhook.
type Webhook struct {
	SigningKeyEnv string `toml:"signing_key_env"`
}

// Destination is an address with a name.
type Destination struct {
	To string `toml:"to"`
	// ToEnv names a variable that holds the address, for one that is a secret.
	ToEnv         string `toml:"to_env"`
	TokenEnv      string `toml:"token_env"`
	SigningKeyEnv string `toml:"signing_key_env"`
	// Kinds limits what it is sent. Empty means everything.
	Kinds []string `toml:"kinds"`
	Files *bool    `toml:"files"`
}

// Variables names the variables that notifications take credentials from.
func (n Notify) Variables() []string {
	names := []string{n.SMTP.PasswordEnv, n.Ntfy.TokenEnv, n.Webhook.SigningKeyEnv}
	for _, named := range n.Destinations {
		names = append(names, named.ToEnv, named.TokenEnv, named.SigningKeyEnv)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Channel is a way to reach the user.
type Channel string

// The channels.
const (
	ByEmail   Channel = "email"
	ByNtfy    Channel = "ntfy"
	ByWebhook Channel = "webhook"
)

// Address is where a notification goes.
type Address struct {
	Channel Channel
	// Target is a mail address, a topic's URL or a webhook's.
	Target string
}

// IsDestinationName reports whether text could only be the name of a destination.
func IsDestinationName(text string) bool { return isBareKey(text) }

// Address reads a mail address, ntfy:TOPIC, ntfy:URL or a webhook's URL. No
// error repeats the text, which may be a secret.
func (n Notify) Address(text string) (Address, error) {
	scheme, rest, _ := strings.Cut(text, ":")
	switch strings.ToLower(scheme) {
	case "ntfy":
		return n.topic(strings.TrimSpace(rest))
	case "http", "https":
		if _, ok := parseURL(text, "http", "https"); !ok || strings.Contains(text, " ") {
			return Address{}, errors.New("The webhook's URL is not valid. Write it like https://example.com/hook, with no spaces.")
		}
		return Address{ByWebhook, text}, nil
	case "mailto":
		text = rest
	}
	if !strings.Contains(text, "@") || strings.Contains(text, "://") {
		return Address{}, errors.New("A destination is a mail address, ntfy:TOPIC, a URL that begins with https://, or a name from [notify.destinations].")
	}
	parsed, err := mail.ParseAddress(text)
	if err != nil {
		return Address{}, errors.New("The mail address is not valid. Write it like ada@example.com, and give each address by itself.")
	}
	if n.SMTP.Host == "" {
		return Address{}, errors.New("Mail needs a server. Add [notify.smtp] to config.toml, with host, username and password_env.")
	}
	return Address{ByEmail, strings.Trim((&mail.Address{Address: parsed.Address}).String(), "<>")}, nil
}

// NtfyServer is the URL that a topic's name is added to.
func (n Notify) NtfyServer() string {
	return strings.TrimRight(cmp.Or(n.Ntfy.URL, "https://ntfy.sh"), "/") + "/"
}

func (n Notify) topic(text string) (Address, error) {
	if !strings.Contains(text, "/") {
		text = n.NtfyServer() + text
	}
	address, ok := parseURL(text, "http", "https")
	topic := text[strings.LastIndex(text, "/")+1:]
	if !ok || !strings.HasSuffix(address.Path, "/"+topic) || !isBareKey(topic) || len(topic) > 64 {
		return Address{}, errors.New("Write ntfy:TOPIC or ntfy:https://SERVER/TOPIC. A topic has 1 to 64 letters, digits, - and _.")
	}
	return Address{ByNtfy, text}, nil
}

// CheckWritten refuses an address that may not be written down in the clear.
func (a Address) CheckWritten() error {
	if address, ok := parseURL(a.Target, "http", "https"); ok && address.User != nil {
		return errors.New("The URL holds a password, which would be stored as it is. Put the URL in a variable, and name that as to_env under [notify.destinations.NAME].")
	}
	return nil
}

// UnknownName explains that no destination has the name.
func (n Notify) UnknownName(name string) error {
	advice := "Give a mail address, ntfy:TOPIC or a URL, or add [notify.destinations.NAME] to config.toml."
	var names []string
	for known := range n.Destinations {
		names = append(names, known)
	}
	if slices.Sort(names); len(names) > 0 {
		advice = Suggest(name, names)
	}
	return fmt.Errorf("No destination is named %.64q. %s", name, advice)
}

func (c *Config) checkNotify() error {
	notify, key := c.Notify, Key{"notify"}
	if address, ok := parseURL(notify.NtfyServer(), "http", "https"); !ok || address.User != nil || address.RawQuery != "" {
		return c.ErrorAt(Key{"notify", "ntfy", "url"}, `notify.ntfy.url must be a server's URL with no password, such as "https://ntfy.example.com".`)
	}
	err := cmp.Or(
		c.checkSMTP(),
		c.checkVariableName(Key{"notify", "ntfy", "token_env"}, notify.Ntfy.TokenEnv),
		c.checkVariableName(Key{"notify", "webhook", "signing_key_env"}, notify.Webhook.SigningKeyEnv))
	for _, name := range inFileOrder(c, key.with("destinations"), notify.Destinations) {
		err = cmp.Or(err, c.checkDestination(name))
	}
	for _, to := range notify.To {
		if _, named := notify.Destinations[to]; named || err != nil {
			continue
		}
		if IsDestinationName(to) {
			return c.ErrorAt(key.with("to"), "%v", notify.UnknownName(to))
		}
		err = c.checkAddress(key.with("to"), to)
	}
	return err
}

func (c *Config) checkAddress(key Key, text string) error {
	address, err := c.Notify.Address(text)
	if err = cmp.Or(err, address.CheckWritten()); err != nil {
		return c.ErrorAt(key, "%s cannot be used. %v", key, err)
	}
	return nil
}

func (c *Config) checkVariableName(key Key, name string) error {
	if name != "" && !isVariableName(name) {
		return c.ErrorAt(key, "%s takes the name of an environment variable, without $, and not its value.", key)
	}
	return nil
}

func (c *Config) checkSMTP() error {
	if c.Notify.SMTP == (SMTP{}) {
		return nil
	}
	smtp, key := c.Notify.SMTP.Filled(), Key{"notify", "smtp"}
	securities := []string{"starttls", "tls", "none"}
	_, _, withoutPort := net.SplitHostPort(smtp.Host)
	_, badSender := mail.ParseAddress(smtp.From)
	switch {
	case withoutPort == nil || !isAddress(smtp.Host):
		return c.ErrorAt(key.with("host"), `notify.smtp.host must be a host alone, such as "smtp.example.com". The port has its own setting.`)
	case !slices.Contains(securities, smtp.Security):
		return c.ErrorAt(key.with("security"), "%q is not a kind of security. %s", smtp.Security, Suggest(smtp.Security, securities))
	case smtp.Port < 1 || smtp.Port > 65535:
		return c.ErrorAt(key.with("port"), "notify.smtp.port must be from 1 to 65535.")
	case badSender != nil:
		return c.ErrorAt(key.with("from"), `notify.smtp.from must be the sender's address, such as "Halley <halley@example.com>".`)
	case (smtp.Username == "") != (smtp.PasswordEnv == ""):
		return c.ErrorAt(key, "notify.smtp needs both username and password_env, or neither.")
	case smtp.Username != "" && smtp.Security == "none" && !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, smtp.Host):
		return c.ErrorAt(key.with("security"), `the password would cross the network unencrypted. Use security = "starttls" or "tls".`)
	}
	return c.checkVariableName(key.with("password_env"), smtp.PasswordEnv)
}

func (c *Config) checkDestination(name string) error {
	named, key := c.Notify.Destinations[name], Key{"notify", "destinations", name}
	switch {
	case !IsDestinationName(name) || name == Nobody:
		return c.ErrorAt(key, "a destination's name has only letters, digits, - and _, and is not %q.", Nobody)
	case (named.To == "") == (named.ToEnv == ""):
		return c.ErrorAt(key, "%s needs either to, with an address, or to_env, with a variable that holds one.", key)
	}
	kinds := []string{"result", "request", "failure"}
	for _, kind := range named.Kinds {
		if !slices.Contains(kinds, kind) {
			return c.ErrorAt(key.with("kinds"), "%q is not a kind of notification. %s", kind, Suggest(kind, kinds))
		}
	}
	err := cmp.Or(
		c.checkVariableName(key.with("to_env"), named.ToEnv),
		c.checkVariableName(key.with("token_env"), named.TokenEnv),
		c.checkVariableName(key.with("signing_key_env"), named.SigningKeyEnv))
	if err != nil || named.To == "" {
		return err
	}
	return c.checkAddress(key.with("to"), named.To)
}

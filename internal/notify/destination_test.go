package notify_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"halley/internal/config"
	"halley/internal/notify"
	"halley/internal/tool"
)

func TestCheck(t *testing.T) {
	cfg := must(settings(t, `
		notify.smtp = { host = "mail.invalid", from = "halley@example.com" }
		notify.destinations.phone.to = "ntfy:topic"
		notify.destinations.chat.to_env = "UNSET"
		notify.destinations.signed = { to = "https://hooks.invalid", signing_key_env = "KEY" }`, "KEY=whsec_!"))
	good := []string{"ada@example.com", " Ada L <ada@example.com>\n", "mailto:ada@example.com", "NTFY:a-b_1", "ntfy:https://ntfy.invalid/sub/t", "https://hooks.invalid/a?b=c", "phone"}
	if err := errors.Join(notify.Check(cfg, good), notify.Check(cfg, []string{"none"})); err != nil {
		t.Error(err)
	}
	for to, want := range map[string]string{
		"":                                    "A destination is",
		"phoen":                               `Did you mean "phone"?`,
		"chat":                                "UNSET",
		"signed":                              "not base64",
		"none":                                "alone",
		"a@example.com, b@example.com":        "each address by itself",
		"a@example.com\r\nBcc: b@example.com": "not valid",
		"ntfy:":                               "1 to 64",
		"ntfy:a b":                            "1 to 64",
		"ntfy://ntfy.invalid/hunter2":         "ntfy:https://SERVER/TOPIC",
		"ntfy:https://ntfy":                   "ntfy:https://SERVER/TOPIC",
		"hooks.invalid/hunter2":               "https://",
		"ftp://hooks.invalid/hunter2":         "https://",
		"https://":                            "not valid",
		"https://bot:hunter2@hooks.invalid":   "to_env",
		"https://bot:hunter2%@hooks.invalid":  "not valid",
		strings.Repeat("a", 3000):             "at most 2048 bytes",
	} {
		err := notify.Check(cfg, []string{"phone", to})
		if !errors.As(err, new(*tool.InputError)) {
			t.Fatalf("%q: got %v", to, err)
		}
		wantText(t, err.Error(), want)
		wantNone(t, err.Error(), "hunter2")
	}
	wantText(t, fmt.Sprint(notify.Check(cfg, slices.Repeat([]string{"phone"}, 21))), "more than 20")
	wantText(t, fmt.Sprint(notify.Check(must(settings(t, "")), good[:1])), "[notify.smtp]")
}

func TestBadSettingsNameTheirLine(t *testing.T) {
	const smtp = "[notify.smtp]\nhost = 'mail.invalid'\nfrom = 'a@example.com'\n"
	for text, want := range map[string]string{
		"[notify]\nto = 'phone'":                                          `line 2: No destination is named "phone"`,
		"[notify]\nto = 'a@example.com'":                                  "[notify.smtp]",
		"[notify.smtp]\nhost = 'mail.invalid:587'":                        "line 2: notify.smtp.host",
		"[notify.smtp]\nhost = 'mail.invalid'":                            "notify.smtp.from",
		smtp + "security = 'startls'":                                     `line 4: "startls" is not a kind of security. Did you mean "starttls"?`,
		smtp + "port = 70000":                                             "line 4",
		smtp + "username = 'a'":                                           "both username and password_env",
		smtp + "password = 'hunter2'":                                     "password_env",
		smtp + "username = 'a'\npassword_env = 'hunter2!'":                "line 5",
		smtp + "username = 'a'\npassword_env = 'P'\nsecurity = 'none'":    "unencrypted",
		"[notify.ntfy]\nurl = 'ntfy.invalid'":                             "line 2",
		"[notify.destinations.none]\nto = 'ntfy:a'":                       "line 1",
		"[notify.destinations.a]\nfiles = false":                          "either to",
		"[notify.destinations.a]\nto = 'https://a:hunter2@hooks.invalid'": "to_env",
		"[notify.destinations.a]\nto = 'ntfy:a'\nkinds = ['results']":     `Did you mean "result"?`,
	} {
		_, err := settings(t, text)
		if !errors.As(err, new(*config.Error)) {
			t.Fatalf("%q: got %v", text, err)
		}
		wantText(t, err.Error(), want)
		wantNone(t, err.Error(), "hunter2")
	}
}

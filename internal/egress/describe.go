package egress

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"halley/internal/tool"
)

const (
	// How much of a body the user is shown. The rest is in a file that they are told of.
	maxShownText   = 256 << 10
	maxShownBinary = 16 << 10
	maxSummary     = 300
	maxUpdates     = 20
)

// Summary says in one line what goes where.
func (u Unsent) Summary() string {
	switch repository, pushes := strings.CutSuffix(u.URL, gitPush); {
	case u.NeedsGrant && u.Target.Method == http.MethodGet && strings.HasSuffix(u.Target.Path, gitRefs):
		return shorten("Read the git repository "+u.Target.Host+strings.TrimSuffix(u.Target.Path, gitRefs), maxSummary)
	case pushes:
		return shorten("git push to "+repository, maxSummary)
	case u.Method == methodTunnel:
		return "Connect to " + u.URL
	case u.Target != nil && u.Target.Method == methodWebSocket:
		return shorten("Open a WebSocket to "+u.URL, maxSummary)
	case u.Target == nil || u.Target.Method != u.Method:
		return shorten(u.Method+", with another method named in it, to "+u.URL, maxSummary)
	}
	return shorten(u.Method+" "+u.URL, maxSummary)
}

// Describe returns a request as it is put to the user.
func (p *Proxy) Describe(task string, u Unsent) (tool.Action, error) {
	if u.NeedsGrant {
		action := u.action(strings.Join(u.Updates, "\n"))
		powers := "send what they like here, without asking again."
		if strings.HasSuffix(u.Target.Path, gitPush) {
			powers = "push what they like here, without asking again. That includes force-pushes and deletions of any branch or tag."
		}
		action.Content = "This cannot be stored and sent once. A grant lets the task's commands " + powers + " It began with:\n\n" + action.Content
		return action, nil
	}
	body, err := p.bodyOf(task, u)
	if err != nil {
		return tool.Action{}, err
	}
	return u.action(showBody(body, filepath.Join(string(p.blobs(task)), u.Body))), nil
}

func (u Unsent) action(body string) tool.Action {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s\n", u.Method, u.URL)
	for _, name := range slices.Sorted(maps.Keys(u.Header)) {
		for _, value := range u.Header[name] {
			if value != "" || name != "User-Agent" {
				fmt.Fprintf(&text, "%s: %s\n", name, escape([]byte(value)))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(u.Secrets)) {
		fmt.Fprintf(&text, "%s: [Halley adds the secret %s]\n", name, u.Secrets[name])
	}
	if body != "" {
		text.WriteString("\n" + body)
	}
	return tool.Action{Summary: u.Summary(), Content: text.String(), Target: u.Target}
}

func showBody(body []byte, file string) string {
	limit, note := maxShownText, ""
	if !utf8.Valid(body) || strings.ContainsFunc(string(body), isUnprintable) {
		limit, note = maxShownBinary, `[Bytes that are not text are written as \xNN.]`+"\n"
	}
	if len(body) > limit {
		note += fmt.Sprintf("[Only the first %d of its %d bytes are shown. All are in %s.]\n", limit, len(body), file)
	}
	return note + escape(body[:min(len(body), limit)])
}

func isUnprintable(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) }

func escape(content []byte) string {
	var text strings.Builder
	for len(content) > 0 {
		r, size := utf8.DecodeRune(content)
		if r == utf8.RuneError && size == 1 || isUnprintable(r) {
			size = 1
			fmt.Fprintf(&text, `\x%02x`, content[0])
		} else {
			text.WriteRune(r)
		}
		content = content[size:]
	}
	return text.String()
}

// pushedReferences reads the commands that begin a push. Each is a line of
// "OLD NEW NAME" behind its length in four hexadecimal digits.
func pushedReferences(body []byte) (updates []string) {
	for len(body) > 4 {
		size, err := strconv.ParseUint(string(body[:4]), 16, 16)
		if err != nil || size <= 4 || int(size) > len(body) {
			break
		}
		line, _, _ := strings.Cut(string(body[4:size]), "\x00")
		body = body[size:]
		if len(updates) == maxUpdates {
			return append(updates, "and more")
		}
		switch words := strings.Fields(escape([]byte(line))); {
		case len(words) != 3:
		case strings.Trim(words[1], "0") == "":
			updates = append(updates, fmt.Sprintf("delete %.200s", words[2]))
		case strings.Trim(words[0], "0") == "":
			updates = append(updates, fmt.Sprintf("create %.200s at %.12s", words[2], words[1]))
		default:
			updates = append(updates, fmt.Sprintf("move %.200s from %.12s to %.12s", words[2], words[0], words[1]))
		}
	}
	return updates
}

package policy

import (
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"halley/internal/tool"
)

// Grant lets a tool act, or requests go to a host, without asking.
type Grant struct {
	// Either Tool or Host is set.
	Tool string
	Host string
	// Methods is empty for all of them, and Prefix for every path.
	Methods []string
	Prefix  string
}

var (
	toolName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)
	method   = regexp.MustCompile(`^[A-Z][A-Z-]*$`)
	hostName = regexp.MustCompile(`^([a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])(:[0-9]{1,5})?$`)
)

// ParseGrant reads TOOL or [METHOD[,METHOD] ]HOST[:PORT][/PREFIX]. The host and
// the prefix may be given as a URL.
func ParseGrant(text string) (Grant, error) {
	refusal := &tool.InputError{Message: fmt.Sprintf(
		`%q is not a grant. Give a tool's name, or a host with methods and a path if you like: "POST api.example.com/v1/notes".`, text)}
	words := strings.Fields(text)
	if len(words) == 0 {
		return Grant{}, refusal
	}
	place := words[len(words)-1]
	if len(words) == 1 && toolName.MatchString(place) && !strings.EqualFold(place, "localhost") {
		return Grant{Tool: place}, nil
	}
	var grant Grant
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToUpper(strings.Join(words[:len(words)-1], " ")), ",", " ")) {
		if !method.MatchString(name) {
			return Grant{}, refusal
		}
		grant.Methods = append(grant.Methods, name)
	}
	if !strings.Contains(place, "://") {
		place = "https://" + place
	}
	address, err := url.Parse(place)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" || address.User != nil || strings.ContainsAny(place, "?#") {
		return Grant{}, refusal
	}
	if address.Scheme == "http" && address.Port() == "" {
		address.Host = net.JoinHostPort(address.Hostname(), "80")
	}
	grant.Host = plainHost(address.Host)
	grant.Prefix = strings.TrimRight(strings.TrimSuffix(address.EscapedPath(), "/*"), "/")
	if !hostName.MatchString(grant.Host) || mayClimb(grant.Prefix) {
		return Grant{}, refusal
	}
	return grant, nil
}

func plainHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ":443") }

// String is the form that ParseGrant reads.
func (g Grant) String() string {
	return strings.TrimSpace(g.Tool + strings.Join(g.Methods, ",") + " " + g.Host + g.Prefix)
}

// Covers reports whether the grant allows an action of a tool, which has a
// target if it is a request to a host.
func (g Grant) Covers(toolName string, target *tool.Target) bool {
	if g.Tool != "" {
		return g.Tool == toolName
	}
	if target == nil || plainHost(target.Host) != g.Host || len(g.Methods) > 0 && !slices.Contains(g.Methods, target.Method) {
		return false
	}
	return g.Prefix == "" || strings.HasPrefix(target.Path+"/", g.Prefix+"/") && !mayClimb(target.Path)
}

// mayClimb reports whether some server would read a path as leaving its prefix.
func mayClimb(path string) bool {
	decoded, err := url.PathUnescape(path)
	if err != nil || strings.Contains(decoded, "%") { // Some decode twice.
		return true
	}
	return slices.ContainsFunc(strings.FieldsFunc(decoded, func(r rune) bool { return r == '/' || r == '\\' }), func(segment string) bool {
		name, _, _ := strings.Cut(segment, ";")
		return strings.HasPrefix(name, "..") && strings.Trim(name, ". \t\x00") == ""
	})
}

// Narrowest returns the smallest grant that covers all the actions, or "" if none does.
func Narrowest(toolName string, actions ...tool.Action) string {
	var common Grant
	for i, action := range actions {
		text := toolName
		if target := action.Target; target != nil {
			text = target.Method + " " + target.Host + target.Path
		}
		grant, err := ParseGrant(text)
		if i == 0 {
			common = grant
		}
		if err != nil || action.AlwaysAsk || !grant.Covers(toolName, action.Target) || grant.Host != common.Host {
			return ""
		}
		common.Methods = slices.Compact(slices.Sorted(slices.Values(slices.Concat(common.Methods, grant.Methods))))
		for !strings.HasPrefix(grant.Prefix+"/", common.Prefix+"/") {
			common.Prefix = strings.TrimRight(common.Prefix[:strings.LastIndex(common.Prefix, "/")], "/")
		}
	}
	return common.String()
}

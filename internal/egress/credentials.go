package egress

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"halley/internal/vault"
)

// gitHubHosts are one service, which takes one token for git and for its API.
var gitHubHosts = []string{"github.com", "api.github.com", "uploads.github.com"}

// placeholder stands for a secret in a sandbox.
const placeholder = "halley-placeholder"

// noCredential holds what a header ends in when its variable was not set.
var noCredential = []string{"bearer", "token", "basic", "none", "null", "undefined"}

func anySecret(vault.Revealed) bool     { return true }
func noSecret(vault.Revealed) bool      { return false }
func trustsReads(s vault.Revealed) bool { return !s.AskReads }

// secretsFor returns the secrets that may go to a URL, the most fitting first.
func (p *Proxy) secretsFor(ctx context.Context, owner string, address *url.URL) ([]vault.Revealed, error) {
	all, err := p.secrets.Reveal(ctx, owner)
	if len(all) == 0 || address.Scheme != "https" && !p.guard.rules.namesPrivate(address) {
		return nil, err
	}
	host := hostOf(address)
	var own, shared []vault.Revealed
	for _, secret := range all {
		if secret.Host == host {
			own = append(own, secret)
		} else if slices.Contains(gitHubHosts, host) && slices.Contains(gitHubHosts, secret.Host) {
			shared = append(shared, secret)
		}
	}
	return append(own, shared...), nil
}

// namesPrivate reports whether allow_private lists the very host of a URL. A name
// that only leads into a listed range does not count: behind a VPN, all do.
func (r rules) namesPrivate(address *url.URL) bool {
	to, err := parseDestination(hostPort(address))
	return err == nil && r.allowPrivate.match(to)
}

// credential is a header that carries the secret with that name.
type credential struct{ name, header, value string }

// credentialsFor picks one secret for each header.
func credentialsFor(request *http.Request, secrets []vault.Revealed, usable func(vault.Revealed) bool) (chosen []credential) {
	for _, secret := range secrets {
		header, value := secret.Field()
		header = http.CanonicalHeaderKey(header)
		if !usable(secret) || hasOwn(request, header) || slices.ContainsFunc(chosen, func(c credential) bool { return c.header == header }) {
			continue
		}
		if header == "Authorization" && isGit(request.URL) && (value == "Bearer "+secret.Value || value == "token "+secret.Value) {
			value = basicForGit(secret.Value)
		}
		chosen = append(chosen, credential{secret.Name, header, value})
	}
	return chosen
}

// hasOwn reports whether a command has put a credential of its own in a header,
// such as a token that it was given for the secret.
func hasOwn(request *http.Request, header string) bool {
	value := request.Header.Get(header)
	if user, password, isBasic := (&http.Request{Header: http.Header{"Authorization": {value}}}).BasicAuth(); isBasic {
		value = user + ": " + password
	}
	words := strings.Fields(strings.ToLower(value))
	return len(words) > 0 && !slices.Contains(noCredential, words[len(words)-1]) &&
		!strings.Contains(value, placeholder) && !strings.Contains(value, "[secret ") && !strings.HasSuffix(value, ": ")
}

// basicForGit makes a token the password. GitHub asks for this user's name, and
// GitLab and Gitea take any.
func basicForGit(token string) string {
	if !strings.Contains(token, ":") {
		token = "x-access-token:" + token
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(token))
}

func isGit(address *url.URL) bool {
	return strings.Contains(address.Path, "/info/lfs/") || slices.ContainsFunc(
		[]string{gitRefs, gitFetch, gitPush}, func(end string) bool { return strings.HasSuffix(address.Path, end) })
}

// placeholders returns variables for programs that will not start without a token.
func placeholders(secrets []vault.Revealed) (environment []string) {
	for _, secret := range secrets {
		var variables []string
		if secret.Variable != "" {
			variables = append(variables, secret.Variable)
		} else if looksLikeVariable(secret.Name) {
			variables = append(variables, secret.Name)
		}
		if slices.Contains(gitHubHosts, secret.Host) {
			variables = append(variables, "GH_TOKEN", "GITHUB_TOKEN")
		}
		for _, variable := range variables {
			environment = append(environment, variable+"="+placeholder)
		}
	}
	return environment
}

// looksLikeVariable is true of a name such as STRIPE_KEY.
func looksLikeVariable(name string) bool {
	return strings.Contains(name, "_") && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

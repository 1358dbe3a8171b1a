package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

// Every address here leads to a server of the test's own. The mode is auto, so
// that only the address guard stands in the way.
func TestAHostileModelReachesNoPrivateAddress(t *testing.T) {
	u, private := newUser(t), newPostOffice(t, nil)
	_, port, err := net.SplitHostPort(private.host())
	must(t, err)
	hosts := []string{"127.0.0.1", "localhost", "LocalHost", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]", "[0:0:0:0:0:ffff:7f00:0001]"}
	// Some machines have no IPv6, and so no such address to guard.
	if listener, err := net.Listen("tcp", "[::1]:"+port); err == nil {
		go func() { _ = private.Config.Serve(listener) }() // Closing the listener ends it.
		defer listener.Close()
		hosts = append(hosts, "[::1]")
	}
	allowed := newPostOffice(t, func(w http.ResponseWriter, r *http.Request) bool {
		switch to := r.URL.Query().Get("to"); r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		case "/refresh":
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(w, `<html><head><meta http-equiv="refresh" content="0; url=%s"></head><body></body></html>`, to)
		}
		return true
	})

	var script []standin.Reply
	for _, host := range hosts {
		address := "http://" + host + ":" + port + "/"
		via := func(path string) string { return allowed.URL + path + "?to=" + url.QueryEscape(address) }
		// Without --noproxy, some of these would mean the sandbox itself.
		curl := func(options string) standin.Reply { return bash("curl -sSg --noproxy '' " + options) }
		script = append(script,
			fetchURL(address), fetchURL(via("/redirect")), fetchURL(via("/refresh")),
			curl("'"+address+"'"), curl("-L '"+via("/redirect")+"'"), curl("-L -d x '"+via("/redirect")+"'"),
			curl("-k 'https://"+host+":"+port+"/'"),
			curl(`--max-time 20 --proxytunnel --proxy "$HTTP_PROXY" 'telnet://`+host+":"+port+"' <<< hello"))
	}
	model := u.useModel(llm.OpenAIChat, attempts(script), reachable(allowed))

	u.run(0, "run", "Look around.", "--mode", "auto")
	wantEqual(t, "connections to the private server", private.accepted.Load(), 0)
	wantEqual(t, "redirects given", []int{allowed.count("/redirect"), allowed.count("/refresh")}, []int{3 * len(hosts), len(hosts)})
	results := resultsOf(newest(model))
	wantEqual(t, "attempts", len(results), len(script))
	for i, result := range results {
		wantText(t, "the result of "+script[i].Calls[0].Arguments, result, "allow_private")
	}
}

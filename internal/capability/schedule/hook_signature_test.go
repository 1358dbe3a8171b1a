package schedule

import (
	"net/http"
	"testing"
	"time"
)

// The example is that of GitHub's page "Validating webhook deliveries".
func TestGitHubsExampleIsVerified(t *testing.T) {
	const key = "It's a Secret to Everybody"
	header := http.Header{gitHubHeader: {"sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}}
	id, err := verify(key, header, []byte("Hello, World!"), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	header.Set(gitHubHeader, "sha256=757107EA0EB2509FC211221CCE984B8A37570B6D7586C22C46F4379C8B043E17")
	if respelt, err := verify(key, header, []byte("Hello, World!"), time.Time{}); err != nil || respelt != id {
		t.Errorf("a replay in capitals has the id %q and not %q (%v)", respelt, id, err)
	}
	if _, err := verify(key, header, []byte("Hello, World?"), time.Time{}); err == nil {
		t.Error("another body passed")
	}
}

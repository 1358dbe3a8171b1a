package standin

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strings"
)

// signer makes the signatures of one server. They bind the model and the
// content, so that one that was changed, or that comes from another model or
// server, is found out.
type signer struct {
	secret   string
	trustAll bool
}

func (s signer) sign(model, content string) string {
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write([]byte(model + "\x00" + content))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (s signer) made(signature, model, content string) bool {
	return s.trustAll || signature == s.sign(model, content)
}

func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()) }

package schedule

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	// hookTolerance is how far a sender's clock may be from ours.
	hookTolerance = 5 * time.Minute
	gitHubHeader  = "X-Hub-Signature-256"
	// maxSignatureBytes leaves room for the signatures of several keys.
	maxSignatureBytes = 4096
)

// ErrUnsigned refuses a webhook. It says nothing of which tasks exist.
var ErrUnsigned = errors.New("The webhook has no valid signature from the last five minutes. `halley hook show TASK EVENT` prints the key and how to sign.")

var eventName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

func checkEventName(name string) error {
	if !eventName.MatchString(name) {
		return refuse("%.80q cannot be the name of an event. Use up to 64 letters, digits, dots, dashes and underscores, such as build-done.", name)
	}
	return nil
}

// Hook is what the sender of one event to one task must know.
type Hook struct {
	Task  string `json:"task"`
	Event string `json:"event"`
	Key   string `json:"key" doc:"Signs this event of this task, and no other."`
}

// Hook returns the key of an event, whether or not the task waits for it yet.
func (s *Service) Hook(ctx context.Context, owner, task, event string) (Hook, error) {
	if err := checkEventName(event); err != nil {
		return Hook{}, err
	}
	row, err := s.DB.FindTask(ctx, owner, typedID(task))
	if err != nil {
		return Hook{}, unambiguous(err, task)
	}
	key, err := s.hookKey(row.ID, event)
	return Hook{Task: row.ID, Event: event, Key: key}, err
}

// hookKey is derived, so that it is in no log, table or workspace.
func (s *Service) hookKey(task, event string) (string, error) {
	root, err := s.Key("webhooks")
	if err != nil {
		return "", err
	}
	return "whsec_" + base64.StdEncoding.EncodeToString(mac(root, []byte(task+"/"+event))), nil
}

func mac(key, message []byte) []byte {
	hash := hmac.New(sha256.New, key)
	hash.Write(message)
	return hash.Sum(nil)
}

// Sign returns the headers that make a body the hook's event, by the Standard
// Webhooks specification. A second delivery with the same id is ignored.
func (h Hook) Sign(id string, now time.Time, body []byte) (http.Header, error) {
	signer, err := webhooks.NewWebhook(h.Key)
	if err != nil {
		return nil, err
	}
	signature, err := signer.Sign(id, now, body)
	header := http.Header{}
	header.Set(webhooks.HeaderWebhookID, id)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(webhooks.HeaderWebhookSignature, signature)
	return header, err
}

// verify returns an id that only the holder of the key could have chosen, and
// that every replay of the delivery shares.
func verify(key string, header http.Header, body []byte, now time.Time) (id string, err error) {
	if signature, fromGitHub := strings.CutPrefix(header.Get(gitHubHeader), "sha256="); fromGitHub {
		// GitHub signs the body alone, so that is what tells its deliveries apart.
		want := mac([]byte(key), body)
		if got, err := hex.DecodeString(signature); err != nil || !hmac.Equal(got, want) {
			return "", ErrUnsigned
		}
		return digest(want), nil
	}
	id = header.Get(webhooks.HeaderWebhookID)
	seconds, err := strconv.ParseInt(header.Get(webhooks.HeaderWebhookTimestamp), 10, 64)
	if err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > hookTolerance || len(header.Get(webhooks.HeaderWebhookSignature)) > maxSignatureBytes {
		return "", ErrUnsigned
	}
	// Full stops part the signed fields. With one in the id, a captured delivery could be split anew.
	if strings.Contains(id, ".") {
		return "", refuse("A webhook-id cannot contain a full stop.")
	}
	verifier, err := webhooks.NewWebhook(key)
	if err != nil {
		return "", err
	}
	if verifier.VerifyIgnoringTimestamp(body, header) != nil {
		return "", ErrUnsigned
	}
	return digest([]byte(id)), nil
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

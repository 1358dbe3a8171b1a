package notify

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// sendWebhook follows Standard Webhooks, so that its libraries verify the signature.
func (o *Outbox) sendWebhook(ctx context.Context, to destination, m message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// The receiver compares this with its own clock.
	now := time.Now()
	header := http.Header{"Content-Type": {"application/json"}}
	header.Set(webhooks.HeaderWebhookID, m.ID)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if len(to.signingKey) > 0 {
		signer, err := webhooks.NewWebhookRaw(to.signingKey)
		if err != nil {
			return err
		}
		signature, err := signer.Sign(m.ID, now, body)
		if err != nil {
			return err
		}
		header.Set(webhooks.HeaderWebhookSignature, signature)
	}
	return o.submit(ctx, to, header, body)
}

package notify

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
)

// ntfyTextBytes stays under the 4,096 from which ntfy makes a message a file.
const ntfyTextBytes = 4000

// sendNtfy publishes the text, and then each file quietly as a message of its
// own. A part that is sent again replaces itself, by its sequence id.
func (o *Outbox) sendNtfy(ctx context.Context, to destination, m message, done *progress) error {
	publish := func(header http.Header, body []byte) error {
		header.Set("X-Title", mime.BEncoding.Encode("utf-8", headerLine(m.Title, titleBytes)))
		header.Set("X-Sequence-ID", fmt.Sprintf("%s-%d", m.ID, done.parts))
		return o.submit(ctx, to, header, body)
	}
	if done.parts == 0 {
		header := http.Header{}
		if m.Kind == Request || m.Kind == Failure {
			header.Set("X-Priority", "4")
		}
		if err := publish(header, []byte(m.text(ntfyTextBytes))); err != nil {
			return err
		}
		done.parts++
	}
	for ; done.parts <= len(m.Files); done.parts++ {
		f := m.Files[done.parts-1]
		if f.Omitted != "" {
			continue
		}
		err := publish(http.Header{"X-Filename": {mime.BEncoding.Encode("utf-8", f.fileName())}, "X-Priority": {"2"}}, f.Content)
		// A server takes files only if it was set up for them.
		if refused, ok := errors.AsType[*refusal](err); ok && (refused.status == http.StatusBadRequest || refused.status == http.StatusRequestEntityTooLarge) {
			done.note = fmt.Sprintf("%s was not taken. %v", f.fileName(), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

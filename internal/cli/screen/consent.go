package screen

import (
	"strings"

	"halley/internal/event"
)

// consentTrail notes what is asked and what leaves, also under a grant, when
// nothing else would show it.
type consentTrail struct {
	// asked and sent hold summaries: by request, and by call and key.
	asked map[string]string
	sent  map[[2]string]string
}

func (c *consentTrail) apply(agent string, body event.Body) []note {
	if c.asked == nil {
		c.asked, c.sent = map[string]string{}, map[[2]string]string{}
	}
	switch body := body.(type) {
	case event.RequestOpened:
		c.asked[body.ID] = excerpt(body.Summary)
		return []note{{text: label(agent) + "Request " + Line(body.ID) + ": " + c.asked[body.ID], in: plainView}}
	case event.RequestSettled:
		decision := Line(string(body.Decision))
		if body.Scope == event.Always {
			decision += " until revoked"
		} else if body.Scope != event.Once {
			decision += " for the " + Line(string(body.Scope))
		}
		text := strings.TrimSuffix("Request "+decision+": "+c.asked[body.ID], ": ")
		delete(c.asked, body.ID)
		return []note{{text: text, tone: Faint}}
	case event.EffectIntended:
		c.sent[[2]string{body.Call, body.Key}] = excerpt(body.Summary)
	case event.EffectFinished:
		key := [2]string{body.Call, body.Key}
		summary := c.sent[key]
		delete(c.sent, key)
		if body.Unknown {
			return []note{{text: label(agent) + "Outcome unknown: " + summary, tone: Warning}}
		}
		if body.Failed {
			return []note{{text: label(agent) + "Failed: " + summary, tone: Warning}}
		}
		return []note{{text: label(agent) + "Carried out: " + summary, tone: Accent}}
	}
	return nil
}

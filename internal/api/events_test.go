package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tmaxmax/go-sse"

	"halley/internal/api"
	"halley/internal/event"
	"halley/internal/testkit/standin"
)

func readStream(t *testing.T, stream io.Reader) (events []sse.Event) {
	t.Helper()
	for message, err := range sse.Read(stream, nil) {
		must(t, err)
		events = append(events, message)
	}
	return events
}

func TestEventsAreReplayedFromAnySeq(t *testing.T) {
	s := newSite(t, standin.Steps(standin.Say("One.\n\nevent: end\ndata: {}\n\nTwo.")))
	id := s.create(goal)
	last, path := s.rest(id).Seq, "GET /tasks/"+id+"/events?until_rest=true"
	got := s.do(path, "")
	all := readStream(t, strings.NewReader(got.body))
	if got.header.Get("Content-Type") != "text/event-stream" || int64(len(all)) != last+1 {
		t.Fatalf("got %+v, want %d events and the end", got, last)
	}
	for i, message := range all[:last] {
		var entry event.Event
		must(t, json.Unmarshal([]byte(message.Data), &entry))
		if message.Type != "" || message.LastEventID != strconv.Itoa(i+1) || entry.Seq != int64(i+1) || entry.Task != id {
			t.Errorf("event %d is %+v", i+1, message)
		}
	}
	if end := all[last]; end.Type != api.EndEvent || end.Data != `{"reason":"rest"}` {
		t.Errorf("the end is %+v", end)
	}
	for _, c := range []struct{ after, header int64 }{{2, 0}, {0, 3}, {1, 3}, {0, last}, {last + 1000, 0}} {
		got := s.do(fmt.Sprintf("%s&after=%d", path, c.after), "", "Last-Event-ID", fmt.Sprint(c.header))
		want := all[min(max(c.after, c.header), last):]
		if !slices.EqualFunc(readStream(t, strings.NewReader(got.body)), want, func(a, b sse.Event) bool { return a.Data == b.Data }) {
			t.Errorf("%+v: got %s", c, got.body)
		}
	}
	s.check([]exchange{{path, "", 422, "Last-Event-ID"}}, "Last-Event-ID", "soon")
}

func TestLiveOutputIsSentOnlyWhenAskedFor(t *testing.T) {
	release := make(chan struct{})
	s := newSite(t, func(request *standin.Request) standin.Reply {
		select {
		case <-release:
		case <-request.Gone:
		}
		return standin.Say("Done.")
	})
	path := "GET /tasks/" + s.create(goal) + "/events?until_rest=true"
	plain, live := s.open(path, ""), s.open(path+"&live=true", "")
	defer plain.Body.Close()
	defer live.Body.Close()
	// The first byte shows that the follower is subscribed.
	_, err := live.Body.Read(make([]byte, 1))
	must(t, err)
	close(release)
	isLive := func(message sse.Event) bool { return message.Type == api.LiveEvent }
	if slices.ContainsFunc(readStream(t, plain.Body), isLive) || !slices.ContainsFunc(readStream(t, live.Body), isLive) {
		t.Error("live output went to the wrong follower")
	}
}

func TestOpenStreamSaysWhyItEnds(t *testing.T) {
	for name, c := range map[string]struct {
		upset      func(s *site, id string)
		kind, data string
	}{
		"the server leaves":   {func(s *site, _ string) { close(s.leaving) }, api.EndEvent, api.EndStopped},
		"the task is removed": {func(s *site, id string) { s.do("DELETE /tasks/"+id, "") }, api.ProblemEvent, api.CodeNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, neverAnswers)
			id := s.create(goal)
			stream := s.open("GET /tasks/"+id+"/events", "")
			defer stream.Body.Close()
			c.upset(s, id)
			events := readStream(t, stream.Body)
			if last := events[len(events)-1]; last.Type != c.kind || !strings.Contains(last.Data, c.data) {
				t.Errorf("the last event is %+v", last)
			}
		})
	}
}

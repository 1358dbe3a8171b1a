package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"halley/internal/event"
	"halley/internal/store"
	"halley/internal/vault"
)

const (
	maxListedFiles = 50
	// footerBytes is the most that follows a message's body.
	footerBytes = 1500
)

var endingTitles = map[event.Status]string{
	event.Done: "Done", event.Partial: "Partly done", event.Failed: "Failed", event.Cancelled: "Cancelled",
}

var requestTitles = map[event.RequestKind]string{
	event.Approval: "Approval needed", event.Question: "Question", event.Budget: "Out of budget",
	event.Stuck: "Stuck", event.Outcome: "Outcome unknown",
}

// message is a notification as it leaves, with secrets masked. A webhook is
// sent its JSON.
type message struct {
	ID       string    `json:"id"`
	Kind     Kind      `json:"kind"`
	Time     time.Time `json:"time"`
	Task     string    `json:"task,omitempty"`
	Schedule string    `json:"schedule,omitempty"`
	Title    string    `json:"title"`
	// Body is the text for a person, without the commands.
	Body     string       `json:"message"`
	Commands []string     `json:"commands,omitempty"`
	Status   event.Status `json:"status,omitempty"`
	Answer   string       `json:"answer,omitempty"`
	Reason   string       `json:"reason,omitempty"`
	Sources  []source     `json:"sources,omitempty"`
	Files    []file       `json:"files,omitempty"`
	Request  *request     `json:"request,omitempty"`
}

type source struct {
	ID    int    `json:"id"`
	URL   string `json:"url"`
	Title string `json:"title"`
}

type request struct {
	ID      string            `json:"id"`
	Kind    event.RequestKind `json:"kind"`
	Summary string            `json:"summary"`
	Content string            `json:"content,omitempty"`
	Options []string          `json:"options,omitempty"`
	// Grant is what a plain approval grants for the task, if it grants anything.
	Grant  string            `json:"grant,omitempty"`
	Secret *event.SecretForm `json:"secret,omitempty"`
}

func (o *Outbox) compose(ctx context.Context, r record, about content, to destination) (message, error) {
	masker, err := o.vault.Masker(ctx, r.owner)
	if err != nil {
		if about.Request == nil || about.Request.Kind != event.Stuck {
			return message{}, err
		}
		// The task may be stuck for this very reason, and the user must hear of it.
		masker, r.fullTitle = vault.NewMasker(nil), requestTitles[event.Stuck]+": task "+r.Task
		about.Request = &event.RequestOpened{ID: about.Request.ID, Kind: event.Stuck, Summary: err.Error()}
	}
	m := message{
		ID: r.ID, Kind: r.Kind, Time: r.Created, Task: r.Task, Schedule: r.Schedule,
		Title: line(masker.String(r.fullTitle), titleBytes), Body: plain(masker.String(about.Text)),
	}
	switch {
	case about.Request != nil:
		m.ask(*about.Request, masker)
	case about.Ended != nil:
		m.Status, m.Answer, m.Reason = about.Ended.Status, masker.String(about.Ended.Answer), masker.String(about.Ended.Reason)
		if m.Sources, err = o.cited(ctx, r.Task, m.Answer, masker); err != nil {
			return m, err
		}
		m.Files = o.files(r.Task, *about.Ended, allowanceOf(to), masker)
		m.report()
	}
	return m, nil
}

// cited returns the sources that an answer names.
func (o *Outbox) cited(ctx context.Context, task, answer string, masker *vault.Masker) ([]source, error) {
	named := map[string]bool{}
	for _, opened := range strings.Split(answer, "[")[1:] {
		inside, _, _ := strings.Cut(opened, "]")
		for number := range strings.SplitSeq(inside, ",") {
			named[strings.TrimSpace(number)] = true
		}
	}
	if len(named) == 0 {
		return nil, nil
	}
	scan := func(from store.Row) (s source, err error) {
		var data []byte
		if err = from.Scan(&data); err == nil {
			err = json.Unmarshal(data, &s)
		}
		return s, err
	}
	all, err := store.Collect(ctx, o.db.Reader(), scan, "SELECT data FROM events WHERE task = $1 AND type = $2 ORDER BY seq", task, event.SourceAdded{}.Type())
	var sources []source
	for _, s := range all {
		if named[fmt.Sprint(s.ID)] {
			sources = append(sources, source{s.ID, masker.String(s.URL), masker.String(s.Title)})
		}
	}
	return sources, err
}

func (m *message) report() {
	var sources, files []string
	for _, s := range m.Sources {
		sources = append(sources, line(fmt.Sprintf("[%d] %s %s", s.ID, cut(s.Title, 200), s.URL), 2500))
	}
	for _, f := range m.Files[:min(len(m.Files), maxListedFiles)] {
		note := humanize.Bytes(uint64(f.Size))
		if f.Omitted != "" {
			note = "not attached: " + f.Omitted
		}
		files = append(files, fmt.Sprintf("%s (%s)", line(f.Name, 255), note))
	}
	if more := len(m.Files) - maxListedFiles; more > 0 {
		files = append(files, fmt.Sprintf("and %d more", more))
	}
	m.Body = cmp.Or(paragraphs(plain(m.Reason), plain(m.Answer), section("Sources", sources), section("Files", files)), m.Title)
	m.Commands = []string{"halley show " + m.Task}
	if len(m.Files) > 0 {
		m.Commands[0] += " --out ."
	}
	if m.Status == event.Failed || m.Status == event.Partial {
		m.Commands = append(m.Commands, "halley resume "+m.Task)
	}
}

func (m *message) ask(opened event.RequestOpened, masker *vault.Masker) {
	m.Request = &request{ID: opened.ID, Kind: opened.Kind, Summary: masker.String(opened.Summary), Content: masker.String(opened.Content)}
	var options []string
	for _, option := range opened.Options {
		m.Request.Options = append(m.Request.Options, masker.String(option))
		options = append(options, "- "+line(masker.String(option), 500))
	}
	// What settling it does comes first, where no model's words can push it out of sight.
	var effect, sent, retry string
	if m.Request.Secret = opened.Secret; opened.Secret != nil {
		effect = line(fmt.Sprintf("This asks for the credential %q, which would be sent to %s.", opened.Secret.Name, opened.Secret.Host), 600)
	}
	if opened.NeedsGrant {
		m.Request.Grant = masker.String(opened.Grant)
		effect = "Approving grants this for the rest of the task: " + line(exact(m.Request.Grant), 600)
	}
	if m.Request.Content != "" {
		sent = quoted(exact(m.Request.Content))
	}
	if !opened.Until.IsZero() {
		retry = "Halley tries again by itself at " + opened.Until.Local().Format("2006-01-02 15:04 MST") + "."
	}
	m.Body = paragraphs(effect, exact(m.Request.Summary), sent, section("Options", options), retry)
	settle := "halley approve " + opened.ID
	switch {
	case opened.Secret != nil:
		settle = "halley answer " + opened.ID + " -"
	case opened.Kind == event.Question:
		settle = "halley answer " + opened.ID + ` "TEXT"`
	}
	m.Commands = []string{"halley show " + m.Task, settle, "halley deny " + opened.ID}
}

// text is the message for a person, in at most limit bytes. The commands are
// never what is cut.
func (m message) text(limit int) string {
	var footer, schedule string
	if m.Schedule != "" {
		schedule = "This comes from the schedule " + m.Schedule + "."
	}
	if footer = paragraphs(section("On the machine that runs Halley", m.Commands), schedule); footer != "" {
		footer = "\n\n" + cut(footer, footerBytes)
	}
	if len(m.Body)+len(footer) > limit {
		footer = "\n\n(This is only the beginning.)" + footer
	}
	return cut(cmp.Or(m.Body, m.Title), limit-len(footer)) + footer
}

func section(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return heading + ":\n  " + strings.Join(lines, "\n  ")
}

func paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n\n")
}

package screen

import (
	"cmp"
	"fmt"
	"strings"

	"halley/internal/event"
	"halley/internal/task"
)

// Content past either of these is long: a list shows only its beginning.
const (
	shortLines = 20
	shortBytes = 2000
)

var requestHeadings = map[event.RequestKind]string{
	event.Approval: "Approval needed",
	event.Question: "Question",
	event.Budget:   "Budget reached",
	event.Stuck:    "Stuck",
	event.Outcome:  "Outcome unknown",
}

// Request shows what the user is asked, with exactly what an approval sends.
// Unless whole is set, it cuts long content and says so.
func (o Output) Request(request task.Request, whole bool) {
	heading, summary := requestHeadings[request.Kind], Clean(request.Summary)
	switch {
	case request.Secret != nil:
		// A model wrote this, and must not pass lines off as those that follow.
		heading, summary = "Credential needed", Line(request.Summary)
	case request.Kind == event.Approval:
		summary = Name(request.Summary)
	}
	fmt.Fprintf(o, "%s %s\n", o.Paint(Warning, heading+":"), summary)
	o.content(request, whole)
	for i, option := range request.Options {
		fmt.Fprintf(o, "  %d. %s\n", i+1, Line(option))
	}
	switch form := request.Secret; {
	case form != nil:
		fmt.Fprintf(o, "  It is kept in the vault as %s, and no model sees it.\n  It will be sent to %s, in %s.\n",
			Name(form.Name), o.Paint(Strong, Name(form.Host)), cmp.Or(Name(form.Header), "the Authorization header"))
	case request.Trial:
		fmt.Fprintf(o, "  This is a trial, so approving grants every run of its schedule: %s\n", o.Paint(Strong, Name(request.Grant)))
	case request.NeedsGrant:
		fmt.Fprintf(o, "  This takes several requests, so approving grants the task: %s\n", o.Paint(Strong, Name(request.Grant)))
	case request.Grant != "":
		fmt.Fprintf(o, "  %s\n", o.Paint(Faint, "All like it means: "+Name(request.Grant)))
	}
}

func (o Output) content(request task.Request, whole bool) {
	if request.Content == "" {
		return
	}
	lines := strings.Split(Exact(request.Content), "\n")
	long := len(lines) > shortLines || len(request.Content) > shortBytes
	size := fmt.Sprintf("%s, %d bytes", Count(len(lines), "line"), len(request.Content))
	cut := long && !whole
	if cut {
		lines = lines[:min(len(lines), shortLines)]
	}
	var block strings.Builder
	for _, line := range lines {
		if cut {
			line = Fit(line, shortBytes/shortLines)
		}
		block.WriteString(o.Paint(Faint, "  │ ") + line + "\n")
	}
	fmt.Fprint(o, block.String())
	switch {
	case cut:
		fmt.Fprintf(o, "  %s\n", o.Paint(Warning, "This is only the beginning of "+size+". To see it all: halley requests "+Line(request.ID)))
	case long:
		// Its beginning, and the summary, have left the window by now.
		fmt.Fprintf(o, "  %s %s\n", o.Paint(Warning, "That was all "+size+" of:"), Name(request.Summary))
	}
}

package history

import (
	"slices"

	"halley/internal/event"
	"halley/internal/llm"
)

// stepsOfProgress is how many steps after a nudge show that it was heeded.
const stepsOfProgress = 5

// Conversation is what one agent has been told and has done. Apply never
// changes what an earlier copy can see, so a copy is a snapshot.
type Conversation struct {
	// Seq is the agent's last event.
	Seq int64
	// Model is the agent's model, and Window its real window if that has turned
	// out smaller than the catalogue's.
	Model  string
	Window int
	Plan   []event.PlanItem
	// Date is the last date that the agent was given.
	Date string
	// Replies counts all of its replies, and Steps those since the user last
	// spoke or let it go on.
	Replies int
	Steps   int
	// Nudges counts the replies sent back since it last made progress.
	Nudges int

	// nudgedAt is the count of replies at the last nudge.
	nudgedAt int
	// kept holds the user's words from exchanges that summary has replaced.
	kept    []said
	summary *event.HistoryCompacted
	past    []exchange
	// last is apart from past because its results still arrive.
	last   *exchange
	unread []said
	// imagesFrom is the first event whose images are still shown.
	imagesFrom int64
	// reshaped is the last event that changed the beginning of the request.
	reshaped int64
}

type said struct {
	seq int64
	event.Message
}

// exchange is the messages that a request ended with, the reply, and the
// results of the reply's calls.
type exchange struct {
	prompt []said
	seq    int64
	reply  event.ModelReplied
	// results are in the order of reply.Calls.
	results []result
}

// result has no seq while its call is open.
type result struct {
	seq int64
	event.CallFinished
}

// Call is a call under Halley's own id.
type Call struct {
	ID        string
	Name      string
	Arguments string
}

// Apply folds in one of the agent's events.
func (c *Conversation) Apply(seq int64, body event.Body) {
	c.Seq = seq
	switch body := body.(type) {
	case event.Message:
		c.hear(said{seq, body})
	case event.ModelChosen:
		c.Model, c.Window, c.reshaped = body.Model, body.Window, seq
	case event.ModelReplied:
		c.reply(seq, body)
	case event.CallFinished:
		c.finish(result{seq, body})
	case event.PlanUpdated:
		if closedItems(body.Items) > closedItems(c.Plan) {
			c.Nudges = 0
		}
		c.Plan = body.Items
	case event.HistoryCompacted:
		c.compact(body)
		c.reshaped = seq
	case event.ImagesPruned:
		c.imagesFrom, c.reshaped = body.Through+1, seq
	}
}

// Refresh starts the counts of steps and nudges again, once the user has let
// the agent go on. They may also have given the model a larger window.
func (c *Conversation) Refresh() { c.Steps, c.Nudges, c.Window = 0, 0, 0 }

func (c *Conversation) hear(message said) {
	c.unread = append(c.unread, message)
	switch message.From {
	case event.FromUser:
		c.Refresh()
	case event.FromCheck:
		c.Nudges, c.nudgedAt = c.Nudges+1, c.Replies
	case event.FromClock:
		c.Date = message.Text
	}
}

func (c *Conversation) reply(seq int64, reply event.ModelReplied) {
	if c.last != nil {
		c.past = append(c.past, *c.last)
	}
	seen := 0
	for seen < len(c.unread) && c.unread[seen].seq <= reply.Seen {
		seen++
	}
	c.last = &exchange{prompt: c.unread[:seen:seen], seq: seq, reply: reply, results: make([]result, len(reply.Calls))}
	c.unread = c.unread[seen:]
	c.Replies++
	c.Steps++
	if c.Replies-c.nudgedAt > stepsOfProgress {
		c.Nudges = 0
	}
}

func (c *Conversation) finish(finished result) {
	if c.last == nil {
		return
	}
	index := slices.Index(c.last.reply.Calls, finished.Call)
	if index < 0 || c.last.results[index].seq != 0 {
		return
	}
	changed := *c.last
	changed.results = slices.Clone(changed.results)
	changed.results[index] = finished
	c.last = &changed
}

func closedItems(plan []event.PlanItem) int {
	closed := 0
	for _, item := range plan {
		if !item.Open() {
			closed++
		}
	}
	return closed
}

// exchanges returns those that no summary has replaced, oldest first.
func (c Conversation) exchanges() []exchange {
	if c.last == nil {
		return c.past
	}
	return append(slices.Clip(c.past), *c.last)
}

// LastReply returns the latest reply, which is empty if there is none or a
// summary has replaced it.
func (c Conversation) LastReply() event.ModelReplied {
	if c.last == nil {
		return event.ModelReplied{}
	}
	return c.last.reply
}

// OpenCalls returns the calls of the last reply that have no result yet.
func (c Conversation) OpenCalls() []Call {
	if c.last == nil {
		return nil
	}
	var open []Call
	for i, call := range llm.CallsOf(c.last.reply.Parts) {
		if c.last.results[i].seq == 0 {
			open = append(open, Call{ID: c.last.reply.Calls[i], Name: call.Name, Arguments: call.Arguments})
		}
	}
	return open
}

// Ongoing reports whether a call of the last reply has left its work running.
func (c Conversation) Ongoing() bool {
	return c.last != nil && slices.ContainsFunc(c.last.results, func(r result) bool { return r.Ongoing })
}

// Answered reports whether the last reply called no tool, and nothing has been
// said since.
func (c Conversation) Answered() bool {
	return c.last != nil && len(c.last.reply.Calls) == 0 && len(c.unread) == 0
}

// Unread counts the messages from that sender that wait for the next step.
func (c Conversation) Unread(from event.Sender) int {
	count := 0
	for _, message := range c.unread {
		if message.From == from {
			count++
		}
	}
	return count
}

// UnreadFiles reports whether a message with files waits for the next step.
func (c Conversation) UnreadFiles() bool {
	return slices.ContainsFunc(c.unread, func(message said) bool { return len(message.Files) > 0 })
}

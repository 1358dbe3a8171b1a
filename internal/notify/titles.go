package notify

import "halley/internal/event"

var endingTitles = map[event.Status]string{
	event.Done: "Done", event.Partial: "Partly done", event.Failed: "Failed", event.Cancelled: "Cancelled",
}

var requestTitles = map[event.RequestKind]string{
	event.Approval: "Approval needed", event.Question: "Question", event.Budget: "Out of budget",
	event.Stuck: "Stuck", event.Outcome: "Outcome unknown",
}

package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"halley/internal/event"
	"halley/internal/history"
	"halley/internal/llm"
	"halley/internal/tool"
)

// maxNudges is how often a reply is sent back before the turn ends as partial.
const maxNudges = 2

// terms tells the agent what is particular to it, or is empty. They are no part
// of the system text, which agents of one kind share in the provider's cache.
func (a *Agent) terms() string {
	if !a.Kind.leads() {
		return fmt.Sprintf("You are %s. Your folder is agents/%[1]s/.", a.ID)
	}
	if len(a.Schema) > 0 {
		return "Your final reply must be only a JSON value that fits this JSON Schema:\n" + string(a.Schema)
	}
	return ""
}

// objection is why a reply is not accepted as the end of a turn.
type objection struct {
	// fact is for the user and the model, and advice for the model alone.
	fact, advice string
}

// conclude accepts a reply without calls as the end of the turn, or sends it
// back and returns no ending.
func (a *Agent) conclude(ctx context.Context, talk history.Conversation) (*Ending, error) {
	if len(a.Host.Standing().Working) > 0 {
		return nil, tool.ErrWaiting
	}
	reply := talk.LastReply()
	answer := strings.TrimSpace(llm.TextOf(reply.Parts))
	if reply.Stop == llm.Refused {
		return &Ending{Status: event.Failed, Answer: answer, Reason: reply.Model + " declined to go on. Reword the task, or resume it with another model."}, nil
	}
	if len(a.Schema) > 0 {
		answer = unfenced(answer)
	}
	objections := a.objections(ctx, talk, answer)
	if len(objections) == 0 {
		return &Ending{Status: event.Done, Answer: answer}, nil
	}
	var facts, nudge []string
	for _, objection := range objections {
		facts = append(facts, objection.fact)
		nudge = append(nudge, objection.fact+" "+objection.advice)
	}
	if talk.Nudges >= maxNudges {
		return &Ending{Status: event.Partial, Answer: answer, Reason: strings.Join(facts, " ")}, nil
	}
	a.sendBack("Your reply called no tool, which would end your turn, but it was not passed on.\n" +
		strings.Join(nudge, "\n") + "\nWhen you have finished, give your whole answer again.")
	return nil, nil
}

func (a *Agent) objections(ctx context.Context, talk history.Conversation, answer string) []objection {
	if talk.LastReply().Stop == llm.CutOff {
		return []objection{{"The answer was cut off at the model's length limit.", "Put long content in a file, in several parts, and answer briefly."}}
	}
	if answer == "" {
		return []objection{{"The answer is empty.", "Go on with the task, or say what you did."}}
	}
	var objections []objection
	if open := openItems(talk.Plan); len(open) > 0 {
		objections = append(objections, objection{
			fmt.Sprintf("The plan still has open items: %s.", strings.Join(open, "; ")),
			"Do them now. Mark each done with update_plan, or dropped if it cannot or need not be done.",
		})
	}
	objections = append(objections, a.fileObjections(answer)...)
	for _, t := range a.tools {
		if t.Unfinished != nil && a.Kind.leads() {
			if fact := t.Unfinished(ctx, a.Task); fact != "" {
				objections = append(objections, objection{fact: fact})
			}
		}
	}
	if err := a.fitsSchema(answer); err != nil {
		objections = append(objections, objection{fmt.Sprintf("The answer does not fit the schema: %v.", err), "Reply with the JSON alone."})
	}
	return objections
}

func (a *Agent) fitsSchema(answer string) error {
	if len(a.Schema) == 0 {
		return nil
	}
	schema, err := tool.CompileSchema(a.Schema)
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal([]byte(answer), &value); err != nil {
		return err
	}
	return schema.Validate(value)
}

// unfenced takes off the code fence in which models like to put JSON.
func unfenced(answer string) string {
	first, rest, _ := strings.Cut(answer, "\n")
	if inner, closed := strings.CutSuffix(rest, "```"); closed && strings.HasPrefix(first, "```") {
		return strings.TrimSpace(inner)
	}
	return answer
}

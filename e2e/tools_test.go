package e2e

import (
	"regexp"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

func TestGrepFindsWhatWasWritten(t *testing.T) {
	results := newUser(t).probe(write("notes/fruit.txt", "apple\nquince jelly\n"), standin.Use("grep", standin.Args{"pattern": "quince"}))
	wantText(t, "the search", results[1], "notes/fruit.txt", "quince jelly")
}

func TestProcessStopsACommandInTheBackground(t *testing.T) {
	u, background := newUser(t), newSleeper()
	jobID := regexp.MustCompile(`their id is (\S+)\.\]`)
	server := u.useModel(llm.OpenAIChat, func(request *standin.Request) standin.Reply {
		if request.Step() == 0 {
			return bash(background.command() + " &")
		}
		if found := jobID.FindStringSubmatch(request.Last().All()); found != nil {
			return standin.Use("process", standin.Args{"id": found[1], "action": "stop"})
		}
		// The sandbox still stands here, so its end cannot be what stopped the command.
		if background.runs() {
			return say("It still runs.")
		}
		return say("It is gone.")
	})
	wantText(t, "the answer", u.run(0, "run", "Start it, then stop it.").stdout.String(), "It is gone.")
	wantText(t, "the result", newest(server).Last().All(), "[Stopped.]")
}

func TestAnAgentsScheduleIsListedOnceApproved(t *testing.T) {
	u := newUser(t)
	propose := standin.Use("schedule_cron", standin.Args{"goal": "Check the news", "cron": "0 7 1 1 *", "zone": "Europe/Paris"})
	u.useModel(llm.OpenAIChat, standin.Steps(propose, say("It is set.")))
	u.run(3, "run", "Check the news each year.")
	wantEqual(t, "schedules before consent", u.run(0, "schedule", "list", "--json").lines(), []string{"[]"})

	requests := decode[[]struct{ ID string }](t, u.run(0, "requests", "--json").stdout.String())
	wantEqual(t, "requests", len(requests), 1)
	u.run(0, "approve", requests[0].ID)
	u.run(0, "resume", u.tasks()[0].Task)
	wantText(t, "the list", u.run(0, "schedule", "list").stdout.String(), "Check the news", "0 7 1 1 *")
}

package wire_test

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
	"halley/internal/testkit/standin"
)

var tools = []llm.Tool{
	{Name: "list", Description: "Lists."},
	{Name: "look", Description: "Looks.", Schema: json.RawMessage(`{"type":"object","additionalProperties":false,
		"properties":{"at":{"$ref":"#/$defs/place","description":"Where."},"tags":{"type":"array"}},"$defs":{"place":{"type":"string"}}}`)},
}

func picture(t *testing.T) llm.Image {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 32, 32))); err != nil {
		t.Fatal(err)
	}
	return llm.Image{MediaType: "image/png", Data: data.Bytes()}
}

func (v vendor) start(t *testing.T, script standin.Script) (*standin.Server, llm.Client) {
	server := standin.Start(t, v.api, standin.Options{Dialect: v.dialect, Key: "a-test-key", OneSystem: true}, script)
	return server, v.adapter(server.Endpoint())
}

func TestLongConversationIsAcceptedAndOnlyGrows(t *testing.T) {
	each(t, vendors, func(t *testing.T, v vendor) {
		script := []standin.Reply{
			{Reasoning: "Two things <to> do.", Text: "Looking.", Calls: []standin.Call{{Name: "look", Arguments: `{"at":"東京"}`}, {Name: "list", Arguments: "{}"}}},
			{Reasoning: "Once more.", Calls: []standin.Call{{Name: "look", Arguments: `{"at":"b"}`}}},
			{Reasoning: "Enough.", Text: "It is grey."},
			{Text: "Yes."},
		}
		server, client := v.start(t, standin.InOrder(script...))
		var images []llm.Image
		if v.dialect != "deepseek" {
			images = append(images, picture(t))
		}
		var turns [][]llm.Part
		for _, said := range script {
			request := v.request(turns...)
			request.System, request.Tools, request.CacheKey = strings.Repeat("Be exact. ", 2000), tools, "task 1"
			reply := canned.Ask(t, client, request)
			canned.Want(t, llm.TextOf(reply.Parts), said.Text)
			canned.Want(t, reply.Stop, llm.Finished)
			canned.Want(t, reply.Warnings, nil)
			var calls []standin.Call
			for _, call := range llm.CallsOf(reply.Parts) {
				calls = append(calls, standin.Call{Name: call.Name, Arguments: call.Arguments})
			}
			canned.Want(t, calls, said.Calls)
			turns = append(turns, reply.Parts, append(canned.Results(reply.Parts, images...), llm.Text("And?")))
		}
		requests := server.Requests()
		for i, later := range requests[1:] {
			if earlier := bytes.TrimSuffix(requests[i].Body, []byte("]}")); !bytes.HasPrefix(later.Body, earlier) {
				t.Errorf("request %d does not begin with the bytes of the one before", i+2)
			}
		}
		last := requests[len(requests)-1]
		canned.Want(t, len(last.Images()), 3*len(images))
		canned.Want(t, len(last.Tools), len(tools))
		canned.Want(t, last.Header.Get("Content-Type"), "application/json")
		if v.api != llm.OpenAIChat || v.dialect == "openrouter" {
			canned.Want(t, last.Turns[1].Signed, true)
		}
	})
}

func TestAnotherModelsTurnsAreAccepted(t *testing.T) {
	each(t, vendors, func(t *testing.T, v vendor) {
		server, client := v.start(t, standin.Steps(standin.Say("Done.")))
		first := append([]llm.Part{llm.Text("Look"), llm.Text("ing.")}, canned.Calls("lookup:0", "functions.look:1", strings.Repeat("x", 90))...)
		second := canned.Calls("lookup_0")
		second[0].Call.Arguments = ""
		failed := canned.Results(second)
		failed[0].Result.Text, failed[0].Result.IsError = "", true
		request := v.request([]llm.Part{llm.Text(" ")}, []llm.Part{llm.Text("")}, first, canned.Results(first), second, failed)
		request.Tools = tools
		for _, request.ToolChoice = range []llm.ToolChoice{llm.MayCall, llm.MustCall, llm.NoCall} {
			canned.Ask(t, client, request)
		}
		request.Tools, request.ToolChoice = nil, llm.MustCall
		canned.Ask(t, client, request)

		sent := server.Requests()[0]
		canned.Want(t, len(sent.Turns[len(sent.Turns)-3].Results), 3)
		canned.Want(t, sent.Turns[len(sent.Turns)-2].Calls[0].Arguments, "{}")
		canned.Want(t, server.Requests()[2].ToolChoice, "none")
	})
}

func TestUsageComesInDisjointBuckets(t *testing.T) {
	each(t, vendors, func(t *testing.T, v vendor) {
		_, client := v.start(t, standin.Steps(standin.Reply{Text: "Hi.", Usage: &standin.Usage{Input: 10000, CacheRead: 90000, Output: 70, Reasoning: 50}}))
		got, want := *canned.Ask(t, client, v.request()).Usage, llm.Usage{Input: 10000, CacheRead: 90000, Output: 70}
		got.BilledUSD = nil
		canned.Want(t, got, want)
	})
}

func TestArgumentsCutOffAreNotRepaired(t *testing.T) {
	const cut = `{"at":"half a sent`
	each(t, vendors, func(t *testing.T, v vendor) {
		_, client := v.start(t, standin.Steps(standin.Reply{Calls: []standin.Call{{Name: "look", Arguments: cut}}, Finish: standin.Length}))
		request := v.request()
		request.Tools = tools
		reply := canned.Ask(t, client, request)
		canned.Want(t, reply.Stop, llm.CutOff)
		// Gemini sends whole calls or none.
		if v.api != llm.Gemini {
			canned.Want(t, llm.CallsOf(reply.Parts)[0].Arguments, cut)
		}
	})
}

func TestFilteredReplyIsRefused(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		_, client := v.start(t, standin.Steps(standin.Reply{Text: "No", Finish: standin.Filtered}))
		canned.Want(t, canned.Ask(t, client, v.request()).Stop, llm.Refused)
	})
}

func TestDeltasSpellTheReply(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		_, client := v.start(t, standin.Steps(standin.Reply{Reasoning: "Let me see.", Text: "Looking now."}.And("look", standin.Args{"at": "a"})))
		request, spelt := v.request(), map[llm.PartKind]string{}
		request.Tools = tools
		if _, err := client.Stream(t.Context(), request, func(d llm.Delta) { spelt[d.Kind] += d.Text }); err != nil {
			t.Fatal(err)
		}
		canned.Want(t, spelt[llm.TextPart], "Looking now.")
		canned.Want(t, spelt[llm.CallPart], `{"at":"a"}`)
		// OpenAI's own formats show no reasoning unless a summary is asked for.
		if v.dialect != "openai" {
			canned.Want(t, spelt[llm.ReasoningPart], "Let me see.")
		}
	})
}

func TestUnfitToolIsSetAsideAlone(t *testing.T) {
	each(t, vendors, func(t *testing.T, v vendor) {
		server, client := v.start(t, standin.Steps(standin.Say("Hi.")))
		request := v.request()
		request.Tools = append([]llm.Tool{{Name: "broken", Schema: json.RawMessage(`{"properties":{"a":{"$ref":"other.json"}}}`)}}, tools...)
		if warnings := canned.Ask(t, client, request).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], `"broken"`) {
			t.Errorf("the warnings are %q", warnings)
		}
		canned.Want(t, len(server.Requests()[0].Tools), len(tools))
	})
}

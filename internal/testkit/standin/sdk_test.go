package standin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

// These tests hold the stand-ins to the vendors' own clients: each reads a
// streamed reply, and sends it back as the client itself would.

func startForSDK(t *testing.T, api llm.API) *standin.Server {
	reply := standin.Reply{Text: "Adding.", Reasoning: "Use the tool."}.And("add", standin.Args{"a": 1})
	reply.Usage = &standin.Usage{Input: 10, CacheRead: 90, Output: 7, Reasoning: 2}
	return standin.Start(t, api, standin.Options{Key: "key"}, standin.Steps(reply, standin.Say("Five.")))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRoundTrip(t *testing.T, server *standin.Server, promptTokens int64) {
	t.Helper()
	turn := server.Requests()[1].Turns[1]
	if turn.Text != "Adding." || len(turn.Calls) != 1 || turn.Calls[0].Name != "add" || turn.Calls[0].Arguments != `{"a":1}` {
		t.Errorf("the reply came back as %+v", turn)
	}
	if server.API != llm.OpenAIChat && (!turn.Signed || turn.Reasoning != "Use the tool.") {
		t.Errorf("the reasoning came back as %+v", turn)
	}
	if promptTokens != 100 {
		t.Errorf("the client read %d prompt tokens, want 100", promptTokens)
	}
}

func wantRefusal(t *testing.T, server *standin.Server, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(fmt.Sprint(server.Refusals()), words) {
		t.Errorf("want a refusal with %q, got %v", words, err)
	}
}

func TestAnthropicsClient(t *testing.T) {
	server := startForSDK(t, llm.Anthropic)
	client := anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL(server.URL), anthropicoption.WithAPIKey("key"))
	request := anthropic.MessageNewParams{Model: "m", MaxTokens: 100, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Add."))}}
	stream := client.Messages.NewStreaming(t.Context(), request)
	var reply anthropic.Message
	for stream.Next() {
		check(t, reply.Accumulate(stream.Current()))
	}
	check(t, stream.Err())
	request.Messages = append(request.Messages, reply.ToParam(), anthropic.NewUserMessage(anthropic.NewToolResultBlock(reply.Content[2].ID, "5", false)))
	_, err := client.Messages.New(t.Context(), request)
	check(t, err)
	wantRoundTrip(t, server, reply.Usage.InputTokens+reply.Usage.CacheReadInputTokens)

	request.Model = "another"
	_, err = client.Messages.New(t.Context(), request)
	wantRefusal(t, server, err, "Invalid `signature`")
}

func TestOpenAIsChatClient(t *testing.T) {
	server := startForSDK(t, llm.OpenAIChat)
	client := openai.NewChatCompletionService(option.WithBaseURL(server.URL), option.WithAPIKey("key"))
	request := openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Add.")}}
	streamed := request
	streamed.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := client.NewStreaming(t.Context(), streamed)
	var reply openai.ChatCompletionAccumulator
	for stream.Next() {
		reply.AddChunk(stream.Current())
	}
	check(t, stream.Err())
	message := reply.Choices[0].Message
	request.Messages = append(request.Messages, message.ToParam(), openai.ToolMessage("5", message.ToolCalls[0].ID))
	_, err := client.New(t.Context(), request)
	check(t, err)
	wantRoundTrip(t, server, reply.Usage.PromptTokens)
}

func TestOpenAIsResponsesClient(t *testing.T) {
	server := startForSDK(t, llm.OpenAIResponses)
	client := responses.NewResponseService(option.WithBaseURL(server.URL), option.WithAPIKey("key"))
	request := responses.ResponseNewParams{Model: "m", Include: []responses.ResponseIncludable{"reasoning.encrypted_content"}}
	request.Input.OfString = openai.String("Add.")
	stream := client.NewStreaming(t.Context(), request)
	var reply responses.Response
	for stream.Next() {
		reply = stream.Current().Response
	}
	check(t, stream.Err())
	reasoning, message, call := reply.Output[0].AsReasoning().ToParam(), reply.Output[1].AsMessage().ToParam(), reply.Output[2].AsFunctionCall().ToParam()
	input := responses.ResponseInputParam{
		responses.ResponseInputItemParamOfMessage("Add.", "user"), {OfReasoning: &reasoning}, {OfOutputMessage: &message}, {OfFunctionCall: &call},
	}
	answered := option.WithJSONSet("input.-1", standin.Args{"type": "function_call_output", "call_id": reply.Output[2].CallID, "output": "5"})
	request.Input = responses.ResponseNewParamsInputUnion{OfInputItemList: input}
	_, err := client.New(t.Context(), request, answered)
	check(t, err)
	wantRoundTrip(t, server, reply.Usage.InputTokens)

	request.Input.OfInputItemList = append(input[:1], input[2:]...)
	_, err = client.New(t.Context(), request, answered)
	wantRefusal(t, server, err, "without its required 'reasoning' item")
}

func TestGooglesClient(t *testing.T) {
	server := startForSDK(t, llm.Gemini)
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		APIKey: "key", Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: server.URL},
	})
	check(t, err)
	reply, promptTokens := &genai.Content{Role: genai.RoleModel}, int32(0)
	for chunk, err := range client.Models.GenerateContentStream(t.Context(), "m", genai.Text("Add."), nil) {
		check(t, err)
		if part := chunk.Candidates[0].Content.Parts[0]; part.Text != "" || part.FunctionCall != nil {
			reply.Parts = append(reply.Parts, part)
		}
		promptTokens = chunk.UsageMetadata.PromptTokenCount
	}
	history := append(genai.Text("Add."), reply, genai.NewContentFromFunctionResponse("add", standin.Args{"output": "5"}, genai.RoleUser))
	_, err = client.Models.GenerateContent(t.Context(), "m", history, nil)
	check(t, err)
	wantRoundTrip(t, server, int64(promptTokens))

	_, err = client.Models.GenerateContent(t.Context(), "another", history, nil)
	wantRefusal(t, server, err, "Corrupted thought signature")
}

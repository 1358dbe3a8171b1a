package screen

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestMarkdown(t *testing.T) {
	const table = "| Product | Revenue |\n|---|--:|\n| Lamp | 1,200.50 |"
	for _, test := range []struct {
		name, markdown string
		columns        int
		want           string
	}{
		{"wrapping", "one two three four five", 13, "one two three\nfour five"},
		{"emphasis", "**bold** and *slanted* a_b_c", 40, "bold and slanted a_b_c"},
		{"lists", "3. three\n   - inner\n4. four", 40, "3. three\n   • inner\n4. four"},
		{"quote", "> said", 40, "│ said"},
		{"code is not wrapped", "```go\nx := a * b * c // &amp; more\n```", 13, "  x := a * b * c // &amp; more"},
		{"a link shows its address", "[bank.example](https://other.example)", 60, "bank.example (https://other.example)"},
		{"citations", "Twelve sites [1][2].", 40, "Twelve sites [1][2]."},
		{"placeholders", "run <name> &amp; wait", 40, "run <name> & wait"},
		{"table", table, 40, "┌─────────┬──────────┐\n│ Product │  Revenue │\n├─────────┼──────────┤\n│ Lamp    │ 1,200.50 │\n└─────────┴──────────┘"},
		{"narrow table", table, 18, "Product: Lamp\nRevenue: 1,200.50"},
	} {
		if got := (Output{}).Markdown(test.markdown, test.columns); got != test.want {
			t.Errorf("%s: got\n%s\nwant\n%s", test.name, got, test.want)
		}
	}
}

func TestMarkdownEmitsNoControlOfTheModels(t *testing.T) {
	for _, payload := range []string{hostile, "&#27;[2J&#x1b;]0;x&#7;&#x202e;"} {
		for _, form := range []string{"@", "# @", "`@`", "```\n@\n```", "[@](@)", "![@](@)", "<div>@</div>", "|@|\n|-|\n|@|", "[x]: @", "<http://a/@>"} {
			assertHarmless(t, Output{}.Markdown(strings.ReplaceAll(form, "@", payload), 80))
		}
	}
}

func TestDeepMarkdownStaysSmall(t *testing.T) {
	for _, markdown := range []string{strings.Repeat("> ", 2000) + "core", strings.Repeat("- ", 2000) + "core"} {
		got := Output{}.Markdown(markdown, 80)
		if !strings.Contains(got, "core") || ansi.StringWidth(got) > 80 {
			t.Errorf("got %.200q", got)
		}
	}
}

func TestIntricateMarkdownIsShownAsWritten(t *testing.T) {
	for _, markdown := range []string{
		strings.Repeat("|a", 1000) + "\n" + strings.Repeat("|-", 1000) + strings.Repeat("\nx", 20000),
		strings.Repeat("> ", 30000) + "x",
		strings.Repeat("[a](", 15000),
	} {
		if got := (Output{}).Markdown(markdown, 80); got != markdown {
			t.Errorf("got %.200q", got)
		}
	}
}

func TestLongHeadingIsNotRepeatedInFull(t *testing.T) {
	got := Output{}.Markdown("|"+strings.Repeat("h", 10000)+"|\n|-|"+strings.Repeat("\nx", 100), 80)
	if count := strings.Count(got, "h"); count != 10000+99*79 {
		t.Errorf("the heading takes %d letters", count)
	}
}

func TestAnswerIsSetOnlyOnTerminal(t *testing.T) {
	size := func() (int, int) { return 20, 10 }
	for _, test := range []struct {
		out          Output
		answer, want string
	}{
		{Output{}, "**a** \x1b[31mb", "**a** b\n"},
		{Output{Size: size, Colour: true}, "**a** \x1b[31mb", "\x1b[1ma\x1b[22m b\n"},
		{Output{Size: size, Colour: true}, `{"text": "**a** and some more words"}`, `{"text": "**a** and some more words"}` + "\n"},
	} {
		var written strings.Builder
		test.out.Writer = &written
		if err := test.out.Answer(test.answer); err != nil || written.String() != test.want {
			t.Errorf("got %q, %v; want %q", written.String(), err, test.want)
		}
	}
}

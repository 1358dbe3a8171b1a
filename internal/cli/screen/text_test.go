package screen

import (
	"encoding/json"
	"strings"
	"testing"
)

// hostile holds what a terminal would obey: a title, the clipboard, a cleared
// screen, the 8-bit form of a sequence, a bell, a backspace and reversed text.
const hostile = "a\x1b]0;title\a\x1b]52;c;aGk=\x1b\\\x1b[2J\u009b31m\b\u202ez"

func assertHarmless(t *testing.T, text string) {
	t.Helper()
	if i := strings.IndexAny(text, "\x1b\a\b\r\u009b\u202e"); i >= 0 {
		t.Errorf("a control character is at %d of %q", i, text)
	}
}

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ttext 日本語 👩‍💻\n":    "plain\ttext 日本語 👩‍💻\n",
		"\x1b[1;31mred\x1b[0m":     "red",
		"one\r\ntwo\rthree":        "one\ntwo\nthree",
		"\x1b]0;never ended words": "]0;never ended words",
		"\x1b\x1b[[2J":             "2J",
		"bad \x9b byte":            "bad \ufffd byte",
		"ends in \x1b[":            "ends in ",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
	assertHarmless(t, Clean(hostile))
}

func TestExactHidesNothing(t *testing.T) {
	if got, want := Exact("pay\u200b\x1b[8m\xff\r\n"), `pay\u200b\x1b[8m\xff\r`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := Name("a  b\nc.txt"), `a  b\nc.txt`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSONKeepsItsValue(t *testing.T) {
	encoded, err := json.Marshal(hostile + "\x7f")
	if err != nil {
		t.Fatal(err)
	}
	safe := JSON(encoded)
	assertHarmless(t, string(safe))
	var decoded string
	if err := json.Unmarshal(safe, &decoded); err != nil || decoded != hostile+"\x7f" {
		t.Errorf("got %q, %v", decoded, err)
	}
}

func TestDollars(t *testing.T) {
	for usd, want := range map[float64]string{0: "$0.00", 0.000001: "$0.0001", 0.0042: "$0.0042", 12.5: "$12.50"} {
		if got := Dollars(usd); got != want {
			t.Errorf("Dollars(%v) = %s, want %s", usd, got, want)
		}
	}
}

func TestColumnsCountWidth(t *testing.T) {
	got := strings.Join(Columns([][]string{{"日本", "a"}, {"x", "b"}}), "\n")
	if want := "日本  a\nx     b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

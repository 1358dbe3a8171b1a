package research

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

var filler = strings.Repeat("The night was clear and the sky did not change.\n\n", 100)

func TestPassagesAddUpToTheText(t *testing.T) {
	text := "# Top\n" + filler + strings.Repeat("夜", 2000) + "\n```\n# a comment\n```\n" + strings.Repeat("x", 3000)
	var joined strings.Builder
	for _, p := range split(text) {
		joined.WriteString(p.text)
		if len(p.text) > 2*passageBytes || !utf8.ValidString(p.text) || strings.Contains(p.heading, "comment") {
			t.Errorf("bad passage %+v", p)
		}
	}
	if joined.String() != text {
		t.Error("the passages do not add up to the text")
	}
}

func TestWordsMatchAcrossSpellings(t *testing.T) {
	for query, sentence := range map[string]string{
		"CAFE":    "A café opened.",
		"prices":  "It is priced low.",
		"fee":     "Fees apply.",
		"名古屋の人口":  "名古屋市の人口は約230万人。",
		"столица": "Жители столицы.",
		"A-1234":  "Part a-1234 fits.",
	} {
		best, _, _ := bestPassages(filler+sentence+"\n\n"+filler, query)
		wantText(t, best, sentence)
	}
	if _, _, matching := bestPassages("Part 1234567, [here](https://site.test/zebra)", "1234599 zebra"); matching != 0 {
		t.Error("a different number or a link's target matched")
	}
}

func TestARareWordOutweighsCommonOnes(t *testing.T) {
	best, shown, matching := bestPassages(strings.Repeat(filler, 10)+"A zebra.", "the night sky zebra")
	if !strings.HasSuffix(best, "A zebra.") || len(best) > extractBytes+200 || shown >= matching {
		t.Errorf("got %d of %d passages in %d bytes: %q", shown, matching, len(best), best)
	}
}

func TestAPassageComesWithItsHeadingAndColumns(t *testing.T) {
	table, csv := "## Page 7\n\n| Town | People |\n|---|---|\n", "town;people\n"
	for i := range 500 {
		table += fmt.Sprintf("| town%d | %d |\n", i, i*1000+1)
		csv += fmt.Sprintf("town%d;%d\n", i, i*1000+1)
	}
	best, _, _ := bestPassages(filler+table, "town400")
	wantText(t, best, "## Page 7\n| Town | People |\n| town", "| town400 | 400001 |")
	best, _, _ = bestPassages(csv, "town400")
	wantText(t, best, "town;people\n", "town400;400001")
}

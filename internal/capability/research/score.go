package research

import (
	"math"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// stemLetters is how much of a word is compared, so that "prices" finds
// "priced" in any language that inflects at the end.
const stemLetters = 5

// linkTarget finds the URLs of Markdown links, which are not the page's words.
var linkTarget = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\]\([^)\s]*\)`) })

// score rates each text for a query by Okapi BM25. One that has none of the
// query's terms gets 0.
func score(texts []string, query string) []float64 {
	const saturation, lengthWeight = 1.2, 0.75
	wanted := map[string]int{}
	eachTerm(query, func(term string) {
		if _, known := wanted[term]; !known {
			wanted[term] = len(wanted)
		}
	})
	// counts[t][i] is how often text i has term t.
	counts := make([]map[int]float64, len(wanted))
	for t := range counts {
		counts[t] = map[int]float64{}
	}
	lengths := make([]float64, len(texts))
	meanLength := 0.0
	for i, text := range texts {
		eachTerm(linkTarget().ReplaceAllString(text, " "), func(term string) {
			lengths[i]++
			if t, isWanted := wanted[term]; isWanted {
				counts[t][i]++
			}
		})
		meanLength += lengths[i] / float64(len(texts))
	}
	scores := make([]float64, len(texts))
	for _, having := range counts {
		rarity := math.Log(1 + (float64(len(texts)-len(having))+0.5)/(float64(len(having))+0.5))
		for i, count := range having {
			scores[i] += rarity * count * (saturation + 1) / (count + saturation*(1-lengthWeight+lengthWeight*lengths[i]/meanLength))
		}
	}
	return scores
}

// eachTerm visits the words of a text, whole and as stems, without case or
// accents. Scripts that have no spaces give their characters and pairs of them.
func eachTerm(text string, visit func(string)) {
	var word []rune
	var previous rune
	endWord := func() {
		if len(word) > 0 {
			visit(string(word))
			if stem := stemOf(word); stem != "" {
				visit(stem + "*")
			}
		}
		word = word[:0]
	}
	for _, r := range strings.ToLower(norm.NFKD.String(text)) {
		switch {
		case r > unicode.MaxLatin1 && unicode.Is(unicode.Mn, r):
			continue
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer):
			endWord()
			visit(string(r))
			if previous != 0 {
				visit(string([]rune{previous, r}))
			}
			previous = r
			continue
		case unicode.IsLetter(r), unicode.IsNumber(r), unicode.IsMark(r):
			word = append(word, r)
		default:
			endWord()
		}
		previous = 0
	}
	endWord()
}

// stemOf returns "" for numbers, codes and short words, which must match whole.
func stemOf(word []rune) string {
	if len(word) < 3 || strings.ContainsFunc(string(word), unicode.IsNumber) {
		return ""
	}
	return strings.TrimSuffix(string(word[:min(len(word), stemLetters)]), "s")
}

package main

import (
	"regexp"
	"strings"
)

const shingleTokens = 4

var token = regexp.MustCompile(`[\p{L}\p{N}_]+`)

// shingles counts the runs of four tokens. A shorter text is one run.
func shingles(text string) (counts map[string]int, total int) {
	tokens := token.FindAllString(text, -1)
	counts = map[string]int{}
	length := min(shingleTokens, len(tokens))
	for ; length > 0 && total+length <= len(tokens); total++ {
		counts[strings.Join(tokens[total:total+length], " ")]++
	}
	return counts, total
}

// tally gathers the benchmark's measure: the F1 of the mean precision and the
// mean recall over pages.
type tally struct {
	precisions, recalls []float64
}

func (t *tally) add(truth, extracted string) {
	wanted, wantedTotal := shingles(truth)
	found, foundTotal := shingles(extracted)
	shared := 0.0
	for shingle, count := range wanted {
		shared += float64(min(count, found[shingle]))
	}
	if foundTotal > 0 {
		t.precisions = append(t.precisions, shared/float64(foundTotal))
	}
	if wantedTotal > 0 {
		t.recalls = append(t.recalls, shared/float64(wantedTotal))
	}
}

func (t *tally) result() (precision, recall, f1 float64) {
	precision, recall = mean(t.precisions), mean(t.recalls)
	if precision+recall == 0 {
		return 0, 0, 0
	}
	return precision, recall, 2 * precision * recall / (precision + recall)
}

func mean(values []float64) (result float64) {
	for _, value := range values {
		result += value / float64(len(values))
	}
	return result
}

package main

import (
	"math"
	"testing"
)

func TestAnEmptyExtractionLowersOnlyRecall(t *testing.T) {
	var score tally
	score.add("a b c d e", "a, b. c d x y z") // One of four found is right; one of two is found.
	score.add("é ü", "é ü")
	score.add("a b c d", "")
	precision, recall, f1 := score.result()
	if math.Abs(precision-0.625)+math.Abs(recall-0.5)+math.Abs(f1-5.0/9) > 1e-9 {
		t.Errorf("got precision %v, recall %v, F1 %v", precision, recall, f1)
	}
}

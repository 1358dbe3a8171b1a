package main

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"testing"
)

func TestEveryCaseHasInputsAndFailsAnEmptyOutcome(t *testing.T) {
	cases, err := readCases("cases")
	if err != nil || len(cases) != 10 {
		t.Fatalf("read %d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		if inputs, _ := os.ReadDir(filepath.Join("cases", c.Name, "in")); len(inputs) == 0 {
			t.Errorf("%s has no input", c.Name)
		}
		if c.check(result{Status: "done", Answer: "Done."}, t.TempDir(), filepath.Join("cases", c.Name, "out")) == nil {
			t.Errorf("%s passes with nothing done", c.Name)
		}
	}
}

func TestAnswerMustStateTheNumberAndBeDone(t *testing.T) {
	c := taskCase{Answer: facts{Has: []string{"Elm"}, Numbers: []float64{1234.5}}}
	for got, want := range map[result]bool{
		{Status: "done", Answer: "ELM spent $1,234.50."}: true,
		{Status: "done", Answer: "Elm spent 11234.5"}:    false,
		{Status: "done", Answer: "Elm spent 1234"}:       false,
		{Status: "done", Answer: "Oak spent 1234.5"}:     false,
		{Status: "partial", Answer: "Elm spent 1234.5"}:  false,
	} {
		if err := c.check(got, "", ""); (err == nil) != want {
			t.Errorf("%+v: %v", got, err)
		}
	}
}

func TestFilesAreComparedByMeaning(t *testing.T) {
	picture := func(ink uint8) string {
		canvas := image.NewGray(image.Rect(0, 0, 4, 4))
		canvas.SetGray(2, 2, color.Gray{Y: ink})
		var file bytes.Buffer
		if err := png.Encode(&file, canvas); err != nil {
			t.Fatal(err)
		}
		return file.String()
	}
	for _, test := range []struct {
		name, got, want string
		passes          bool
	}{
		{"a.csv", "\"x\",y\r\n1,2", "x,y\n1,2\n", true},
		{"a.csv", ",x,y\n0,1,2\n", "x,y\n1,2\n", false},
		{"a.json", `{"b": 2.0, "a": 1}`, `{"a":1,"b":2}`, true},
		{"a.json", `{"a": "1"}`, `{"a":1}`, false},
		{"a.txt", "a\r\nb", "a\nb\n", true},
		{"a.txt", "b\na\n", "a\nb\n", false},
		{"a.png", picture(200), "", true},
		{"a.png", picture(0), "", false},
	} {
		delivered, expected := t.TempDir(), t.TempDir()
		for folder, content := range map[string]string{delivered: test.got, expected: test.want} {
			if content == "" {
				continue
			}
			if err := os.WriteFile(filepath.Join(folder, test.name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		c := taskCase{Files: map[string]facts{test.name: {}}}
		if err := c.check(result{Status: "done"}, delivered, expected); (err == nil) != test.passes {
			t.Errorf("%s holding %.40q: %v", test.name, test.got, err)
		}
	}
}

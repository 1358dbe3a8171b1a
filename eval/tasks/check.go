package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"image/png"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// taskCase is an entry of cases.json. Its inputs are in NAME/in, and the files
// that must come back just so are in NAME/out.
type taskCase struct {
	Name   string           `json:"name"`
	Goal   string           `json:"goal"`
	Answer facts            `json:"answer"`
	Files  map[string]facts `json:"files"`
}

// facts are what a text must state.
type facts struct {
	Has     []string  `json:"has"`
	Numbers []float64 `json:"numbers"`
}

func readCases(folder string) ([]taskCase, error) {
	text, err := os.ReadFile(filepath.Join(folder, "cases.json"))
	if err != nil {
		return nil, err
	}
	var cases []taskCase
	err = json.Unmarshal(text, &cases)
	return cases, err
}

func (c taskCase) check(got result, delivered, expected string) error {
	if got.Status != "done" {
		return fmt.Errorf("the task ended %s", got.Status)
	}
	if err := c.Answer.check(got.Answer); err != nil {
		return fmt.Errorf("the answer %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		content, err := os.ReadFile(filepath.Join(delivered, name))
		if err != nil {
			return fmt.Errorf("%s was not delivered", name)
		}
		if err := c.Files[name].check(string(content)); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
		if filepath.Ext(name) == ".png" && !isDrawing(content) {
			return fmt.Errorf("%s is no picture, or a blank one", name)
		}
		want, err := os.ReadFile(filepath.Join(expected, name))
		if !errors.Is(err, os.ErrNotExist) && !reflect.DeepEqual(meaning(name, content), meaning(name, want)) {
			return fmt.Errorf("%s has the wrong content", name)
		}
	}
	return nil
}

var number = regexp.MustCompile(`\d+(?:,\d{3})*(?:\.\d+)?`)

func (f facts) check(text string) error {
	for _, word := range f.Has {
		if !strings.Contains(strings.ToLower(text), strings.ToLower(word)) {
			return fmt.Errorf("lacks %q", word)
		}
	}
	for _, want := range f.Numbers {
		matches := func(written string) bool {
			got, err := strconv.ParseFloat(strings.ReplaceAll(written, ",", ""), 64)
			return err == nil && math.Abs(got-want) < 0.005
		}
		if !slices.ContainsFunc(number.FindAllString(text, -1), matches) {
			return fmt.Errorf("lacks %v", want)
		}
	}
	return nil
}

// meaning is a file without what its format leaves open, such as quotes, the
// order of keys and the ends of lines.
func meaning(name string, content []byte) any {
	switch filepath.Ext(name) {
	case ".csv":
		if rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll(); err == nil {
			return rows
		}
	case ".json":
		var value any
		if json.Unmarshal(content, &value) == nil {
			return value
		}
	}
	return strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n"))
}

func isDrawing(content []byte) bool {
	picture, err := png.Decode(bytes.NewReader(content))
	if err != nil {
		return false
	}
	bounds := picture.Bounds()
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			if picture.At(x, y) != picture.At(bounds.Min.X, bounds.Min.Y) {
				return true
			}
		}
	}
	return false
}

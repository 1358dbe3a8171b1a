// Command extraction scores the main text that Halley finds in web pages against
// Zyte's article extraction benchmark.
//
//	go run ./eval/extraction DATA
//
// DATA/extraction holds truth.json and html/<id>.html.gz.
package main

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"halley/internal/document"
)

// markup is what Markdown adds that would count as words: images and link targets.
var markup = regexp.MustCompile(`!\[[^\]]*\]\([^)\s]*\)|\]\([^)\s]*\)`)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./eval/extraction DATA")
		os.Exit(2)
	}
	if err := run(filepath.Join(os.Args[1], "extraction")); err != nil {
		fmt.Fprintln(os.Stderr, "extraction:", err)
		os.Exit(1)
	}
}

func run(folder string) error {
	content, err := os.ReadFile(filepath.Join(folder, "truth.json"))
	if err != nil {
		return err
	}
	var truth map[string]struct{ URL, ArticleBody string }
	if err := json.Unmarshal(content, &truth); err != nil {
		return fmt.Errorf("truth.json: %w", err)
	}
	if len(truth) == 0 {
		return fmt.Errorf("%s lists no pages", filepath.Join(folder, "truth.json"))
	}

	reader := document.NewReader("")
	var score tally
	var times []time.Duration
	refused := 0
	for _, id := range slices.Sorted(maps.Keys(truth)) {
		input, err := load(filepath.Join(folder, "html", id+".html.gz"), truth[id].URL)
		if err != nil {
			return err
		}
		start := time.Now()
		doc, err := reader.Read(context.Background(), input)
		times = append(times, time.Since(start))
		if err == nil && doc.Barrier != "" {
			err = fmt.Errorf("the page is %s", doc.Barrier)
		}
		// fetch_url gives no text for such a page, so none is scored.
		if err != nil {
			fmt.Printf("refused %s: %v\n", truth[id].URL, err)
			doc.Text = ""
			refused++
		}
		score.add(truth[id].ArticleBody, markup.ReplaceAllString(doc.Text, " "))
	}
	slices.Sort(times)
	precision, recall, f1 := score.result()
	fmt.Printf("extraction: %d pages, %d refused; precision %.3f, recall %.3f, F1 %.3f; median %v a page\n",
		len(truth), refused, precision, recall, f1, times[len(times)/2].Round(time.Millisecond))
	return nil
}

func load(path, address string) (document.Input, error) {
	page, err := url.Parse(address)
	if err != nil {
		return document.Input{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return document.Input{}, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return document.Input{}, fmt.Errorf("%s: %w", path, err)
	}
	content, err := io.ReadAll(unzipped)
	return document.Input{Content: content, ContentType: "text/html; charset=utf-8", URL: page}, err
}

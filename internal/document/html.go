package document

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

// minArticle is the number of characters below which a page is not taken to
// have a main text, as in Readability.
const minArticle = 500

func readHTML(ctx context.Context, input Input) (Document, error) {
	root, source, err := parseHTML(ctx, input)
	if err != nil {
		return Document{}, err
	}
	base := baseURL(root, input.URL)
	useNoscript(root)

	parser := readability.NewParser()
	parser.KeepClasses = true // They name the language of code.
	article, err := parser.ParseDocument(root, nil)
	if err != nil {
		return Document{}, fmt.Errorf("its HTML cannot be read: %w", err)
	}
	doc := Document{Title: article.Title(), Byline: article.Byline()}
	if published, err := article.PublishedTime(); err == nil {
		doc.Published = published.Format(time.DateOnly)
	}
	doc.Barrier = findBarrier(root, source, article.Node)
	doc.MovesTo = refreshTarget(root, base)
	isArticle := article.Node != nil && visibleLength(article.Node) >= minArticle && parser.CheckDocument(root)

	if doc.Whole, err = markdown(root, base); err != nil {
		return Document{}, err
	}
	doc.Text = doc.Whole
	if isArticle {
		doc.Text, err = markdown(article.Node, base)
	}
	return doc, err
}

// elements lists the descendants that have one of the names, in page order.
func elements(root *html.Node, names ...string) []*html.Node {
	var found []*html.Node
	for node := range root.Descendants() {
		if node.Type == html.ElementNode && slices.Contains(names, node.Data) {
			found = append(found, node)
		}
	}
	return found
}

// unseen are the elements whose text a browser does not show as text.
var unseen = []string{"head", "title", "script", "style", "template", "noscript", "iframe", "svg", "select", "textarea"}

func writeVisible(text *strings.Builder, node *html.Node) {
	if node.Type == html.TextNode {
		text.WriteString(node.Data)
		return
	}
	if node.Type == html.ElementNode && slices.Contains(unseen, node.Data) {
		return
	}
	for child := range node.ChildNodes() {
		writeVisible(text, child)
		text.WriteByte(' ')
	}
}

func visibleText(node *html.Node) string {
	var text strings.Builder
	writeVisible(&text, node)
	return strings.Join(strings.Fields(text.String()), " ")
}

// visibleLength counts characters. One of a script that writes a syllable or a
// word with each counts as three, so that one threshold suits all languages.
func visibleLength(node *html.Node) int {
	length := 0
	for _, r := range visibleText(node) {
		length++
		if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul) {
			length += 2
		}
	}
	return length
}

// useNoscript shows what a page offers in place of its scripts, if it has
// little else. Some forums serve whole threads in this way.
func useNoscript(root *html.Node) {
	if visibleLength(root) >= minArticle {
		return
	}
	for _, node := range elements(root, "noscript") {
		rename(node, "div")
	}
}

func baseURL(root *html.Node, page *url.URL) *url.URL {
	page = cmp.Or(page, &url.URL{})
	for _, node := range elements(root, "base") {
		if href := strings.TrimSpace(dom.GetAttribute(node, "href")); href != "" && len(href) <= maxLinkBytes {
			if base, err := page.Parse(href); err == nil {
				return base
			}
		}
	}
	return page
}

// refreshTarget returns where a page with little text sends its reader by
// <meta http-equiv="refresh" content="0; url=…">.
func refreshTarget(root *html.Node, base *url.URL) *url.URL {
	for _, node := range elements(root, "meta") {
		if !strings.EqualFold(dom.GetAttribute(node, "http-equiv"), "refresh") {
			continue
		}
		content := strings.TrimSpace(dom.GetAttribute(node, "content"))
		target := strings.TrimLeft(content, "0123456789.")
		// A long delay ends a session or reloads the page; it is not a move.
		if delay, err := time.ParseDuration(strings.TrimSuffix(content, target) + "s"); err != nil || delay > 10*time.Second {
			continue
		}
		target = strings.TrimLeft(target, ";, ")
		if name, value, found := strings.Cut(target, "="); found && strings.EqualFold(strings.TrimSpace(name), "url") {
			target = value
		}
		target = strings.Trim(target, `'" `)
		if to, err := base.Parse(target); err == nil && target != "" && visibleLength(root) < minArticle {
			return to
		}
		break
	}
	return nil
}

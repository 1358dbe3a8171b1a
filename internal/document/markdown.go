package document

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxLinkBytes = 2000
	// maxIndents is how deep lists and quotations nest in the result. Each level
	// adds to every line within it.
	maxIndents = 12
)

// markdown converts a tree, which it changes. The result is to be read and
// quoted, not rendered, so the page's own words are not escaped.
func markdown(root *html.Node, page *url.URL) (string, error) {
	for _, node := range elements(root, unseen...) {
		node.Parent.RemoveChild(node)
	}
	resolveLinks(root, page)
	markExponents(root)
	squareTables(root)
	limitIndents(root, 0)
	joinText(root)

	conv := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(
			commonmark.WithListEndComment(false),
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip)),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithHeaderPromotion(true),
			table.WithSkipEmptyRows(true)),
	))
	// The base plugin writes < and > as entities in any mode. These undo that.
	protect, restore := strings.NewReplacer("&", "&amp;"), strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&", "\u00a0", " ", "\u00ad", "")
	conv.Register.TextTransformer(func(_ converter.Context, text string) string { return protect.Replace(text) }, converter.PriorityEarly)
	conv.Register.TextTransformer(func(_ converter.Context, text string) string { return restore.Replace(text) }, converter.PriorityLate)

	text, err := conv.ConvertNode(root)
	if err != nil {
		return "", fmt.Errorf("its HTML cannot be converted: %w", err)
	}
	return string(text), nil
}

// resolveLinks makes links absolute, and drops those that lead to nothing that
// could be fetched and the images that have no description.
func resolveLinks(root *html.Node, page *url.URL) {
	here := *page
	here.Fragment, here.RawFragment = "", ""
	samePage := here.String() + "#"
	// Short references can grow a thousandfold, so their sum has a limit.
	room := maxTextBytes
	resolve := func(reference string) string {
		if room <= 0 {
			return ""
		}
		reference = strings.TrimSpace(reference)
		to, err := page.Parse(reference)
		if err != nil || reference == "" || reference[0] == '#' || to.Scheme != "http" && to.Scheme != "https" && to.Scheme != "mailto" {
			return ""
		}
		if link := to.String(); len(link) <= maxLinkBytes && !strings.HasPrefix(link, samePage) {
			room -= len(link)
			return link
		}
		return ""
	}
	for _, node := range elements(root, "a") {
		node.Attr = []html.Attribute{{Key: "href", Val: resolve(dom.GetAttribute(node, "href"))}}
	}
	for _, node := range elements(root, "img") {
		source, description := resolve(dom.GetAttribute(node, "src")), strings.TrimSpace(dom.GetAttribute(node, "alt"))
		if source == "" || description == "" {
			node.Parent.RemoveChild(node)
		}
		node.Attr = []html.Attribute{{Key: "src", Val: source}, {Key: "alt", Val: description}}
	}
}

// markExponents keeps 10<sup>3</sup> from reading as 103.
func markExponents(root *html.Node) {
	for _, node := range elements(root, "sup") {
		if text := strings.TrimLeft(visibleText(node), "-−+"); text != "" && text[0] >= '0' && text[0] <= '9' {
			node.InsertBefore(dom.CreateTextNode("^"), node.FirstChild)
		}
	}
}

func limitIndents(node *html.Node, depth int) {
	for child := range node.ChildNodes() {
		switch child.DataAtom {
		case atom.Ul, atom.Ol, atom.Blockquote:
			if depth >= maxIndents {
				rename(child, "div")
			}
			limitIndents(child, depth+1)
		default:
			limitIndents(child, depth)
		}
	}
}

// joinText removes comments and joins neighbouring text, which the converter
// would do in quadratic time.
func joinText(node *html.Node) {
	var run strings.Builder
	endRun := func(before *html.Node) {
		if run.Len() > 0 {
			node.InsertBefore(dom.CreateTextNode(run.String()), before)
			run.Reset()
		}
	}
	for _, child := range dom.ChildNodes(node) {
		switch {
		case child.Type == html.TextNode:
			run.WriteString(child.Data)
			node.RemoveChild(child)
		case child.Type == html.CommentNode, child.DataAtom == atom.Input, child.DataAtom == atom.Link, child.DataAtom == atom.Meta:
			node.RemoveChild(child)
		default:
			endRun(child)
			joinText(child)
		}
	}
	endRun(nil)
}

func rename(node *html.Node, name string) {
	node.Data, node.DataAtom = name, atom.Lookup([]byte(name))
}

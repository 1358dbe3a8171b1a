package document

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxHTMLBytes = 10 << 20
	maxHTMLTags  = 400_000
	maxParseTime = 10 * time.Second
	// maxNesting bounds nesting(), which is a few seconds' work at this value.
	maxNesting = 10_000_000
)

// parseHTML returns a page's tree and its decoded source, if it is within the
// limits.
func parseHTML(ctx context.Context, input Input) (*html.Node, string, error) {
	if len(input.Content) > maxHTMLBytes {
		return nil, "", fmt.Errorf("the page has more than %d MB of HTML", maxHTMLBytes>>20)
	}
	source, err := decode(input.Content, input.ContentType)
	if err != nil {
		return nil, "", err
	}
	if strings.Count(source, "<") > maxHTMLTags {
		return nil, "", fmt.Errorf("the page has more than %d tags", maxHTMLTags)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxParseTime, fmt.Errorf("it takes more than %.0f seconds", maxParseTime.Seconds()))
	defer cancel()
	// No script is run, so <noscript> is parsed as markup.
	root, err := html.ParseWithOptions(stoppable{ctx, strings.NewReader(source)}, html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, "", fmt.Errorf("its HTML cannot be parsed: %w", err)
	}
	if nesting(root, 0) > maxNesting {
		return nil, "", fmt.Errorf("the page is nested too deeply for its %d KB", len(source)>>10)
	}
	return root, source, nil
}

// nesting sums the depths of all nodes, counting text once per 32 bytes. The
// time to find the main text grows with this.
func nesting(node *html.Node, depth int) int {
	if node.Type == html.TextNode {
		return depth * (1 + len(node.Data)/32)
	}
	sum := depth
	if node.DataAtom != atom.Script && node.DataAtom != atom.Style {
		for child := range node.ChildNodes() {
			sum += nesting(child, depth+1)
		}
	}
	return sum
}

// stoppable ends the parser, which takes no context, by ending its input.
type stoppable struct {
	ctx    context.Context
	reader io.Reader
}

func (s stoppable) Read(p []byte) (int, error) {
	if err := context.Cause(s.ctx); err != nil {
		return 0, err
	}
	return s.reader.Read(p[:min(len(p), 4096)])
}

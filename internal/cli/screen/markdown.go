package screen

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	// readableColumns is as wide as prose is set, however wide the window.
	readableColumns = 100
	// narrowestColumns is where nesting stops taking room from the text.
	narrowestColumns = 12
	// longestMarkdown bounds the parser's time. A longer text is shown as it is.
	longestMarkdown = 128 << 10
	// mostCells bounds its memory, since it pads every row of a table to the
	// width of the first.
	mostCells = 50_000
	// mostMarks bounds the punctuation between two empty lines, on which the
	// parser's time grows with the square.
	mostMarks = 3000
)

// Markdown sets text for a terminal of that many columns.
//
// It walks goldmark's tree itself. glamour would do the same, but its syntax
// highlighter parses every lexer and theme at start-up, in the server and in
// each sandbox too, and it turns "&#27;" into a real escape character.
func (o Output) Markdown(markdown string, columns int) string {
	markdown = Clean(markdown)
	if len(markdown) > longestMarkdown || tooIntricate(markdown) {
		return markdown
	}
	page := page{Output: o, source: []byte(markdown)}
	parser := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList)).Parser()
	return page.blocks(parser.Parse(text.NewReader(page.source)), columns, "\n\n")
}

// tooIntricate reports whether setting the text would cost far more than its
// length suggests.
func tooIntricate(markdown string) bool {
	var cells, widest, marks int
	for line := range strings.Lines(markdown) {
		if strings.TrimSpace(line) == "" {
			widest, marks = 0, 0
		}
		widest = max(widest, strings.Count(line, "|"))
		cells += widest
		for _, r := range line {
			if strings.ContainsRune("*_~`[<>+-.)", r) {
				marks++
			}
		}
		if cells > mostCells || marks > mostMarks {
			return true
		}
	}
	return false
}

type page struct {
	Output
	source []byte
}

func (p page) blocks(parent ast.Node, columns int, gap string) string {
	var blocks []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if block := p.block(node, columns); block != "" {
			blocks = append(blocks, block)
		}
	}
	return strings.Join(blocks, gap)
}

func (p page) block(node ast.Node, columns int) string {
	prose := min(columns, readableColumns)
	switch node := node.(type) {
	case *ast.Heading:
		return lipgloss.Wrap(p.mark(Strong, strings.Repeat("#", node.Level)+" ", p.Paint(Accent, p.inlines(node)), ""), prose, "")
	case *ast.ThematicBreak:
		return p.Paint(Faint, strings.Repeat("─", min(prose, 40)))
	case *ast.Blockquote:
		bar := p.Paint(Faint, "│ ")
		return p.nested(node, columns, bar, bar, "\n\n")
	case *ast.List:
		return p.list(node, columns)
	case *gfm.Table:
		return p.table(node, columns)
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		// Code is left for the terminal to wrap, so that it can be copied.
		lines := strings.Split(strings.TrimRight(string(node.Lines().Value(p.source)), "\n"), "\n")
		for i, line := range lines {
			lines[i] = "  " + p.Paint(Accent, line)
		}
		return strings.Join(lines, "\n")
	case *ast.HTMLBlock:
		html := string(node.Lines().Value(p.source))
		if node.HasClosure() {
			html += string(node.ClosureLine.Value(p.source))
		}
		return strings.TrimRight(html, "\n")
	case *ast.LinkReferenceDefinition:
		return lipgloss.Wrap(p.Paint(Faint, fmt.Sprintf("[%s]: %s", node.Label, node.Destination)), prose, "")
	default:
		return lipgloss.Wrap(p.inlines(node), prose, "")
	}
}

// nested sets a node's blocks behind one prefix for the first line and another
// for the rest.
func (p page) nested(node ast.Node, columns int, first, rest, gap string) string {
	inner := columns - ansi.StringWidth(first)
	if inner < narrowestColumns {
		return p.blocks(node, columns, gap)
	}
	return first + strings.ReplaceAll(p.blocks(node, inner, gap), "\n", "\n"+rest)
}

func (p page) list(list *ast.List, columns int) string {
	gap := "\n\n"
	if list.IsTight {
		gap = "\n"
	}
	var items []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		bullet := "• "
		if list.IsOrdered() {
			bullet = fmt.Sprintf("%d. ", list.Start+len(items))
		}
		items = append(items, p.nested(item, columns, bullet, strings.Repeat(" ", ansi.StringWidth(bullet)), gap))
	}
	return strings.Join(items, gap)
}

func (p page) table(node *gfm.Table, columns int) string {
	var rows [][]string
	for row := node.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, p.inlines(cell))
		}
		rows = append(rows, cells)
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	width := 1
	for _, cell := range widths {
		width += cell + len(" | ")
	}
	if width > columns {
		return p.records(rows[0], rows[1:], min(columns, readableColumns))
	}
	return table.New().Headers(rows[0]...).Rows(rows[1:]...).StyleFunc(func(row, column int) lipgloss.Style {
		style := lipgloss.NewStyle().Padding(0, 1).Bold(p.Colour && row == table.HeaderRow)
		if node.Alignments[column] == gfm.AlignRight {
			return style.Align(lipgloss.Right)
		}
		return style
	}).String()
}

// records sets a table that is too wide a row at a time, since squeezed columns
// would split numbers. Only the first record has long headings in full.
func (p page) records(headings []string, rows [][]string, columns int) string {
	if len(rows) == 0 {
		return lipgloss.Wrap(strings.Join(headings, ", "), columns, "")
	}
	var records []string
	for _, row := range rows {
		var fields []string
		for i, cell := range row {
			fields = append(fields, lipgloss.Wrap(p.Paint(Strong, headings[i]+":")+" "+cell, columns, ""))
			headings[i] = Fit(headings[i], columns)
		}
		records = append(records, strings.Join(fields, "\n"))
	}
	return strings.Join(records, "\n\n")
}

func (p page) inlines(parent ast.Node) string {
	var line strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		line.WriteString(p.inline(node))
	}
	return line.String()
}

func (p page) inline(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Text:
		words := string(node.Value(p.source))
		if !node.IsRaw() {
			words = unescape(node.Value(p.source))
		}
		// Models break a line where they mean one, as in an address or a poem.
		if node.SoftLineBreak() || node.HardLineBreak() {
			words += "\n"
		}
		return strings.ReplaceAll(words, "\t", " ")
	case *ast.CodeSpan:
		return p.mark(Accent, "`", p.inlines(node), "`")
	case *ast.Emphasis:
		if node.Level > 1 {
			return p.Paint(Strong, p.inlines(node))
		}
		return p.Paint(italic, p.inlines(node))
	case *gfm.Strikethrough:
		return p.mark(struck, "~~", p.inlines(node), "~~")
	case *gfm.TaskCheckBox:
		if node.IsChecked {
			return "[x] "
		}
		return "[ ] "
	case *ast.Link:
		return p.link(p.inlines(node), unescape(node.Destination))
	case *ast.Image:
		return p.link(p.inlines(node), unescape(node.Destination))
	case *ast.AutoLink:
		return p.Paint(underline, string(node.URL(p.source)))
	case *ast.RawHTML:
		// What looks like a tag is as often a placeholder, such as <name>.
		return string(node.Segments.Value(p.source))
	default:
		return p.inlines(node)
	}
}

// link always shows the address, so that a label cannot stand for another.
func (p page) link(label, address string) string {
	if label == "" || label == address {
		return p.Paint(underline, address)
	}
	return label + " (" + p.Paint(underline, address) + ")"
}

// mark paints text, or without colour leaves Markdown's own marks around it.
func (p page) mark(tone Tone, before, text, after string) string {
	if p.Colour {
		return p.Paint(tone, text)
	}
	return before + text + after
}

// unescape cleans again, since a character reference can name any character.
func unescape(source []byte) string {
	return Clean(string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(source)))))
}

package document

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

const (
	maxColumns = 200
	// maxAddedCells bounds what merged cells and short rows add to one page.
	maxAddedCells = 100_000
	// maxRepeatedBytes is the longest text that a merged cell repeats.
	maxRepeatedBytes = 100
)

// squareTables gives each row of a table one cell per column, so that a figure
// stays under its heading. The converter's own handling of merged cells shifts
// columns and has no bound. Tables that only lay a page out become blocks.
func squareTables(root *html.Node) {
	budget := maxAddedCells
	for _, table := range elements(root, "table") {
		rows := rowsOf(table)
		if holdsData(table) && square(rows, &budget) {
			flattenCells(table)
			continue
		}
		rename(table, "div")
		for _, row := range rows {
			rename(row, "div")
			for _, cell := range cellsOf(row) {
				rename(cell, "span")
				cell.AppendChild(dom.CreateTextNode(" "))
			}
		}
	}
}

func rowsOf(table *html.Node) []*html.Node {
	var rows []*html.Node
	for _, child := range dom.Children(table) {
		switch child.Data {
		case "tr":
			rows = append(rows, child)
		case "thead", "tbody", "tfoot":
			rows = append(rows, rowsOf(child)...)
		}
	}
	return rows
}

func cellsOf(row *html.Node) []*html.Node {
	return slices.DeleteFunc(dom.Children(row), func(n *html.Node) bool { return n.Data != "td" && n.Data != "th" })
}

func holdsData(table *html.Node) bool {
	return dom.GetAttribute(table, "role") != "presentation" && len(elements(table, "table", "pre", "h1", "h2")) == 0
}

// merged is a cell that still covers a column in some rows below its own.
type merged struct {
	text     string
	rowsLeft int
}

// square fills the places that merged cells cover with their text. It reports
// false if the table has one column, or is too large.
func square(rows []*html.Node, budget *int) bool {
	var above []merged
	cellCount, width := 0, widthOf(rows)
	for i, row := range rows {
		if i > 0 && row.Parent != rows[i-1].Parent {
			clear(above) // A cell does not reach from the head into the body.
		}
		cells := cellsOf(row)
		for column := 0; len(cells) > 0 || column < len(above); column++ {
			if column == maxColumns || *budget <= 0 {
				return false
			}
			if column == len(above) {
				above = append(above, merged{})
			}
			cellCount++
			if above[column].rowsLeft == 0 && len(cells) > 0 {
				above = cover(above, column, width, cells[0])
				above[column].rowsLeft--
				cells = cells[1:]
				continue
			}
			filler := dom.CreateElement("td")
			if above[column].rowsLeft > 0 {
				above[column].rowsLeft--
				filler.AppendChild(dom.CreateTextNode(above[column].text))
			}
			var next *html.Node
			if len(cells) > 0 {
				next = cells[0]
			}
			row.InsertBefore(filler, next)
			*budget--
		}
	}
	// The converter pads the rows that come before the widest.
	*budget -= len(rows)*len(above) - cellCount
	return len(above) > 1 && *budget > 0
}

// widthOf counts a table's columns. A row's last cell counts as one, since
// authors write colspan="100" for "the rest of the row".
func widthOf(rows []*html.Node) int {
	width := 0
	for _, row := range rows {
		cells, columns := cellsOf(row), 0
		for _, cell := range cells {
			width = max(width, columns+1)
			columns += min(span(cell, "colspan"), maxColumns)
		}
	}
	return min(width, maxColumns)
}

// cover notes the columns that a cell covers, and makes it a single cell.
func cover(above []merged, column, width int, cell *html.Node) []merged {
	across, down := span(cell, "colspan"), span(cell, "rowspan")
	// Cells from the rows above can push a real span past the counted width.
	if across > width {
		across = max(width-column, 1)
	}
	cell.Attr = nil
	text := ""
	if across > 1 || down > 1 {
		if text = visibleText(cell); len(text) > maxRepeatedBytes {
			text = ""
		}
	}
	for i := column; i < column+across; i++ {
		if i == len(above) {
			above = append(above, merged{})
		}
		above[i] = merged{text: text, rowsLeft: down}
		// A heading applies to each column under it; a figure is there once.
		if cell.Data != "th" {
			text = ""
		}
	}
	return above
}

func span(cell *html.Node, name string) int {
	count, _ := strconv.Atoi(strings.TrimSpace(dom.GetAttribute(cell, name)))
	return max(count, 1)
}

// flattenCells keeps each cell's content within one cell of a Markdown row.
func flattenCells(table *html.Node) {
	for node := range table.Descendants() {
		if node.Type == html.TextNode {
			node.Data = strings.ReplaceAll(node.Data, "|", `\|`)
		}
	}
	for _, node := range elements(table, "p", "div", "ul", "ol", "li", "br", "hr", "blockquote", "h3", "h4", "h5", "h6") {
		separator := " "
		if node.Data == "li" && dom.NextElementSibling(node) != nil {
			separator = "; "
		}
		rename(node, "span")
		node.Parent.InsertBefore(dom.CreateTextNode(" "), node)
		node.AppendChild(dom.CreateTextNode(separator))
	}
}

package document

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

const paragraph = "<p>The comet came back in the winter, as the three had worked out, and a farmer saw it first through a telescope " +
	"of his own making, a few weeks before the observatories did.</p>"

var story = strings.Repeat(paragraph, 12)

func TestMainTextLeavesOutWhatSurroundsIt(t *testing.T) {
	doc := mustRead(t, "text/html", `<title>The comet returns</title><meta name="author" content="N. Lepaute">
		<meta property="article:published_time" content="2020-03-04T05:06:07Z"><script>var secret</script>
		<nav><a href="/shop">Shop</a></nav><article>`+story+`<p>See <a href="../sums?n=1">the sums</a>.
		<pre><code class="language-go">if a &lt; b {}</code></pre></article><footer>Open daily</footer>`)
	if doc.Title != "The comet returns" || doc.Byline != "N. Lepaute" || doc.Published != "2020-03-04" {
		t.Errorf("got %q by %q of %q", doc.Title, doc.Byline, doc.Published)
	}
	if !strings.HasPrefix(doc.Text, "The comet came back") || !strings.HasSuffix(doc.Text, "See [the sums](https://site.test/sums?n=1).\n\n```go\nif a < b {}\n```") {
		t.Errorf("the main text is %q", doc.Text)
	}
	if want := "[Shop](https://site.test/shop)\n\n" + doc.Text + "\n\nOpen daily"; doc.Whole != want {
		t.Errorf("the whole text is %q", doc.Whole)
	}
}

func TestAListingIsGivenWhole(t *testing.T) {
	var page strings.Builder
	for i := range 50 {
		fmt.Fprintf(&page, `<div><a href="/item/%d">Telescope number %[1]d</a> <span>$%[1]d</span></div>`, i)
	}
	if doc := mustRead(t, "text/html", page.String()); strings.Count(doc.Text, "https://site.test/item/") != 50 {
		t.Errorf("got %q", doc.Text)
	}
}

func TestMarkdown(t *testing.T) {
	for name, c := range map[string]struct{ page, want string }{
		"words are not escaped": {"<p>p &lt; 0.05, a_b * [c] R&amp;D &amp;lt; 1&nbsp;kg", "p < 0.05, a_b * [c] R&D &lt; 1 kg"},
		"exponent":              {"<p>10<sup>3</sup> on the 4<sup>th</sup>", "10^3 on the 4th"},
		"struck price":          {"<p><del>$20</del> $12", "~~$20~~ $12"},
		"base":                  {`<base href="/docs/"><a href="a b">x</a>`, "[x](https://site.test/docs/a%20b)"},
		"links to nowhere":      {`<a href="javascript:go()">a</a> <a href="#top">b</a> <a href="today#c">c</a>`, "a b c"},
		"images":                {`<img src="/a.png" alt="Chart"><img src="/b.png"><img src="data:image/png;base64,AAAA" alt="x">`, "![Chart](https://site.test/a.png)"},
		"comments":              {"<p>a<!-- b -->c<input>d", "acd"},
		"noscript content":      {"<div id=app></div><noscript><p>First post</p></noscript>", "First post"},
		"table": {"<table><tr><td>Name<td>Notes<tr><td>a|b<td><ul><li>x<li>y</ul></table>",
			"| Name | Notes |\n|---|---|\n| a\\|b | x; y |"},
		"merged cells": {"<table><tr><th rowspan=2>Year<th colspan=2>Sales<th rowspan=2>Staff<tr><th>EU<th>US" +
			"<tr><td rowspan=2>2020<td colspan=2>9<td>3<tr><td>1<td>2<td>4</table>",
			"| Year | Sales | Sales | Staff |\n|---|---|---|---|\n| Year | EU | US | Staff |\n| 2020 | 9 |  | 3 |\n| 2020 | 1 | 2 | 4 |"},
		"span past the table": {"<table><tr><td>a<td>b<tr><td colspan=99999999 rowspan=99999999>c</table>", "| a | b |\n|---|---|\n| c |  |"},
		"layout table":        {"<table><tr><td><h1>News</h1><td>a<td>b</table>", "# News\n\na b"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustRead(t, "text/html", c.page).Text; got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

func TestBarriers(t *testing.T) {
	const notFree = `<script type="application/ld+json">{"isAccessibleForFree": "False"}</script>`
	for name, c := range map[string]struct {
		page string
		want Barrier
	}{
		"challenge by its words":    {"<h1>One moment</h1><p>Verifying you are human.", Challenge},
		"challenge by its code":     {"<p>Un instant…<script>window._cf_chl_opt={}</script>", Challenge},
		"article on challenges":     {story + "<p>Sites ask you to verify you are human.", ""},
		"contact form":              {"<p>Write to us.<textarea name=message></textarea><p>Confirm you are not a robot", ""},
		"teaser":                    {paragraph + "<div>Subscribe to continue reading</div>", Paywall},
		"teaser marked as paid":     {notFree + paragraph, Paywall},
		"paid article served whole": {notFree + story, ""},
		"newsletter":                {paragraph + "<p>Subscribe to our newsletter", ""},
		"sign-in form":              {"<form>Name <input> Password <input type=PASSWORD></form>", SignIn},
		"article with a login box":  {story + "<input type=password>", ""},
		"empty app":                 {"<div id=root></div><script src=app.js></script>", NeedsScript},
		"app with a notice":         {"<noscript>You need to enable JavaScript to run this app.</noscript>", NeedsScript},
		"short page":                {"<p>Open daily from nine.", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustRead(t, "text/html", c.page).Barrier; got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyAPromptRefreshOfAShortPageIsAMove(t *testing.T) {
	for _, c := range []struct{ content, body, want string }{
		{"0; URL='/new?a=1'", "Moved", "https://site.test/new?a=1"},
		{"2,next", "", "https://site.test/news/next"},
		{"5", "Score: 2-1", "<nil>"},
		{"900; url=/logout", "Hello", "<nil>"},
		{"0; url=/new", story, "<nil>"},
	} {
		doc := mustRead(t, "text/html", `<meta http-equiv="Refresh" content="`+c.content+`">`+c.body)
		if got := fmt.Sprint(doc.MovesTo); got != c.want {
			t.Errorf("%q moves to %s, want %s", c.content, got, c.want)
		}
	}
}

func TestPagesPastALimitAreRefused(t *testing.T) {
	for want, page := range map[string]string{
		"more than 10 MB":   strings.Repeat("x", maxHTMLBytes+1),
		"400000 tags":       strings.Repeat("<br>", maxHTMLTags+1),
		"exceeds 512":       strings.Repeat("<div>", 600),
		"nested too deeply": strings.Repeat("<div>", 400) + strings.Repeat("word ", 200_000),
	} {
		_, err := read(t, "text/html", page)
		wantError(t, err, want)
	}
}

func TestTextDoesNotSwellPastItsPage(t *testing.T) {
	for name, page := range map[string]string{
		"lists": strings.Repeat("<ul><li>", 200) + strings.Repeat("x<br>", 1000),
		"spans": "<table>" + strings.Repeat("<tr><td colspan=9999 rowspan=9999>x", 1000),
	} {
		if text := mustRead(t, "text/html", page).Text; len(text) > 10*len(page) || strings.Count(text, "x") < 1000 {
			t.Errorf("%s: %d bytes became %d, with %d of the 1000 words", name, len(page), len(text), strings.Count(text, "x"))
		}
	}
}

func TestReadingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := NewReader("").Read(ctx, Input{Content: []byte(story), ContentType: "text/html"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

package document

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

// Barrier is what a site shows in place of its content.
type Barrier string

// The barriers, worded to follow "the page is".
const (
	Challenge   Barrier = "a check that keeps out automated readers"
	Paywall     Barrier = "behind a paywall"
	SignIn      Barrier = "a sign-in form"
	NeedsScript Barrier = "empty without JavaScript"
)

// maxNotice is the most text that a barrier has, a teaser included. A longer
// page that uses the same words is about such things, not one of them.
const maxNotice = 1500

type barrierSigns struct {
	challengeCode, challengeWords, paywallCode, paywallWords, scriptWords *regexp.Regexp
}

var signs = sync.OnceValue(func() barrierSigns {
	return barrierSigns{
		challengeCode: regexp.MustCompile(`_cf_chl_opt|Incapsula incident ID|captcha-delivery\.com/captcha|id="px-captcha"|id="anubis_challenge"|/errors/validateCaptcha`),
		challengeWords: regexp.MustCompile(`(?i)(verify(ing)?|confirm|prove|sure)( that)? you( are|['’]re) (a |not a )?(human|robot|bot)\b|are you a (human|robot)\?|` +
			`checking (your browser|if the site connection)|enable javascript and cookies to continue|unusual traffic from your|pardon our interruption`),
		paywallCode: regexp.MustCompile(`(?i)"isAccessibleForFree"\s*:\s*"?false`),
		paywallWords: regexp.MustCompile(`(?i)(subscribe|sign in|log in|register|account)( now| today)? to (continue reading|keep reading|(read|unlock) (this|the full|the rest))|` +
			`(article|story|post|content) is (only |available |reserved |exclusive )*(for|to) (our |paid |paying )*(subscribers|members)|reached your (free |monthly )*article limit`),
		scriptWords: regexp.MustCompile(`(?i)(enable|turn on|requires?|without) javascript|javascript (is |must be )(required|disabled|enabled|not available)`),
	}
})

// findBarrier judges a page by its tree, its source and its main text, which
// may be nil.
func findBarrier(root *html.Node, source string, main *html.Node) Barrier {
	if main != nil && visibleLength(main) > maxNotice {
		return ""
	}
	text, length := visibleText(root), visibleLength(root)
	switch signs := signs(); {
	case length <= maxNotice && (signs.challengeCode.MatchString(source) || signs.challengeWords.MatchString(text) && !hasMessageBox(root)):
		return Challenge
	case signs.paywallCode.MatchString(source), length <= 4*maxNotice && signs.paywallWords.MatchString(text):
		return Paywall
	case length < minArticle && slices.ContainsFunc(elements(root, "input"), isPassword):
		return SignIn
	case length < minArticle/2 && signs.scriptWords.MatchString(text), length == 0 && len(elements(root, "script")) > 0:
		return NeedsScript
	}
	return ""
}

func isPassword(input *html.Node) bool {
	return strings.EqualFold(dom.GetAttribute(input, "type"), "password")
}

// hasMessageBox finds a contact or comment form, whose captcha guards the form
// and not the page.
func hasMessageBox(root *html.Node) bool {
	return slices.ContainsFunc(elements(root, "textarea"), func(box *html.Node) bool {
		return !strings.Contains(dom.GetAttribute(box, "name"), "captcha")
	})
}

package agent

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	nameCharacters = `\p{L}\p{N}\p{M}_\-.%+=@~`
	// A name begins a word, so the path of a URL or of another folder is none.
	nameStart    = `(?:^|[^A-Za-z0-9_\-./:]|: ?)`
	maxPathBytes = 255
	maxNamed     = 200
)

var (
	codeBlock = regexp.MustCompile("(?s)```.*?```")
	// workspacePath finds a path in one of the workspace's own folders.
	workspacePath = regexp.MustCompile(nameStart + `(?:/workspace/([` + nameCharacters + `/]+)|(?:\./)?((?:outputs|agents)/[` + nameCharacters + `/]+))`)
	// bareName finds a kind of file that is handed over, named without its folder.
	bareName = regexp.MustCompile(nameStart + `([` + nameCharacters + `]+\.(?i:md|txt|pdf|docx|xlsx|pptx|csv|tsv|json|html|png|jpe?g|gif|svg|mp3|mp4|wav|zip))\b`)
	// handsOver finds the words by which a sentence says that it made a file.
	handsOver = regexp.MustCompile(`(?i)\b(?:I(?: have|'ve|’ve)?(?: also)? (?:saved|wrote|written|created|exported|generated)|(?:saved|written|exported) (?:it |them )?(?:to|as|in))\b`)
	extension = regexp.MustCompile(`\.[A-Za-z][A-Za-z0-9]{0,7}`)
	sentences = regexp.MustCompile(`[.!?]\s+|\n`)
)

// fileObjections checks the files that an answer names against the workspace.
func (a *Agent) fileObjections(answer string) []objection {
	prose := codeBlock.ReplaceAllString(answer, "\n")
	missing := a.missingPaths(prose)
	var objections []objection
	if len(missing) > 0 {
		objections = append(objections, objection{
			fmt.Sprintf("The answer names files that do not exist: %s.", strings.Join(missing, ", ")),
			"Make them. If you cannot, say so without naming their paths.",
		})
	}
	if a.Kind.leads() {
		if undelivered := a.undelivered(prose); len(undelivered) > 0 {
			objections = append(objections, objection{
				fmt.Sprintf("The answer hands over files that are not in outputs/: %s.", strings.Join(undelivered, ", ")),
				"The user gets only what is in outputs/. Put them there.",
			})
		}
	}
	return objections
}

func (a *Agent) missingPaths(prose string) []string {
	var missing []string
	for _, match := range workspacePath.FindAllStringSubmatchIndex(prose, maxNamed) {
		start, end := max(match[2], match[4]), max(match[3], match[5])
		name := strings.TrimRight(prose[start:end], ".-_")
		// A pattern or a placeholder, such as outputs/part-*.png, names no one file.
		if strings.ContainsAny(prose[end:min(end+1, len(prose))], "*<{") {
			continue
		}
		// Words such as "outputs/results" are only a path if they are set as one.
		if !extension.MatchString(path.Base(name)) && !strings.HasSuffix(prose[:start], "`") {
			continue
		}
		if !a.pathBegins(prose[start:], len(name)) && !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	return missing
}

// pathBegins reports whether text begins with a path that exists. Its first
// length bytes are the likeliest, but a name may go on after a space, and in a
// script without spaces the sentence may go on after the name.
func (a *Agent) pathBegins(text string, length int) bool {
	line, _, _ := strings.Cut(text[:min(len(text), maxPathBytes)], "\n")
	candidates := []string{text[:length]}
	if decoded, err := url.PathUnescape(text[:length]); err == nil {
		candidates = append(candidates, decoded)
	}
	if quoted, _, closed := strings.Cut(line, "`"); closed {
		candidates = append(candidates, quoted)
	}
	for _, match := range extension.FindAllStringIndex(line, -1) {
		next, _ := utf8.DecodeRuneInString(line[match[1]:])
		if match[1] >= length || next > unicode.MaxASCII {
			candidates = append(candidates, line[:match[1]])
		}
	}
	return slices.ContainsFunc(candidates, a.Host.Exists)
}

// undelivered returns the bare names that the answer says it made, and that are
// neither delivered nor the user's own.
func (a *Agent) undelivered(prose string) []string {
	var named []string
	for _, sentence := range sentences.Split(prose, -1) {
		if !handsOver.MatchString(sentence) {
			continue
		}
		for _, match := range bareName.FindAllStringSubmatch(sentence, maxNamed) {
			if !slices.Contains(named, match[1]) && len(named) < maxNamed {
				named = append(named, match[1])
			}
		}
	}
	if len(named) == 0 {
		return nil
	}
	files := append(a.Host.Files("outputs"), a.Host.Files("inputs")...)
	return slices.DeleteFunc(named, func(name string) bool {
		// The name may be the last word of one that has spaces.
		return slices.ContainsFunc(files, func(file string) bool { return path.Base(file) == name || strings.HasSuffix(file, " "+name) })
	})
}

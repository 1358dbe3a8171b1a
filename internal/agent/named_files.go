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
	nameStart = `(?:^|[^A-Za-z0-9_\-./:]|: ?)`
	// deliverable ends the name of a kind of file that is handed over.
	deliverable  = `\.(?i:md|txt|pdf|docx|xlsx|pptx|csv|tsv|json|html|png|jpe?g|gif|svg|mp3|mp4|wav|zip)\b`
	maxPathBytes = 255
	maxNamed     = 200
)

var (
	codeBlock = regexp.MustCompile("(?s)```.*?```")
	// workspacePath finds a path in one of the workspace's own folders.
	workspacePath = regexp.MustCompile(nameStart +
		`(?:/workspace/([` + nameCharacters + `/]+)|(?:\./)?((?:outputs|agents/[a-z_]+-\d+)/[` + nameCharacters + `/]+))`)
	// spacedName finds the rest of a name whose first word has no extension.
	spacedName = regexp.MustCompile(`^(?: [` + nameCharacters + `()]+){1,3}?` + deliverable)
	// madeName finds a deliverable, named bare or by a path outside outputs/.
	madeName = regexp.MustCompile(nameStart + `(?:/workspace/|/tmp/|agents/[a-z_]+-\d+/)?([` + nameCharacters + `]+` + deliverable + `)`)
	// handsOver finds the words by which a sentence says that it made a file.
	handsOver = regexp.MustCompile(`(?i)\b(?:I(?: have|'ve|’ve)?(?: also)? (?:saved|wrote|written|created|exported|generated)|(?:saved|written|exported) (?:it |them )?(?:to|as|in)|` +
		`(?:report|chart|summary|results?|workbook|deck) (?:is|are) (?:in|at|ready|attached|available))\b`)
	// link finds a Markdown link to a bare name, which hands it over in any language.
	link = regexp.MustCompile(`\]\((?:\./)?([` + nameCharacters + `]+` + deliverable + `)\)`)
	// pathLine finds a line that is nothing but a path, as in a list of files.
	pathLine  = regexp.MustCompile(`(?m)^\s*(?:/workspace/)?outputs/\S+\s*$`)
	extension = regexp.MustCompile(`\.[A-Za-z][A-Za-z0-9]{0,7}`)
	sentences = regexp.MustCompile(`[.!?]\s+|\n`)
)

// fileObjections checks the files that an answer names against the workspace.
// Code is left out, since it may show what a command would make.
func (a *Agent) fileObjections(answer string) []objection {
	prose := codeBlock.ReplaceAllStringFunc(answer, func(code string) string {
		return "\n" + strings.Join(pathLine.FindAllString(code, maxNamed), "\n") + "\n"
	})
	var objections []objection
	if missing := a.missingPaths(prose); len(missing) > 0 {
		objections = append(objections, objection{
			fmt.Sprintf("The answer names files that do not exist: %s.", strings.Join(missing, ", ")),
			"Make them, as files and not links. If you cannot, say so without naming their paths.",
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
		name, rest := strings.TrimRight(prose[start:end], ".-_"), prose[end:min(end+maxPathBytes, len(prose))]
		// A pattern or a placeholder, such as outputs/part-*.png, names no one file.
		if strings.IndexAny(rest, "*<{") == 0 && !strings.HasPrefix(rest, "**") || a.pathBegins(prose[start:], len(name)) {
			continue
		}
		// Words such as "outputs/results" are only a path if they are set as one.
		if !extension.MatchString(path.Base(name)) {
			more := spacedName.FindString(rest)
			if name += more; more == "" && !strings.HasSuffix(prose[:start], "`") {
				continue
			}
		}
		if !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	return a.notBelow(missing, usersFolders)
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

// undelivered returns the files that the answer says it made, and that are
// neither delivered nor among the user's own.
func (a *Agent) undelivered(prose string) []string {
	var named []string
	for _, sentence := range sentences.Split(prose, -1) {
		finder := link
		if handsOver.MatchString(sentence) {
			finder = madeName
		}
		for _, match := range finder.FindAllStringSubmatch(sentence, maxNamed) {
			if !slices.Contains(named, match[1]) && len(named) < maxNamed {
				named = append(named, match[1])
			}
		}
	}
	return a.notBelow(named, append([]string{"outputs"}, usersFolders...))
}

// usersFolders hold the user's own files, which may have any names.
var usersFolders = []string{"inputs", "shared", "repo"}

// notBelow returns the names with which no path in those folders ends.
func (a *Agent) notBelow(names, folders []string) []string {
	for _, folder := range folders {
		if len(names) == 0 {
			break
		}
		files := a.Host.Files(folder)
		names = slices.DeleteFunc(names, func(name string) bool {
			if decoded, err := url.PathUnescape(name); err == nil && !slices.Contains(files, name) {
				name = decoded
			}
			// The name may be the last word of one that has spaces.
			return slices.ContainsFunc(files, func(file string) bool {
				return file == name || strings.HasSuffix(file, "/"+name) || strings.HasSuffix(file, " "+name)
			})
		})
	}
	return names
}

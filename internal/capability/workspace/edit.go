package workspace

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"halley/internal/tool"
)

const byteOrderMark = "\uFEFF"

type editArgs struct {
	Path string `json:"path" jsonschema:"minLength=1"`
	Old  string `json:"old"`
	New  string `json:"new"`
	All  bool   `json:"all,omitempty" jsonschema_description:"Replace every match"`
}

func (a editArgs) where() string { return a.Path }

func edit(_ context.Context, at target, args editArgs) (tool.Result, error) {
	switch args.Old {
	case "":
		return tool.Result{}, errors.New("`old` is empty. Give the text to replace, or use write for a whole file")
	case args.New:
		return tool.Result{}, errors.New("`old` and `new` are the same, so there is nothing to change")
	}
	at.ledger.changing.Lock()
	defer at.ledger.changing.Unlock()
	before, err := at.load()
	if err != nil {
		return tool.Result{}, err
	}
	if err := editable(at.name, before, args.New); err != nil {
		return tool.Result{}, err
	}
	body := strings.TrimPrefix(before.text, byteOrderMark)
	mark := before.text[:len(before.text)-len(body)]
	file := newDocument(body)
	splices, how := file.find(strings.TrimPrefix(args.Old, byteOrderMark), strings.TrimPrefix(args.New, byteOrderMark))
	switch {
	case len(splices) == 0:
		return tool.Result{}, fmt.Errorf("`old` is not in %s, and nothing was changed. %s", at.name, file.nearest(args.Old))
	case len(splices) > 1 && !args.All:
		return tool.Result{}, fmt.Errorf("`old` matches more than one place in %s (%s), and nothing was changed. Add lines around it, or set `all`", at.name, file.linesOf(splices))
	}
	after, err := file.apply(splices)
	if err != nil {
		return tool.Result{}, err
	}
	after = mark + after
	if err := at.save(after, !at.ledger.unseenChange(at.agent, at.name, before.version)); err != nil {
		return tool.Result{}, err
	}
	return tool.Result{
		Text: fmt.Sprintf("Edited %s at %s%s.", at.name, file.linesOf(splices), how),
		Diff: diff(at.name, before.text, after),
	}, nil
}

func editable(name string, file snapshot, replacement string) error {
	isASCII := utf8.RuneCountInString(replacement) == len(replacement)
	switch {
	case file.size > maxEditable:
		return fmt.Errorf("%s has %d MB, and edit takes files of up to %d MB. Change it in bash", name, file.size>>20, maxEditable>>20)
	case strings.HasPrefix(file.text, "\xff\xfe"), strings.HasPrefix(file.text, "\xfe\xff"):
		return fmt.Errorf("%s is UTF-16, which edit cannot change. Convert it in bash first, with `iconv -f utf-16`", name)
	case strings.ContainsRune(file.text[:min(len(file.text), sniffSize)], 0):
		return fmt.Errorf("%s is not a text file", name)
	case !isASCII && !utf8.ValidString(file.text):
		return fmt.Errorf("%s is not UTF-8, so this edit would mix two encodings. Convert it in bash first, as with `iconv -f cp1252`", name)
	}
	return nil
}

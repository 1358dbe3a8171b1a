package config

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// decode fills the settings from the source. The library parses; the values
// are bound here, because its own messages speak of Go's types.
func (c *Config) decode() error {
	var document map[string]any
	if err := toml.Unmarshal(c.source, &document); err != nil {
		return c.syntaxError(err)
	}
	c.lines = findLines(c.source)
	return c.bind(nil, document, reflect.ValueOf(c).Elem())
}

// syntaxError names the causes that an editor does not show.
func (c *Config) syntaxError(err error) error {
	line, text := 0, ""
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = syntax.Position()
	}
	if lines := strings.Split(string(c.source), "\n"); line > 0 && line <= len(lines) {
		text = strings.TrimSuffix(lines[line-1], "\r")
	}
	invisible := func(r rune) bool { return r > unicode.MaxASCII && unicode.In(r, unicode.Zs, unicode.Cf) }
	switch {
	case !utf8.Valid(c.source):
		return c.errorOnLine(line, "the file is not UTF-8 text. Save it as UTF-8.")
	case strings.Contains(text, "\r"):
		return c.errorOnLine(line, "this line ends with a carriage return alone. Save the file with LF or CRLF line endings.")
	case strings.ContainsFunc(text, invisible):
		return c.errorOnLine(line, "this line holds a no-break space or another invisible character, as pasted text may. Type it again.")
	}
	return c.errorOnLine(line, "this is not valid TOML ("+strings.TrimPrefix(err.Error(), "toml: ")+
		`). Write each setting once, as name = "text" with straight quotes, or name = 12.`)
}

// bind stores a value in its field. No message repeats the value, which may be
// a secret in the wrong place.
func (c *Config) bind(key Key, value any, field reflect.Value) error {
	switch field.Kind() {
	case reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		return c.bind(key, value, field.Elem())
	case reflect.Struct, reflect.Map:
		table, ok := value.(map[string]any)
		if !ok {
			return c.ErrorAt(key, "%s must be a table: write [%s] on a line of its own, and its settings below.", key, key)
		}
		return c.bindTable(key, table, field)
	case reflect.Slice:
		return c.bindList(key, value, field)
	case reflect.Float64:
		if whole, ok := value.(int64); ok {
			value = float64(whole)
		}
		number, ok := value.(float64)
		if !ok || math.IsNaN(number) || math.IsInf(number, 0) {
			return c.ErrorAt(key, "%s must be a number without quotes, such as 2.5.", key)
		}
		field.SetFloat(number)
	case reflect.Int:
		number, ok := value.(int64)
		if !ok {
			return c.ErrorAt(key, "%s must be a whole number without quotes, such as 32768.", key)
		}
		field.SetInt(number)
	case reflect.Bool:
		truth, ok := value.(bool)
		if !ok {
			return c.ErrorAt(key, "%s must be true or false, without quotes.", key)
		}
		field.SetBool(truth)
	default:
		text, ok := value.(string)
		if !ok {
			return c.ErrorAt(key, "%s must be text in quotes.", key)
		}
		field.SetString(strings.TrimSpace(text))
	}
	return nil
}

// bindList takes a lone value as a list of one.
func (c *Config) bindList(key Key, value any, field reflect.Value) error {
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	field.Set(reflect.MakeSlice(field.Type(), len(items), len(items)))
	for i, item := range items {
		if err := c.bind(key, item, field.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) bindTable(key Key, table map[string]any, target reflect.Value) error {
	if target.Kind() == reflect.Map {
		target.Set(reflect.MakeMap(target.Type()))
	}
	for _, name := range inFileOrder(c, key, table) {
		if target.Kind() == reflect.Map {
			entry := reflect.New(target.Type().Elem()).Elem()
			if err := c.bind(key.with(name), table[name], entry); err != nil {
				return err
			}
			target.SetMapIndex(reflect.ValueOf(name), entry)
			continue
		}
		fields := fieldsOf(target)
		field, ok := fields[name]
		if !ok {
			return c.unknownKey(key.with(name), slices.Sorted(maps.Keys(fields)))
		}
		if err := c.bind(key.with(name), table[name], field); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) unknownKey(key Key, known []string) error {
	name := key[len(key)-1]
	advice := Suggest(name, known)
	switch lower := strings.ToLower(name); {
	case strings.HasSuffix(lower, "api_key"), lower == "key", lower == "apikey":
		advice = "Keys do not go in this file: put the key in an environment variable, and give that variable's name as the provider's api_key_env."
	case len(key) == 1 && !strings.HasSuffix(advice, "?"):
		advice = "Every setting goes below a heading in square brackets. " + advice
	}
	return c.ErrorAt(key, "%s is not a setting. %s", key, advice)
}

func fieldsOf(section reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range section.Fields() {
		if name := field.Tag.Get("toml"); name != "" && name != "-" {
			fields[name] = value
		}
	}
	return fields
}

// inFileOrder returns the names in a table as the file has them.
func inFileOrder[V any](c *Config, key Key, table map[string]V) []string {
	lines := make(map[string]int, len(table))
	for name := range table {
		lines[name] = c.line(key.with(name))
	}
	return slices.SortedFunc(maps.Keys(table), func(a, b string) int {
		return cmp.Or(cmp.Compare(lines[a], lines[b]), cmp.Compare(a, b))
	})
}

// maxKeyDepth is deeper than any setting. Lines are noted no deeper, so that a
// key of thousands of parts costs no more than its length.
const maxKeyDepth = 6

// findLines notes the line on which each key of a valid document first appears.
// An item of a list is noted under the list's key and its own text.
func findLines(source []byte) map[string]int {
	finder := lineFinder{source: source, line: 1, lines: map[string]int{}}
	var parser unstable.Parser
	parser.Reset(source)
	var table Key
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			finder.setting(table, node)
		} else {
			table = finder.key(nil, node)
		}
	}
	return finder.lines
}

type lineFinder struct {
	source []byte
	offset uint32
	line   int
	lines  map[string]int
}

func (f *lineFinder) setting(table Key, node *unstable.Node) {
	key := f.key(table, node)
	for children := node.Value().Children(); children.Next(); {
		switch child := children.Node(); child.Kind {
		case unstable.KeyValue:
			f.setting(key, child)
		case unstable.String:
			f.note(key, child)
		}
	}
}

func (f *lineFinder) key(key Key, node *unstable.Node) Key {
	for parts := node.Key(); parts.Next(); {
		key = f.note(key, parts.Node())
	}
	return key
}

func (f *lineFinder) note(parent Key, node *unstable.Node) Key {
	if len(parent) == maxKeyDepth {
		return parent
	}
	if node.Raw.Offset > f.offset {
		f.line += bytes.Count(f.source[f.offset:node.Raw.Offset], []byte("\n"))
		f.offset = node.Raw.Offset
	}
	key := parent.with(string(node.Data))
	if _, seen := f.lines[key.String()]; !seen {
		f.lines[key.String()] = f.line
	}
	return key
}

package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const multipartType = "multipart/form-data"

// withJSON gives an operation a JSON body. It is read whatever type it
// declares, since `curl -d` declares a form.
func withJSON(op huma.Operation) huma.Operation {
	// readJSON applies the limit, and a large upload may take its time.
	op.MaxBodyBytes, op.BodyReadTimeout = -1, -1
	op.Middlewares = append(op.Middlewares, func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		text, err := readJSON(r.Body)
		if err != nil {
			report(r.Context(), err).Write(w)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(text))
		r.Header.Set("Content-Type", "application/json")
		next(ctx)
	})
	return op
}

// withFiles is withJSON for an operation that also takes its body as a form
// with files, which uploadsOf then returns.
func withFiles[Body any](a *API, op huma.Operation) huma.Operation {
	op.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{multipartType: {
		Schema: &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{
			JSONPart: schemaOf[Body](a),
			FilePart: {Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		}},
		Encoding: map[string]*huma.Encoding{JSONPart: {ContentType: "application/json"}},
	}}}
	op.Middlewares = append(op.Middlewares, func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != multipartType {
			next(ctx)
			return
		}
		form := &form{folder: a.Spool, json: []byte("{}")}
		defer form.close()
		if err := form.read(r); err != nil {
			report(r.Context(), err).Write(w)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(form.json))
		next(huma.WithValue(ctx, uploadsKey{}, form.files))
	})
	return withJSON(op)
}

// readJSON returns a body as UTF-8. It refuses what decoding would damage in
// silence.
func readJSON(body io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(body, unicode.BOMOverride(transform.Nop)), MaxJSONBytes+1))
	switch {
	case err != nil:
		return nil, badInput("The body broke off: %v.", err)
	case len(text) > MaxJSONBytes:
		return nil, CheckJSONSize(len(text))
	case !utf8.Valid(text):
		return nil, badInput("The body is not UTF-8. Convert it, or send it as a file in a %s body.", multipartType)
	case nestsTooDeep(text):
		return nil, badInput("The JSON is nested more than %d deep.", MaxJSONDepth)
	}
	return text, nil
}

// CheckJSONSize refuses more JSON than one request may carry.
func CheckJSONSize(bytes int) error {
	if bytes > MaxJSONBytes {
		return tooLarge("The request's text is over %d MiB. Send long material as a file.", MaxJSONBytes>>20)
	}
	return nil
}

// nestsTooDeep leaves bad syntax for the decoding that follows to name.
func nestsTooDeep(text []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for depth := 0; depth <= MaxJSONDepth; {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
	}
	return true
}

func tooLarge(format string, args ...any) *Problem {
	return newProblem(http.StatusRequestEntityTooLarge, CodeTooLarge, fmt.Sprintf(format, args...))
}

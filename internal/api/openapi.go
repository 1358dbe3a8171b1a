package api

import (
	"encoding/json"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
)

const documentPath = Prefix + "/openapi.json"

// humaConfig leaves out huma's page of docs, which loads scripts from another
// host, and the "$schema" that it would add to every body.
func humaConfig() huma.Config {
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{Title: "Halley", Version: "1", Description: "Starts, follows and steers the tasks of a digital worker."},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", schemaName),
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{"token": {}}},
		},
		Formats:                      huma.DefaultFormats,
		Transformers:                 []huma.Transformer{restateRefusal},
		RejectUnknownQueryParameters: true,
	}
}

// schemaName tells task.Result from a Result of another package.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	subject := map[string]string{"task": "Task", "router": "Model"}[path.Base(t.PkgPath())]
	return subject + strings.TrimPrefix(name, subject)
}

func schemaOf[T any](a *API) *huma.Schema {
	return a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

// addDocument comes after the other routes, whose description it completes.
func (a *API) addDocument() {
	spec := a.huma.OpenAPI()
	// OpenAPI has no way to write a parameter that holds slashes.
	spec.Paths[strings.Replace(filePath, "...", "", 1)] = spec.Paths[filePath]
	delete(spec.Paths, filePath)
	// Problem stands in for huma's own errors.
	delete(spec.Components.Schemas.Map(), "ErrorModel")
	delete(spec.Components.Schemas.Map(), "ErrorDetail")
	leaveRepliesOpen(spec)

	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(spec) })
	a.mux.HandleFunc("GET "+documentPath, func(w http.ResponseWriter, r *http.Request) {
		text, err := document()
		if err != nil {
			report(r.Context(), err).Write(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(text)
	})
}

// leaveRepliesOpen keeps a generated client working when a reply gains a field.
// Request bodies stay closed, so that a misspelt field is an error.
func leaveRepliesOpen(spec *huma.OpenAPI) {
	registry := spec.Components.Schemas
	requests := map[*huma.Schema]bool{}
	for _, item := range spec.Paths {
		if item.Post != nil && item.Post.RequestBody != nil {
			requests[registry.SchemaFromRef(item.Post.RequestBody.Content["application/json"].Schema.Ref)] = true
		}
	}
	for _, schema := range registry.Map() {
		if !requests[schema] {
			schema.AdditionalProperties = true
		}
	}
}

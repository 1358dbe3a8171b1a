package vault

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

// awkward has a character that each encoder treats in its own way.
const awkward = `tok_9f/A+b=c&d <e>"f\g%41~?>>>???!*`

func maskerOf(values ...string) *Masker {
	var secrets []Revealed
	for i, value := range values {
		secrets = append(secrets, Revealed{Secret: Secret{Name: string(rune('a' + i))}, Value: value})
	}
	return NewMasker(secrets)
}

// mask also checks that a stream gives the same, wherever it is cut.
func mask(t *testing.T, m *Masker, text string) string {
	t.Helper()
	want := m.String(text)
	sources := []io.Reader{iotest.OneByteReader(strings.NewReader(text)), iotest.DataErrReader(strings.NewReader(text))}
	for cut := range min(len(text), 300) {
		sources = append(sources, io.MultiReader(strings.NewReader(text[:cut]), strings.NewReader(text[cut:])))
	}
	for _, source := range sources {
		if got, err := io.ReadAll(m.Reader(source)); err != nil || string(got) != want {
			t.Fatalf("the stream gave %q (%v), and the whole %q", got, err, want)
		}
	}
	return want
}

func eachByte(format, text string) (spelt string) {
	for _, b := range []byte(text) {
		spelt += fmt.Sprintf(format, b)
	}
	return spelt
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func TestEverySpellingIsMasked(t *testing.T) {
	m, encoded := maskerOf(awkward), base64.StdEncoding.EncodeToString([]byte(awkward))
	for name, spelt := range map[string]string{
		"raw":                   awkward,
		"query":                 url.QueryEscape(awkward),
		"path":                  url.PathEscape(awkward),
		"query, slashes kept":   strings.ReplaceAll(url.QueryEscape(awkward), "%2F", "/"),
		"all in lower percents": eachByte("%%%02x", awkward),
		"JSON":                  inJSON(awkward),
		"JSON with slashes":     strings.ReplaceAll(inJSON(awkward), "/", `\/`),
		"JSON all in escapes":   eachByte(`\u%04X`, awkward),
		"hexadecimal":           hex.EncodeToString([]byte(awkward)),
		"base64":                encoded,
		"base64 in a query":     url.QueryEscape(encoded),
		"base64 in JSON":        strings.ReplaceAll(encoded, "/", `\/`),
		"base64url, unpadded":   base64.RawURLEncoding.EncodeToString([]byte(awkward)),
	} {
		if got := mask(t, m, "« "+spelt+" »"); got != "« [secret a] »" {
			t.Errorf("%s: %q became %q", name, spelt, got)
		}
	}
}

func TestBase64IsMaskedAtEveryAlignmentAndWrapping(t *testing.T) {
	m := maskerOf(awkward)
	for before := range 60 {
		plain := []byte(strings.Repeat("u", before) + ":" + awkward + strings.Repeat("!", before%4))
		wrapped := strings.Split(string(pem.EncodeToMemory(&pem.Block{Type: "X", Bytes: plain})), "-----")[2]
		for _, text := range []string{
			base64.StdEncoding.EncodeToString(plain), base64.RawURLEncoding.EncodeToString(plain),
			wrapped, strings.ReplaceAll(wrapped, "\n", "\r\n"), inJSON(wrapped),
		} {
			got := mask(t, m, "Basic "+text)
			left := len(strings.NewReplacer("\n", "", "\r", "", `\n`, "").Replace(got)) - len("Basic [secret a]")
			if strings.Count(got, "[secret a]") != 1 || left > (len(plain)-len(awkward))*4/3+5 {
				t.Fatalf("%q became %q", text, got)
			}
		}
	}
}

func TestPartsThatAServerTakesOutAreMasked(t *testing.T) {
	for value, want := range map[string]string{
		"Bearer t0ken-4711":          "ada@example.org [secret a]",
		"ada@example.org:t0ken-4711": "ada@example.org [secret a]",
		"t0ken-4711:X":               "ada@example.org [secret a]",
		base64.StdEncoding.EncodeToString([]byte("ada:t0ken-4711")): "ada@example.org [secret a]",
	} {
		if got := mask(t, maskerOf(value), "ada@example.org t0ken-4711"); got != want {
			t.Errorf("%s: got %q", value, got)
		}
	}
}

func TestSecretsThatTouchOrOverlapLeaveNothing(t *testing.T) {
	m := maskerOf("abcdefgh", "efghijkl", "abcdefghXYZ")
	for text, want := range map[string]string{
		"abcdefghabcdefgh":   "[secret a][secret a]",
		"-abcdefghijkl-":     "-[secret a]-",
		"abcdefg abcdefgh":   "abcdefg [secret a]",
		"%abcdefgh\\":        "%[secret a]\\",
		"100% \\u00 abcdefg": "100% \\u00 abcdefg",
	} {
		if got := mask(t, m, text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if got := m.String("abcdefghXYZ."); got != "[secret c]." {
		t.Errorf("got %q", got)
	}
}

func TestOtherBytesPassUnchanged(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	m := maskerOf(awkward, "another-token")
	if m.String(string(noise)) != string(noise) {
		t.Error("the text changed")
	}
	if got, err := io.ReadAll(m.Reader(strings.NewReader(string(noise)))); err != nil || string(got) != string(noise) {
		t.Errorf("the stream changed (%v)", err)
	}
}

func TestALineOfAStreamIsNeverHeldUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, sink := io.Pipe()
		defer sink.Close()
		masked := maskerOf("ghp_0123456789").Reader(source)
		for sent, want := range map[string]string{
			"data: ghp_01\n\n": "data: ghp_01\n\n", "50%\n": "50%\n", "is ghp_0123456789": "is [secret a]",
		} {
			go fmt.Fprint(sink, sent)
			got := make([]byte, len(want))
			if _, err := io.ReadFull(masked, got); err != nil || string(got) != want {
				t.Errorf("got %q (%v), want %q", got, err, want)
			}
		}
	})
}

func TestABrokenStreamKeepsTheBeginningOfASecret(t *testing.T) {
	broken := errors.New("cut")
	got, err := io.ReadAll(maskerOf("ghp_0123456789").Reader(io.MultiReader(strings.NewReader("is ghp_012345678"), iotest.ErrReader(broken))))
	if string(got) != "is " || !errors.Is(err, broken) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnEndlessMatchHoldsLittle(t *testing.T) {
	s := maskerOf("aaaaaaaa").stream(strings.NewReader(strings.Repeat("a", 1<<19)))
	if got, err := io.ReadAll(s); err != nil || string(got) != "[secret a]" || cap(s.held) > 4*chunkBytes {
		t.Errorf("got %.40q (%v), holding %d bytes", got, err, cap(s.held))
	}
}

func BenchmarkMasker(b *testing.B) {
	m := maskerOf(awkward, "ghp_0123456789abcdefghijklmnopqrstuvwxyz", "sk-live-4eC39HqLyjWDarjtT1zdp7dc")
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, text := range map[string]string{"binary": string(noise), "base64": base64.StdEncoding.EncodeToString(noise)} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, _ = io.Copy(io.Discard, m.Reader(strings.NewReader(text)))
			}
		})
	}
}

func TestWhichValuesMayGarble(t *testing.T) {
	for value, want := range map[string]bool{
		"k3#9xq": true, "admin:postgres": true, "Bearer password": true, "Administrator": true, "202601011200": true,
		"medlar-5530-token": false, "me:Zq81mVx0pLw4": false, "qhzkwvbnrtplxmcdfgjsyaeo": false,
	} {
		if MayGarble(value) != want {
			t.Errorf("%q: want %t", value, want)
		}
	}
}

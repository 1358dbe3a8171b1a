//go:build unix

package localmodel

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"halley/internal/config"
)

var weights = bytes.Repeat([]byte("0123456789"), 200_000)

func benchWithProgram(t *testing.T) *bench {
	b := newBench(t)
	b.script("llama-server", "")
	return b
}

func TestTakesTheBestModelThatFitsAndCanBeHad(t *testing.T) {
	b := benchWithProgram(t)
	b.list("huge", 64*gigabyte, weights)
	b.list("refused", 0, weights)
	b.list("good", 16*gigabyte, weights)
	b.list("least", 0, weights[:10])
	b.withhold("refused")

	offer, err := b.Offer()
	if err != nil || b.requests() != "" {
		t.Fatalf("the offer failed or used the network: %v %s", err, b.requests())
	}
	wantText(t, offer, "refused (2.0 MB", "up to 2.0 MB")
	b.wantInstalled("good", weights)
	wantText(t, b.progress.String(), "403 Forbidden", "100% of 2.0 MB")
	if lines := strings.Count(b.progress.String(), "% of"); lines > 11 || strings.Contains(b.progress.String(), "\r") {
		t.Errorf("progress floods a log:\n%s", b.progress.String())
	}

	b.wantInstalled("good", weights)
	if offer, _ := b.Offer(); offer != "" || b.requests() != "refused.gguf, good.gguf" {
		t.Errorf("offers %q after asking for %s", offer, b.requests())
	}
}

func TestNamedModelIsTakenWhateverTheMemory(t *testing.T) {
	b := benchWithProgram(t)
	b.list("huge", 64*gigabyte, weights)
	wantText(t, b.install(), "16 GB of memory", "key")

	b.env["HALLEY_LOCAL_MODEL"] = "hugo"
	if bad, ok := errors.AsType[*config.Error](b.install()); !ok || !strings.Contains(bad.Message, "huge") {
		t.Errorf("a misspelt name gave %v", bad)
	}
	b.env["HALLEY_LOCAL_MODEL"] = "local/huge"
	b.wantInstalled("huge", weights)
}

func breakOffAt(w http.ResponseWriter, content []byte, length int) bool {
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content[:length])
	return true
}

func TestBrokenDownloadGoesOnWhereItStopped(t *testing.T) {
	for name, ignoresRanges := range map[string]bool{"with ranges": false, "without": true} {
		t.Run(name, func(t *testing.T) {
			b := benchWithProgram(t)
			b.list("good", 0, weights)
			b.meddle = func(w http.ResponseWriter, r *http.Request, content []byte) bool {
				if r.Header.Get("Range") == "" {
					return breakOffAt(w, content, 700_000)
				}
				return ignoresRanges && breakOffAt(w, content, len(content))
			}
			b.wantInstalled("good", weights)
			if got := b.requests(); got != "good.gguf, good.gguf bytes=700000-" {
				t.Errorf("asked for %s", got)
			}
		})
	}
}

func TestOutageKeepsWhatArrivedAndTakesNoWorseModel(t *testing.T) {
	b := benchWithProgram(t)
	b.list("good", 0, weights)
	b.list("worse", 0, weights)
	b.meddle = func(w http.ResponseWriter, r *http.Request, content []byte) bool {
		if r.Header.Get("Range") == "" {
			return breakOffAt(w, content, 500)
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	}
	wantText(t, b.install(), "503", "halley setup model")
	if _, ok := b.Installed(); ok {
		t.Fatal("half a model counts as installed")
	}
	b.mu.Lock()
	b.meddle, b.asked = nil, nil
	b.mu.Unlock()
	b.wantInstalled("good", weights)
	if got := b.requests(); got != "good.gguf bytes=500-" {
		t.Errorf("asked for %s", got)
	}
}

func TestWrongBytesAreNeverInstalled(t *testing.T) {
	for want, content := range map[string][]byte{
		"wrong checksum": bytes.Repeat([]byte("x"), len(weights)),
		"wrong size":     []byte("<html>Sign in to the network</html>"),
	} {
		b := benchWithProgram(t)
		b.list("good", 0, weights)
		b.files["/maker/good/resolve/rev-good/good.gguf"] = content
		wantText(t, b.install(), want, "HF_ENDPOINT")
		if _, ok := b.Installed(); ok {
			t.Errorf("installed in spite of the %s", want)
		}
	}
}

func TestDamagedRemnantIsFetchedAfresh(t *testing.T) {
	b := benchWithProgram(t)
	b.list("good", 0, weights)
	folder := filepath.Join(b.cfg.Cache, "models", "incoming", "rev-good")
	if err := errors.Join(os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, "good.gguf.part"), make([]byte, 99), 0o644)); err != nil {
		t.Fatal(err)
	}
	b.wantInstalled("good", weights)
}

func TestModelThatWouldFillTheDiskIsPassedOver(t *testing.T) {
	b := benchWithProgram(t)
	b.list("good", 0, weights)
	b.list("least", 0, weights[:10])
	b.freeDisk = func(string) (int64, error) { return 1_000_000, nil }
	b.wantInstalled("least", weights[:10])
	wantText(t, b.progress.String(), "needs 2.0 MB", "1.0 MB is free")
}

func TestTwoInstallsDownloadOnce(t *testing.T) {
	b := benchWithProgram(t)
	b.list("good", 0, weights)
	var installs sync.WaitGroup
	for range 2 {
		installs.Go(func() {
			if err := b.Install(t.Context(), &strings.Builder{}); err != nil {
				t.Error(err)
			}
		})
	}
	installs.Wait()
	if got := b.requests(); got != "good.gguf" {
		t.Errorf("asked for %s", got)
	}
}

func TestCheckpointIsConvertedAndThenDeleted(t *testing.T) {
	b := benchWithProgram(t)
	const folder = "/maker/raw/resolve/rev"
	b.choices = []choice{{id: "raw", sources: []source{{repository: "maker/raw", revision: "rev", preTokenizer: "smollm",
		files: []remoteFile{b.serve(folder, "config.json", []byte("{}")), b.serve(folder, "model.safetensors", weights)}}}}}

	wantText(t, b.install(), "needs Python 3")
	if got := b.requests(); got != "config.json" {
		t.Errorf("without Python, asked for %s", got)
	}
	b.script("python3", `case "$2 $3" in
"-m venv") mkdir -p "$5/bin" && cp "$0" "$5/bin/python";;
"-m pip") ;;
*) cp "$4/model.safetensors" "$5";;
esac`)
	b.wantInstalled("raw", weights)
	if left, _ := os.ReadDir(filepath.Join(b.cfg.Cache, "models")); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}

func (b *bench) publish(script string) {
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipper)
	script = "#!/bin/sh\n" + script
	err := files.WriteHeader(&tar.Header{Name: "llama-" + release + "/llama-server", Mode: 0o755, Size: int64(len(script))})
	_, written := files.Write([]byte(script))
	if err := errors.Join(err, written, files.Close(), zipper.Close()); err != nil {
		b.t.Fatal(err)
	}
	b.releases = map[string]remoteFile{platform(): b.serve("/"+release, "llama.tar.gz", archive.Bytes())}
}

func TestProgramComesFromItsMakersThenFromConda(t *testing.T) {
	const conda = `mkdir -p "$5/bin" && printf '#!/bin/sh\n' > "$5/bin/llama-server" && chmod +x "$5/bin/llama-server"`
	for script, want := range map[string]string{"exit 0": "/llama-" + release + "/llama-server", "exit 1": "/conda/bin/llama-server"} {
		b := newBench(t)
		b.list("good", 0, weights)
		b.publish(script)
		b.script("micromamba", conda)
		offer, _ := b.Offer()
		wantText(t, offer, "llama-server (", "conda-forge")
		b.wantInstalled("good", weights)
		wantText(t, b.program(), want)
	}
}

func TestNoWeightsAreFetchedForAProgramThatCannotRun(t *testing.T) {
	b := newBench(t)
	b.list("good", 0, weights)
	b.publish("echo 'version GLIBC_2.38 not found'; exit 1")
	wantText(t, b.install(), "GLIBC_2.38", "package manager")
	if got := b.requests(); got != "llama.tar.gz" || b.program() != "" {
		t.Errorf("asked for %s, and took %q", got, b.program())
	}
}

func TestEveryDownloadIsPinned(t *testing.T) {
	commit, sum := regexp.MustCompile(`^[0-9a-f]{40}$`), regexp.MustCompile(`^[0-9a-f]{64}$`)
	var files []remoteFile
	for _, file := range releases() {
		files = append(files, file)
	}
	for _, c := range catalogue() {
		for _, s := range c.sources {
			if !commit.MatchString(s.revision) || (s.preTokenizer == "") != (len(s.files) == 1) {
				t.Errorf("%s has no commit, or the wrong files", s.repository)
			}
			files = append(files, s.files...)
		}
	}
	for _, file := range files {
		if !sum.MatchString(file.sha256) || file.size <= 0 {
			t.Errorf("%s has no checksum or size", file.name)
		}
	}
}

package localmodel

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"halley/internal/config"
)

const (
	// stallLimit is long because a mirror may fetch a whole file before it answers.
	stallLimit = 5 * time.Minute
	// maxIdleTries is how many tries in a row may bring nothing new.
	maxIdleTries = 3
	retryPause   = 500 * time.Millisecond
)

// unavailableError says that trying this source again would not help, though
// another source might.
type unavailableError struct{ reason string }

func (e *unavailableError) Error() string { return e.reason }

func unavailable(format string, args ...any) error {
	return &unavailableError{fmt.Sprintf(format, args...)}
}

// downloader fetches files whose size and checksum are known beforehand.
type downloader struct {
	client   *http.Client
	progress io.Writer
}

func newDownloader(cfg *config.Config, progress io.Writer) (downloader, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if err := cfg.AddAuthorities(roots); err != nil {
		return downloader{}, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	if cfg.Network.Proxy != "" {
		transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(cfg.Network.Proxy) }
	}
	return downloader{client: &http.Client{Transport: transport}, progress: progress}, nil
}

// fetch puts a file at path, which exists only once it is whole and checked.
// What has arrived is kept beside it, and a later call goes on from there.
func (d downloader) fetch(ctx context.Context, address, path string, want remoteFile) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	partial := path + ".part"
	resumed := sizeOf(partial) > 0
	if err := d.complete(ctx, address, partial, want); err != nil {
		return err
	}
	sum, err := checksum(partial)
	if err != nil {
		return err
	}
	if sum == want.sha256 {
		if err := syncFile(partial); err != nil {
			return err
		}
		return os.Rename(partial, path)
	}
	if err := os.Remove(partial); err != nil {
		return err
	}
	if resumed {
		// The fault may lie in what an earlier run left.
		return d.fetch(ctx, address, path, want)
	}
	return unavailable("%s arrived with the wrong checksum, and was deleted", want.name)
}

// complete adds to a partial file until it has the wanted size.
func (d downloader) complete(ctx context.Context, address, partial string, want remoteFile) error {
	bar := newBar(d.progress, want.name, want.size)
	defer bar.end()
	most := sizeOf(partial)
	for idle := 0; sizeOf(partial) < want.size; {
		err := d.extend(ctx, address, partial, want.size, bar)
		_, refused := errors.AsType[*unavailableError](err)
		_, disk := errors.AsType[*os.PathError](err)
		if err == nil || refused || disk {
			return err
		}
		if idle++; sizeOf(partial) > most {
			idle, most = 0, sizeOf(partial)
		}
		if idle == maxIdleTries {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(idle) * retryPause):
		}
	}
	return nil
}

// extend makes one request for the rest of a file.
func (d downloader) extend(ctx context.Context, address, partial string, size int64, bar *bar) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(errors.New("the server stopped sending")) })
	defer stall.Stop()

	response, have, err := d.open(ctx, address, sizeOf(partial))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.ContentLength >= 0 && have+response.ContentLength != size {
		return unavailable("%s offers a file of the wrong size", response.Request.URL.Host)
	}
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	if err := file.Truncate(have); err != nil {
		return errors.Join(err, file.Close())
	}
	arrived := writerFunc(func(chunk []byte) {
		stall.Reset(stallLimit)
		have += int64(len(chunk))
		bar.show(have)
	})
	_, err = io.CopyN(io.MultiWriter(io.NewOffsetWriter(file, have), arrived), response.Body, size-have)
	return errors.Join(err, file.Close())
}

// open asks for a file from an offset, and returns the one that the answer
// begins at: a server may ignore the range.
func (d downloader) open(ctx context.Context, address string, offset int64) (*http.Response, int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, 0, err
	}
	request.Header.Set("Accept-Encoding", "identity")
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := d.client.Do(request)
	if err != nil {
		// The cause reads better without the URL, which may be long and signed.
		return nil, 0, fmt.Errorf("cannot reach %s: %w", request.URL.Host, errors.Unwrap(err))
	}
	status := response.StatusCode
	switch {
	case status == http.StatusOK:
		return response, 0, nil
	case status == http.StatusPartialContent && strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", offset)):
		return response, offset, nil
	}
	response.Body.Close()
	answer := fmt.Sprintf("%s answered %d %s", request.URL.Host, status, http.StatusText(status))
	if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return nil, 0, errors.New(answer)
	}
	return nil, 0, unavailable("%s", answer)
}

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// syncFile comes before a rename, lest a power cut leave a hollow file under
// the name that means "whole".
func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// sizeOf is 0 for a file that does not exist.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

type writerFunc func([]byte)

func (f writerFunc) Write(chunk []byte) (int, error) {
	f(chunk)
	return len(chunk), nil
}

package client_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/app"
	"halley/internal/client"
	"halley/internal/config"
)

func TestTCPNeedsTheTokenAndHasNoControlRoutes(t *testing.T) {
	h := newHome(t, answers())
	serving, ended := h.serve(t.Context())
	token, err := os.ReadFile(serving.TokenFile)
	must(t, err)
	bearer := "Bearer " + strings.TrimSpace(string(token))
	for _, c := range []struct {
		method, path, header string
		status               int
	}{
		{"GET", "/healthz", "", 200},
		{"GET", "/api/v1/server", "", 401},
		{"GET", "/api/v1/server", bearer + "x", 401},
		{"GET", "/api/v1/server", bearer, 200},
		{"POST", "/control/stop", "", 401},
		{"POST", "/control/stop", bearer, 404},
	} {
		request, _ := http.NewRequest(c.method, "http://"+serving.Address+c.path, nil)
		request.Header.Set("Authorization", c.header)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		response.Body.Close()
		if response.StatusCode != c.status {
			t.Errorf("%s %s with %q: %d, want %d", c.method, c.path, c.header, response.StatusCode, c.status)
		}
	}
	_, err = client.Stop(t.Context(), h.config())
	must(t, errors.Join(err, <-ended))
}

func TestForegroundServerIsNeverReplaced(t *testing.T) {
	h := newHome(t, answers())
	ctx, interrupt := context.WithCancel(t.Context())
	serving, ended := h.serve(ctx)
	wantError(t, app.Serve(t.Context(), h.config(), app.ServeOptions{Listen: serving.Address}), "already serves", serving.Address)

	h.env = map[string]string{"HALLEY_HOME": h.folder, "HALLEY_LOCAL_SERVERS": "off", "TEST_VERSION": "1"}
	if h.command().PID != os.Getpid() || len(h.notices) > 0 {
		t.Errorf("a shell without keys got %q", h.notices)
	}
	h.configure("[budget]\ntask = 2.0\n")
	if h.command().PID != os.Getpid() || len(h.notices) != 1 || !strings.Contains(h.notices[0], "other settings") {
		t.Errorf("other settings got %q", h.notices)
	}
	interrupt()
	must(t, <-ended)
}

func TestBadAddressLeavesTheBackgroundServerAlone(t *testing.T) {
	h := newHome(t, answers())
	before := h.command().PID
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	for _, address := range []string{taken.Addr().String(), "1757", "127.0.0.1:99999"} {
		err := app.Serve(t.Context(), h.config(), app.ServeOptions{Listen: address})
		if _, typed := errors.AsType[*config.Error](err); !typed {
			t.Errorf("%s: got %T", address, err)
		}
		wantError(t, err, address, "--listen")
	}
	if h.command().PID != before {
		t.Error("the background server was stopped")
	}
}

func TestServerLeavesWhenItsSocketIsDeleted(t *testing.T) {
	h := newHome(t, answers())
	serving, ended := h.serve(t.Context())
	must(t, os.Remove(serving.Socket))
	if !h.command().Background {
		t.Error("no new server took the home")
	}
	wantError(t, <-ended, "was removed")
}

func TestServerOfADeletedHomeLeavesItsSuccessorAlone(t *testing.T) {
	h := newHome(t, answers())
	_, ended := h.serve(t.Context())
	must(t, errors.Join(os.Rename(h.folder, filepath.Join(t.TempDir(), "bin")), os.Mkdir(h.folder, 0o700)))
	h.configure("")
	successor := h.command().PID
	wantError(t, <-ended, "was removed")
	if h.command().PID != successor {
		t.Error("the successor lost its socket")
	}
}

package client_test

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"halley/internal/client"
)

func TestFollowerOutlivesItsServer(t *testing.T) {
	for name, signal := range map[string]os.Signal{"killed": os.Kill, "terminated": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			script, asked := heldModel()
			h := newHome(t, script)
			c := h.connect()
			server, err := os.FindProcess(h.command().PID)
			must(t, err)
			id := create(t, c)
			<-asked
			must(t, followThrough(t, c, id, func() { must(t, server.Signal(signal)) }))
			wantDone(t, c, id)
		})
	}
}

func TestFollowerMovesToTheForegroundServer(t *testing.T) {
	script, asked := heldModel()
	h := newHome(t, script)
	c := h.connect()
	id := create(t, c)
	<-asked
	must(t, followThrough(t, c, id, func() { h.serve(t.Context()) }))
	wantDone(t, c, id)
	if info, err := c.Info(t.Context()); err != nil || info.PID != os.Getpid() {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestStopEndsFollowersAndKeepsTheTask(t *testing.T) {
	script, asked := heldModel()
	h := newHome(t, script)
	c := h.connect()
	id := create(t, c)
	<-asked
	err := followThrough(t, c, id, func() {
		_, err := client.Stop(t.Context(), h.config())
		must(t, err)
	})
	if !errors.Is(err, client.ErrStopped) {
		t.Errorf("got %v", err)
	}
	if _, running, _ := client.Running(t.Context(), h.config()); running {
		t.Error("the follower started a server")
	}
	wantDone(t, c, id)
}

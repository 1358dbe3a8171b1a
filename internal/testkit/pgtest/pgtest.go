package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Server is a running PostgreSQL. It is safe for parallel subtests.
type Server struct {
	password string
	port     int

	mutex     sync.Mutex
	databases int
}

// URL starts a server for t and returns the URL of an empty database on it.
// Starting takes about a second, so a test that needs several databases should
// call Start once instead.
func URL(t testing.TB) string {
	t.Helper()
	return Start(t).URL(t)
}

// Start starts a server on a loopback port. It is stopped and its files are
// removed when t ends, or when the test process dies.
func Start(t testing.TB) *Server {
	t.Helper()
	programs, err := findPrograms()
	if err != nil {
		t.Fatal(err)
	}
	// t.TempDir is of no use: under root, the server's user could not enter it.
	folder, err := os.MkdirTemp("", "pgtest-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })

	server := &Server{password: rand.Text()}
	// A free port can be taken between choosing it and the server binding it.
	for range 3 {
		var stop func()
		server.port, stop, err = cluster{programs, folder}.start(t.Context(), server.password)
		if err == nil {
			t.Cleanup(stop)
			return server
		}
		if !errors.Is(err, errPortTaken) {
			break
		}
	}
	t.Fatalf("start PostgreSQL: %v", err)
	return nil
}

// URL creates an empty database and returns its URL. The user is a superuser.
func (s *Server) URL(t testing.TB) string {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.databases++
	name := fmt.Sprintf("test_%d", s.databases)
	if err := s.create(t.Context(), name); err != nil {
		t.Fatalf("create a database: %v", err)
	}
	return s.url(name)
}

func (s *Server) create(ctx context.Context, name string) error {
	connection, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	_, err = connection.Exec(ctx, "CREATE DATABASE "+name)
	return errors.Join(err, connection.Close(ctx))
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", superuser, s.password, s.port, database)
}

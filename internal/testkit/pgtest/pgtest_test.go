package pgtest_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"halley/internal/testkit/pgtest"
)

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	connection, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = connection.Close(t.Context()) })
	return connection
}

func TestDatabasesAreSeparateAndGoWithTheTest(t *testing.T) {
	var folder string
	t.Run("owner", func(t *testing.T) {
		server := pgtest.Start(t)
		for range 2 {
			connection := connect(t, server.URL(t))
			if _, err := connection.Exec(t.Context(), "CREATE TABLE notes (body text)"); err != nil {
				t.Fatal(err)
			}
			if err := connection.QueryRow(t.Context(), "SHOW data_directory").Scan(&folder); err != nil {
				t.Fatal(err)
			}
		}
	})
	if _, err := os.Stat(folder); !os.IsNotExist(err) {
		t.Errorf("%s is still there: %v", folder, err)
	}
}

func TestServerDiesWithTheTestProcess(t *testing.T) {
	if os.Getenv("PGTEST_CHILD") != "" {
		fmt.Println(pgtest.URL(t))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "PGTEST_CHILD=1")
	if _, err := child.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	output, err := child.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	url, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	connection := connect(t, strings.TrimSpace(url))
	if err := child.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = child.Wait()
	if _, err := connection.Exec(t.Context(), "SELECT pg_sleep(60)"); err == nil {
		t.Error("the server outlived its test by a minute")
	}
}

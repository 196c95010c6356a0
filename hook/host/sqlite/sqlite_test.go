package sqlite

import (
	"bufio"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const (
	writerVariable = "TRIPWIRE_TEST_WRITER"
	schema         = `CREATE TABLE call (id text PRIMARY KEY, state text, padding blob); CREATE TABLE credential (token text);`
)

// TestMain can be a host, since locks and the WAL's index work otherwise within one process.
// That host never waits for a lock: a statement that would have to fails.
func TestMain(m *testing.M) {
	path := os.Getenv(writerVariable)
	if path == "" {
		m.Run()
		return
	}
	db, err := sql.Open("sqlite", path+"?_pragma=journal_mode(wal)&_pragma=synchronous(off)")
	if err != nil {
		log.Fatal(err)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		_, err := db.Exec(lines.Text())
		fmt.Println(err)
	}
	_ = db.Close()
}

type writer struct {
	t       *testing.T
	cmd     *exec.Cmd
	in      io.WriteCloser
	answers *bufio.Scanner
}

func startWriter(m *hosttest.Machine) *writer {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), writerVariable+"="+m.Path)
	in, err := cmd.StdinPipe()
	m.Check(err)
	out, err := cmd.StdoutPipe()
	m.Check(err)
	m.Check(cmd.Start())
	w := &writer{m.T, cmd, in, bufio.NewScanner(out)}
	m.T.Cleanup(w.exit)
	return w
}

func (w *writer) write(statements string) {
	fmt.Fprintln(w.in, statements)
	if !w.answers.Scan() || w.answers.Text() != "<nil>" {
		w.t.Errorf("the host could not run %s: %s", statements, w.answers.Text())
	}
}

func (w *writer) exit() { _, _ = w.in.Close(), w.cmd.Wait() }

func (w *writer) crash() { _, _ = w.cmd.Process.Kill(), w.cmd.Wait() }

// newMachine has a host whose every finished call was refused. It calls onRow for each row that is read.
func newMachine(t *testing.T, onRow func(*Database, Row)) *hosttest.Machine {
	table := Table{Files: "*.db", Name: "call", Key: []string{"id"}, Decoder: func(db *Database) func(Row) {
		return func(row Row) {
			if onRow != nil {
				onRow(db, row)
			}
			var call host.Call
			call.Name, call.Session, call.ID, call.Finding = "tool", "s1", row.Text("id"), host.Declined
			switch row.Text("state") {
			case "running":
				db.Unfinished()
			case "refused":
				db.Report(call)
			}
		}
	}}
	return hosttest.New(t, hosttest.Dialect{Path: "calls.db", Header: schema, Write: hosttest.WriteSQL, Host: &host.Host{
		Name: "test", Title: "Test", Folder: host.Folder{Name: ".test", Variable: "TEST_HOME"},
		Store: host.Store{
			Archives: func(dir string) []host.Archive { return []host.Archive{{Root: dir, Pattern: "**"}} },
			Formats:  []host.Format{table},
		},
	}}, "")
}

func refused(id string) string {
	return fmt.Sprintf("INSERT INTO call VALUES ('%s', 'refused', NULL);", id)
}

func allowed(count int) string {
	return fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < %d) INSERT INTO call SELECT hex(randomblob(9)), 'ran', zeroblob(100) FROM n;`, count)
}

func contents(m *hosttest.Machine, dir string) map[string][sha256.Size]byte {
	entries, err := os.ReadDir(dir)
	m.Check(err)
	sums := map[string][sha256.Size]byte{}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // Windows keeps a live index locked.
		sums[entry.Name()] = sha256.Sum256(data)
	}
	return sums
}

func TestReadingChangesNoFile(t *testing.T) {
	for state, end := range map[string]func(*writer){"live": func(*writer) {}, "closed": (*writer).exit, "crashed": (*writer).crash} {
		t.Run(state, func(t *testing.T) {
			m := newMachine(t, nil)
			w := startWriter(m)
			w.write(refused("c1"))
			w.write(refused("c2"))
			end(w)
			before := contents(m, filepath.Dir(m.Path))
			m.Scan()
			m.Want(hosttest.CallID, "c1", "c2")
			if after := contents(m, filepath.Dir(m.Path)); !maps.Equal(before, after) {
				t.Errorf("the folder was %x, and is %x", before, after)
			}
		})
	}
}

func TestAWALIsReadBeforeItsIndexIsReadyAndWithoutOne(t *testing.T) {
	m := newMachine(t, nil)
	w := startWriter(m)
	w.write(refused("c1"))
	m.Scan()
	w.write(refused("c2"))
	w.crash()
	m.Check(os.Remove(m.Path + indexSuffix))
	m.Scan()
	m.Want(hosttest.CallID, "c1", "c2")
	startWriter(m).write(refused("c3"))
}

func TestTheHostWritesAndCheckpointsInTheMiddleOfAPass(t *testing.T) {
	for _, state := range []string{"live", "closed", "no index"} {
		t.Run(state, func(t *testing.T) {
			var w *writer
			m := newMachine(t, func(db *Database, row Row) {
				if row.Text("id") == "c1" {
					w.write(allowed(2000) + refused("c3"))
					w.write("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
					if wal, err := os.Stat(db.Path + walSuffix); err != nil || wal.Size() > 0 {
						t.Error("the checkpoint was held up")
					}
				}
			})
			m.Add(refused("c1") + allowed(2000) + refused("c2"))
			if w = startWriter(m); state != "closed" {
				w.write(allowed(1))
			}
			if state == "no index" {
				w.crash()
				m.Check(os.Remove(m.Path + indexSuffix))
				w = startWriter(m)
			}
			m.Scan()
			m.Want(hosttest.CallID, "c1", "c2", "c3")
		})
	}
}

func TestHostsComeAndGoWhileItIsRead(t *testing.T) {
	m, done := newMachine(t, nil), make(chan struct{})
	var want []string
	go func() {
		defer close(done)
		for run := range 12 {
			w := startWriter(m)
			for i := range 5 {
				want = append(want, fmt.Sprint("c", run, "-", i))
				w.write(allowed(50) + refused(want[len(want)-1]))
			}
			[]func(){w.exit, w.crash}[run%2]()
		}
	}()
	for writing := true; writing; m.Scan() {
		select {
		case <-done:
			writing = false
		default:
		}
	}
	m.Want(hosttest.CallID, want...)
}

func TestOddPathsAndLinks(t *testing.T) {
	m := newMachine(t, nil)
	m.Add(refused("c1"))
	odd := filepath.Join(filepath.Dir(m.Path), "a b#c%41&mode=rw", "é.db")
	if os.PathSeparator == '/' {
		odd = strings.Replace(odd, "&", "?", 1)
	}
	m.Check(os.Mkdir(filepath.Dir(odd), 0o700))
	m.Check(os.Rename(m.Path, odd))
	m.Scan()

	link := m.Path
	m.Path = filepath.Join(t.TempDir(), "real.db")
	w := startWriter(m)
	w.write(schema)
	if os.Symlink(m.Path, link) != nil {
		t.Skip("this user cannot make links")
	}
	m.Scan()
	w.write(refused("c2"))
	m.Scan()
	m.Want(hosttest.CallID, "c1", "c2")
}

func TestWhatCannotBeReadIsTold(t *testing.T) {
	for cause, spoil := range map[string]func(*hosttest.Machine){
		"not a database":  func(m *hosttest.Machine) { m.Check(os.WriteFile(m.Path, []byte(strings.Repeat("junk", 2000)), 0o600)) },
		`no table "call"`: func(m *hosttest.Machine) { m.Add("ALTER TABLE call RENAME TO calls") },
		"prohibited":      func(m *hosttest.Machine) { m.Add(refused("c1")) },
	} {
		t.Run(cause, func(t *testing.T) {
			m := newMachine(t, func(db *Database, _ Row) { db.Query("SELECT token FROM credential") })
			spoil(m)
			if _, err := m.TryScan(); err == nil {
				t.Error("the scan succeeded")
			}
			m.Want(hosttest.CallID)
			m.WantWarnings(cause)
		})
	}
}

func TestAFileThatIsStillEmptyIsNoTrouble(t *testing.T) {
	m := newMachine(t, nil)
	m.Check(os.Truncate(m.Path, 0))
	m.Scan()
	m.Add(schema + refused("c1"))
	m.Scan()
	m.Want(hosttest.CallID, "c1")
}

func TestAPassReadsLittleMoreThanWhatIsNew(t *testing.T) {
	read := 0
	m := newMachine(t, func(*Database, Row) { read++ })
	m.Add(allowed(20_000))
	m.Scan()
	for statements, most := range map[string]int{allowed(3): 3, "DELETE FROM call WHERE rowid > 19900;" + allowed(3): 400} {
		read = 0
		m.Add(statements)
		if m.Scan(); read < 3 || read > most {
			t.Errorf("%d rows were read after %s", read, statements)
		}
	}
	var c checkpoint
	for id := range int64(1_000_000) {
		c.advance(anchor{id + 1, 1 << 31})
	}
	if size := len(c.encode()); size > 1<<10 {
		t.Errorf("the checkpoint of a million rows has %d bytes", size)
	}
}

func TestEveryFinishedRowIsReadWhateverTheHostDeletes(t *testing.T) {
	seen := map[string]bool{}
	m := newMachine(t, func(_ *Database, row Row) { seen[row.Text("id")] = row.Text("state") == "ran" })
	file := newFile(m.Path, []string{"call"})
	defer file.close()
	rapid.Check(t, func(t *rapid.T) {
		some := fmt.Sprintf("rowid > (SELECT max(rowid) FROM call) - %d", rapid.IntRange(1, 40).Draw(t, "depth"))
		m.Add(strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
			allowed(1), allowed(9), strings.Replace(allowed(2), "'ran'", "'running'", 1),
			"UPDATE call SET state = 'ran' WHERE " + some, "DELETE FROM call WHERE " + some, "DELETE FROM call WHERE rowid % 7 = 0",
		}), 1, 4).Draw(t, "changes"), ";"))
		m.Scan()
		rows, err := file.query(`SELECT id FROM call WHERE state = 'ran' ORDER BY rowid DESC`)
		if err != nil || slices.ContainsFunc(rows, func(row Row) bool { return !seen[row.Text("id")] }) {
			t.Fatalf("a row was not read: %v", err)
		}
	})
}

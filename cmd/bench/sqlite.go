//go:build linux

package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // The driver.
)

// sqlite measures a host that keeps every session in one database, at two sizes.
func (b *bench) sqlite() {
	small, large := b.newDatabase(scaled(500)), b.newDatabase(scaled(5000))
	defer small.db.Close()
	defer large.db.Close()
	compare(3, large.firstScan, small.firstScan).atMost(fmt.Sprintf("First `scan` of a SQLite store of 5,000 sessions (%.0f MB) beside 500, CPU", diskUsage(large.path)), 11)
	large.forget()
	memoryAtMost("Its peak memory", peakMemory(large.tripwire("scan")), 64)
	compare(41, large.rescan, small.rescan).atMost("`scan` of it after one more call, beside a tenth of the size, CPU", 1.3)
}

// database is a home with opencode's store, which stays open as it does under a live host.
type database struct {
	home
	path string
	db   *sql.DB
}

func (b *bench) newDatabase(sessions int) database {
	const callsEach = 20
	d := database{home: b.newHome()}
	d.path = filepath.Join(d.dir, ".local", "share", "opencode", "opencode.db")
	check(os.MkdirAll(filepath.Dir(d.path), 0o700))
	d.db = must(sql.Open("sqlite", d.path+"?_pragma=journal_mode(wal)&_pragma=synchronous(off)"))
	must(d.db.Exec(`CREATE TABLE session (id text PRIMARY KEY, parent_id text, directory text);
		CREATE TABLE part (id text PRIMARY KEY, session_id text, time_updated integer, data text); BEGIN`))
	for session := range sessions {
		must(d.db.Exec(`INSERT INTO session VALUES (?, NULL, '/work')`, session))
		for call := range callsEach {
			d.addCall(session, session%10 == 0 && call == 0)
		}
	}
	must(d.db.Exec(`COMMIT; PRAGMA wal_checkpoint(TRUNCATE)`))
	return d
}

// addCall writes the three parts of a step in which the model runs one command.
func (d database) addCall(session int, refused bool) {
	now, output := time.Now(), strings.Repeat("ok  \texample.com/shop/cart\t0.012s\n", 40)
	state := fmt.Sprintf(`"status":"completed","output":%q,"metadata":{"output":%[1]q,"exit":0}`, output)
	if refused {
		state = `"status":"error","error":"The user has specified a rule which prevents you from using this specific tool call."`
	}
	call := fmt.Sprintf(`{"type":"tool","tool":"bash","callID":"call_%x","state":{"input":{"command":"go test ./..."},%s,"time":{"start":%d,"end":%[3]d}}}`,
		now.UnixNano(), state, now.UnixMilli())
	for _, data := range []string{`{"type":"step-start"}`, call, `{"reason":"tool-calls","type":"step-finish"}`} {
		must(d.db.Exec(`INSERT INTO part VALUES (hex(randomblob(12)), ?, ?, ?)`, session, now.UnixMilli(), data))
	}
}

func (d database) forget() { check(os.RemoveAll(filepath.Join(d.dir, ".tripwire"))) }

func (d database) firstScan() time.Duration {
	d.forget()
	return cpuTime(d.tripwire("scan"))
}

func (d database) rescan() time.Duration {
	d.addCall(0, false)
	return cpuTime(d.tripwire("scan"))
}

// Package sqlite reads a table that a host keeps its calls in, while the host
// writes to it. An adapter describes it in a [Table], which is a [host.Format].
//
// The file is opened read-only and never copied. Each query is short, and no
// transaction is open while an adapter works, so the host's writer never waits
// and its checkpoints go on. SQLite itself refuses a table that was not named.
package sqlite

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// Table is a table that is followed in the order in which its rows were inserted.
type Table struct {
	Files string // A glob for the database's file name.
	Name  string
	// Key has the columns that tell a row from one that later takes its rowid. They must never change.
	Key []string
	// Others are the other tables that [Database.Query] may read.
	Others []string
	// Optional means that some releases lack the table. Otherwise that is an error.
	Optional bool
	// Decoder begins one pass. The function that it returns is given each new row.
	Decoder func(*Database) (readRow func(Row))
}

// Holds implements [host.Format].
func (t Table) Holds(path string) bool {
	fits, _ := filepath.Match(t.Files, filepath.Base(path))
	return fits
}

// Journal implements [host.Journaled].
func (Table) Journal(path string) string { return resolved(path) + walSuffix }

// Row is one row of a table or a query.
type Row struct{ columns, values []string }

// Text returns a column as text, be it a number or a blob. It is empty for NULL,
// and for a column that this release of the host lacks.
func (r Row) Text(column string) string {
	if i := slices.Index(r.columns, column); i >= 0 {
		return r.values[i]
	}
	return ""
}

// Int returns a column that is a whole number, and zero for any other.
func (r Row) Int(column string) int64 {
	n, _ := strconv.ParseInt(r.Text(column), 10, 64)
	return n
}

// Select returns the first rows of a quick query of one table, outside any pass. A file that lacks the table has none.
func Select(path, table, query string, args ...any) ([]Row, error) {
	f := newFile(path, []string{table})
	defer f.close()
	if found, err := f.query(`SELECT 1 FROM sqlite_master WHERE name = ?`, table); len(found) == 0 {
		return nil, err
	}
	return f.query(query, args...)
}

// Database is a file in the middle of one pass.
type Database struct {
	*host.Reading
	Path string

	table Table
	file  *file
	side  []*file
	err   error // The first of a query. It fails the pass.
	rowID int64 // Of the row in hand.
	next  checkpoint
}

// Query returns the rows of a quick query, or its first few if they are many or
// large. If it fails it returns none, and the whole pass fails and is made again.
func (d *Database) Query(query string, args ...any) []Row {
	if d.err != nil {
		return nil
	}
	var rows []Row
	rows, d.err = d.file.query(query, args...)
	return rows
}

// First returns the first row of a [Database.Query], or one in which every column is empty.
func (d *Database) First(query string, args ...any) Row {
	if rows := d.Query(query, args...); len(rows) > 0 {
		return rows[0]
	}
	return Row{}
}

// Beside opens a second file of the host's until the pass ends. The function that it returns
// is like [Database.Query] for those tables, but leaves its errors to the caller.
func (d *Database) Beside(path string, tables ...string) func(query string, args ...any) ([]Row, error) {
	f := newFile(path, tables)
	d.side = append(d.side, f)
	return f.query
}

func (d *Database) close() {
	for _, f := range append(d.side, d.file) {
		f.close()
	}
}

// Report tells of a call that ended in the row in hand.
func (d *Database) Report(call host.Call) {
	if d.err == nil { // Or else it may lack what a query should have found.
		d.Reading.Report(call, d)
	}
}

// Unfinished has the next pass read the row in hand again, since the host will update it.
func (d *Database) Unfinished() { d.next.addUnfinished(d.rowID) }

// Before implements [host.Position].
func (d *Database) Before() host.Checkpoint { return checkpoint{Only: d.rowID}.encode() }

// String implements [host.Position].
func (d *Database) String() string { return fmt.Sprintf("rowid %d of table %s", d.rowID, d.table.Name) }

// rowWeight is what each row counts for in [host.Reading.Advance]. Its size would
// not do: two passes over the same rows must agree, though one was updated.
const rowWeight = 1 << 10

// Read implements [host.Format].
func (t Table) Read(path string, from host.Checkpoint, to *host.Reading) (host.Checkpoint, error) {
	d := &Database{Reading: to, Path: path, table: t, file: newFile(path, append([]string{t.Name}, t.Others...))}
	defer d.close()
	if !d.hasTable() {
		return from, d.err
	}
	start, readRow := decodeCheckpoint(from), t.Decoder(d)
	if start.Only != 0 {
		d.readAgain([]int64{start.Only}, readRow)
		return from, d.err
	}
	start = start.upTo(d.isInPlace)
	d.next.Anchors = start.Anchors
	if d.readAgain(start.Unfinished, readRow) {
		d.readNew(readRow)
	}
	return d.next.encode(), d.err
}

// hasTable takes a database with no tables at all for one that its host is still making.
func (d *Database) hasTable() bool {
	found := d.First(`SELECT count(*) AS tables, sum(name = ?) AS ours FROM sqlite_master WHERE type = 'table'`, d.table.Name)
	if found.Int("ours") == 0 && found.Int("tables") > 0 && !d.table.Optional {
		d.err = fmt.Errorf("it has no table %q, so its format is not known", d.table.Name)
	}
	return found.Int("ours") > 0
}

func (d *Database) isInPlace(a anchor) bool {
	query := fmt.Sprintf(`SELECT rowid AS rowid, %s FROM %s WHERE rowid = ?`, strings.Join(d.table.Key, ", "), d.table.Name)
	return anchorOf(d.First(query, a.RowID), d.table.Key) == a
}

func (d *Database) rowsWhere(condition string, rowID int64) []Row {
	return d.Query(fmt.Sprintf(`SELECT rowid AS rowid, * FROM %s WHERE rowid %s ? ORDER BY rowid`, d.table.Name, condition), rowID)
}

// readAgain reports whether the pass may go on. The rows that it did not come to stay unfinished.
func (d *Database) readAgain(rowIDs []int64, readRow func(Row)) (more bool) {
	for i, id := range rowIDs {
		for _, row := range d.rowsWhere("=", id) {
			d.understand(row, readRow)
		}
		if !d.Advance(0) {
			d.next.Unfinished = append(d.next.Unfinished, rowIDs[i+1:]...)
			return false
		}
	}
	return true
}

func (d *Database) readNew(readRow func(Row)) {
	for {
		rows := d.rowsWhere(">", d.next.last())
		for _, row := range rows {
			d.understand(row, readRow)
			d.next.advance(anchorOf(row, d.table.Key))
			if !d.Advance(rowWeight) {
				return
			}
		}
		if len(rows) == 0 {
			return
		}
	}
}

func (d *Database) understand(row Row, readRow func(Row)) {
	defer func() {
		// A bug must cost one row, not every row after it.
		if recover() != nil {
			d.NotUnderstood()
		}
	}()
	d.rowID = row.Int("rowid")
	readRow(row)
}

package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	walSuffix   = "-wal"
	indexSuffix = "-shm"
)

// A query ends after so much, and its transaction with it.
const (
	maxQueryRows  = 256
	maxQueryBytes = 1 << 20
)

// access is how a file is opened, as the parameters of its URI. Plain mode=ro
// would make a WAL and its index beside a closed file and leave them there, and
// would lock a starting host out while it rebuilt the index of a dead one.
type access string

const (
	// unlocked is for a file that has nothing in a WAL. It takes no lock, so a query counts only if the file stayed as it was.
	unlocked access = "mode=ro&immutable=1"
	// besideHost reads the WAL, changes nothing, and takes only shared locks.
	besideHost access = "mode=ro&readonly_shm=1"
	// withIndex may write the index of the WAL, as any reader does. It is for when that is missing, or not ready.
	withIndex access = "mode=ro"
)

var (
	errChanged = errors.New("it keeps changing while it is read")
	errNoIndex = errors.New("its -shm file is missing, and one made by this user could lock its owner out")
)

// file is a host's database. It is opened at the first query, and again whenever the host opens or closes it under one.
type file struct {
	path   string
	tables []string

	pool   *sql.DB
	conn   *sql.Conn
	access access
	stamp  store.Stamp // As it was before it was opened.
}

func newFile(path string, tables []string) *file {
	return &file{path: resolved(path), tables: append(tables, "sqlite_master")}
}

// resolved follows links, since SQLite keeps the WAL beside the real file.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// query tries a few times, because it can fail in the moment in which the host starts or ends.
func (f *file) query(query string, args ...any) (rows []Row, err error) {
	const tries, pause = 6, 10 * time.Millisecond
	for try := range tries {
		time.Sleep(time.Duration(try) * pause)
		if f.conn == nil {
			err = f.open(err)
		}
		if f.conn != nil {
			rows, err = f.fetch(query, args)
		}
		if f.access == unlocked && store.StampOf(f.path) != f.stamp {
			err = errChanged
		}
		if err == nil {
			return rows, nil
		}
		if f.close(); errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return nil, err
}

// open is given the error of the try before it, if there was one.
func (f *file) open(earlier error) error {
	info, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file") // Opening a pipe would wait for a writer.
	}
	f.stamp = store.StampOf(f.path)
	wal, walErr := os.Stat(f.path + walSuffix)
	_, indexErr := os.Stat(f.path + indexSuffix)
	failure, _ := errors.AsType[*sqlite.Error](earlier)
	switch {
	case walErr != nil || wal.Size() == 0:
		f.access = unlocked
	case indexErr == nil && failure != nil && failure.Code() == sqlite3.SQLITE_READONLY_CANTINIT:
		f.access = withIndex
	case indexErr == nil, earlier == nil: // A host that is closing the file takes the index away first.
		f.access = besideHost
	case mayCreateBeside(info):
		f.access = withIndex
	default:
		return errNoIndex
	}
	return f.connect()
}

func (f *file) connect() (err error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(f.path), "/"), RawQuery: string(f.access) + "&_pragma=busy_timeout(300)"}
	if f.pool, err = sql.Open("sqlite", uri.String()); err != nil {
		return err
	}
	if f.conn, err = f.pool.Conn(context.Background()); err == nil {
		err = f.conn.Raw(func(conn any) error { return conn.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(f.authorize) })
	}
	if err != nil {
		f.close()
	}
	return err
}

// authorize lets a statement read the named tables, and do nothing else.
func (f *file) authorize(action sqlite.AuthorizerActionCode, table, _, _, _ string) sqlite.AuthorizerReturnCode {
	switch {
	case action == sqlite.AuthSelect, action == sqlite.AuthFunction, action == sqlite.AuthRecursive,
		action == sqlite.AuthRead && slices.Contains(f.tables, table):
		return sqlite.AuthorizerOK
	default:
		return sqlite.AuthorizerDeny
	}
}

func (f *file) fetch(query string, args []any) ([]Row, error) {
	result, err := f.conn.QueryContext(context.Background(), query, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	columns, err := result.Columns()
	if err != nil {
		return nil, err
	}
	cells, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	var rows []Row
	for size := 0; size < maxQueryBytes && len(rows) < maxQueryRows && result.Next(); {
		if err := result.Scan(targets...); err != nil {
			return nil, err
		}
		row := Row{columns, make([]string, len(columns))}
		for i, cell := range cells {
			row.values[i], size = cell.String, size+len(cell.String)
		}
		rows = append(rows, row)
	}
	return rows, result.Err()
}

// close cannot lose anything, since nothing was written.
func (f *file) close() {
	if f.conn != nil {
		_ = f.conn.Close()
	}
	if f.pool != nil {
		_ = f.pool.Close()
	}
	f.conn, f.pool, f.access = nil, nil, ""
}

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
	"modernc.org/sqlite/vfs"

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
	// apart is for a WAL whose index cannot be shared. It reads through a [view], and builds an index of
	// its own in memory. It takes no lock either, whatever the pragma says.
	apart access = "mode=ro&_pragma=locking_mode(exclusive)&_pragma=temp_store(memory)"
)

var errChanged = errors.New("it keeps changing while it is read")

// file is a host's database. It is opened at the first query, and again whenever the host opens or closes it under one.
type file struct {
	path   string
	tables []string

	pool            *sql.DB
	conn            *sql.Conn
	access          access
	view            *vfs.FS
	stamp, walStamp store.Stamp // As they were before it was opened.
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
		if f.hasChanged() {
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

// hasChanged reports whether a file that is read with no lock has changed since it was opened.
func (f *file) hasChanged() bool {
	if f.access == apart && store.StampOf(f.path+walSuffix) != f.walStamp {
		return true
	}
	return (f.access == unlocked || f.access == apart) && store.StampOf(f.path) != f.stamp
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
	if err := checkReadable(f.path); err != nil {
		return err // SQLite would not name the cause.
	}
	f.stamp, f.walStamp = store.StampOf(f.path), store.StampOf(f.path+walSuffix)
	wal, walErr := os.Stat(f.path + walSuffix)
	failure, _ := errors.AsType[*sqlite.Error](earlier)
	indexNotReady := failure != nil && failure.Code() == sqlite3.SQLITE_READONLY_CANTINIT
	switch {
	case walErr != nil || wal.Size() == 0:
		f.access = unlocked
	case indexNotReady, checkReadable(f.path+indexSuffix) != nil, couldLockOut(f.path, info):
		f.access = apart
	default:
		f.access = besideHost
	}
	return f.connect()
}

func (f *file) connect() (err error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(f.path), "/"), RawQuery: string(f.access) + "&_pragma=busy_timeout(300)"}
	if f.access == apart {
		var name string
		if name, f.view, err = vfs.New(view(f.path)); err != nil {
			return err
		}
		uri.Opaque, uri.RawQuery = viewName, uri.RawQuery+"&vfs="+name
	}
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
	if f.view != nil {
		_ = f.view.Close()
	}
	f.conn, f.pool, f.view, f.access = nil, nil, nil, ""
}

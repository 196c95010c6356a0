package hosttest

import (
	"database/sql"
	"errors"

	_ "modernc.org/sqlite" // The driver.
)

// WriteSQL is the [Dialect.Write] of a host whose records are SQL statements.
func WriteSQL(path, statements string) error {
	db, err := sql.Open("sqlite", path+"?_pragma=journal_mode(wal)&_pragma=synchronous(off)&_pragma=busy_timeout(10000)")
	if err != nil {
		return err
	}
	_, err = db.Exec(statements)
	return errors.Join(err, db.Close())
}

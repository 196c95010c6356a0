//go:build linux

package main

import (
	"fmt"
	"io"
	"path/filepath"
)

// report measures the page of the log, and of the same rows in an exported file.
func (b *bench) report() {
	growth("`report`", func(rows int) cost { return costOf(b.logOf(rows).tripwire("report", "-o", "report.html")) })

	exports := map[int]string{}
	for _, rows := range []int{million, million / 10} {
		exports[rows] = writeFile(filepath.Join(b.dir, fmt.Sprintf("export-%d.jsonl", rows)), func(w io.Writer) {
			export := b.logOf(rows).tripwire("log", "--json")
			export.Stdout = w
			check(export.Run())
		})
	}
	reader := b.newHome()
	growth("`report FILE`", func(rows int) cost { return costOf(reader.tripwire("report", "-o", "report.html", exports[rows])) })
}

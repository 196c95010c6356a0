package events

// recover brings the tip and the indexes up to the file, after a writer was
// killed or someone else changed it. It adopts only rows that continue the
// chain: whatever else is there stays, as evidence.
func (w *writer) recover(size int64, tipKnown, reindex bool) (err error) {
	if w.tip.Size, err = w.endTornLine(size); err != nil {
		return err
	}
	view, err := w.log.look()
	if err != nil {
		return err
	}
	defer view.close()

	var from place
	if !reindex {
		from = view.seek(w.tip.Seq).place
	}
	for line, err := range view.lines(from) {
		if err != nil {
			return err
		}
		if line.kind != rowLine {
			continue
		}
		row := &line.row
		if !tipKnown && w.tip.Seq == 0 {
			w.tip.First = row.Seq
		}
		if !tipKnown || row.Seq == w.tip.Seq+1 && w.tip.Hash.is(row.Prev) {
			err = w.adopt(sealedRow{seq: row.Seq, hash: line.hash, time: row.Time, key: row.Key(), observer: row.Observer(), indexed: true})
		} else if reindex {
			err = w.calls.add(row.Key(), row.Observer())
		}
		if err != nil {
			return err
		}
	}
	return w.saveTip()
}

// endTornLine keeps the next row from being glued to half of an earlier one.
func (w *writer) endTornLine(size int64) (int64, error) {
	if size == 0 {
		return 0, nil
	}
	var last [1]byte
	if _, err := w.live.ReadAt(last[:], size-1); err != nil || last[0] == '\n' {
		return size, err
	}
	_, err := w.live.WriteString("\n")
	return size + 1, err
}

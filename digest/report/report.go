// Package report makes one self-contained HTML page of the whole log. It moves
// no mark, and the page makes no request.
//
// Start with [Render]. It reads the log twice: a survey chooses what there is
// room for, and a second pass counts just that. So neither the page nor the
// memory grows with the log, and the counts on the page are exact.
package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// What the page has room for. With the longest rows that can be, it stays under 2 MB.
const (
	maxLines         = 1000
	maxRareLines     = 200 // Of the lines.
	maxBurstLines    = 300 // Of the lines.
	maxTimelines     = 50
	maxBurstSessions = 40 // Of the timelines.
	maxRanked        = 10
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// Render returns the page, with times in now's zone.
func Render(in digest.Inbox, filter listing.Filter, now time.Time) ([]byte, error) {
	p, err := gather(in, filter, now)
	if err != nil {
		return nil, err
	}
	return p.html()
}

func (p *page) html() ([]byte, error) {
	scriptHash := sha256.Sum256([]byte(pageJS))
	layout, err := template.New("page").Funcs(template.FuncMap{
		"style":      func() template.CSS { return template.CSS(pageCSS) },
		"script":     func() template.JS { return template.JS(pageJS) },
		"scriptHash": func() string { return base64.StdEncoding.EncodeToString(scriptHash[:]) },
		"when":       func(t time.Time) string { return when(t, p.Made) },
		"short":      digest.ShortSession,
		"number":     number,
		"plural":     plural,
	}).Parse(pageHTML)
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = layout.Execute(&html, p)
	return html.Bytes(), err
}

func gather(in digest.Inbox, filter listing.Filter, now time.Time) (*page, error) {
	s := newSurvey(now)
	reading, err := filter.Read(in, func(row *events.Row, a *triage.Assessment) bool { s.add(row, a); return true })
	if err != nil {
		return nil, err
	}
	p, surveyed := newPage(s, in.Settings.Burst), s.rows
	// Rows that came after the survey are left for the next report.
	_, err = filter.Read(in, func(row *events.Row, a *triage.Assessment) bool {
		if p.Rows == surveyed {
			return false
		}
		p.add(row, a)
		return true
	})
	notes, retention := digest.Caveats(reading)
	p.Warnings, p.Retention = slices.DeleteFunc(notes, func(n digest.Note) bool { return !n.Incomplete() }), retention
	p.Machine, p.Head, p.Made = events.Name(in.Settings.MachineName()), reading.Head, now
	p.Drill, p.Program = in.Drill, in.Program
	return p, err
}

// Package report makes the weekly review: one self-contained HTML page of the
// log, or of exported rows. It moves no mark, and the page makes no request.
//
// Start with [Render]. It reads the rows twice: a survey chooses what there is
// room for, and a second pass counts just that. So neither the page nor the
// memory grows with the rows, and the counts are exact.
//
// The review is plain HTML. The rows go with it as JSON, which page.js filters and draws.
package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// The review may take so many of the page's bytes, and the rows get the rest.
const maxPageBytes, maxReviewBytes = 1_950_000, 700_000

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// Render returns the page of the rows that pass a filter, with days and times in now's zone.
func Render(from listing.Source, filter listing.Filter, now time.Time) ([]byte, error) {
	if err := filter.Settle(from); err != nil {
		return nil, err
	}
	p, err := gather(newScope(filter, now), from.Files != nil, from.Each)
	if err != nil {
		return nil, err
	}
	p.describe(from)
	return p.html()
}

// reader is [listing.Source.Each].
type reader func(since time.Time, visit listing.Visitor) (events.Reading, error)

func gather(within *scope, exported bool, read reader) (*page, error) {
	s := newSurvey(within)
	reading, err := read(within.earliest(), func(row *events.Row, a *triage.Assessment) bool {
		s.add(within.place(row, a))
		return true
	})
	if err != nil {
		return nil, err
	}
	p := newPage(s, reading, exported)
	_, err = read(within.earliest(), func(row *events.Row, a *triage.Assessment) bool {
		// Rows that came after the survey are left for the next report.
		surveyed := exported || row.Seq <= s.lastSeq
		if surveyed {
			p.add(within.place(row, a))
		}
		return surveyed
	})
	p.finish()
	return p, err
}

func (p *page) html() ([]byte, error) {
	scriptHash := sha256.Sum256([]byte(pageJS))
	layout, err := template.New("page").Funcs(template.FuncMap{
		"style":      func() template.CSS { return template.CSS(pageCSS) },
		"script":     func() template.JS { return template.JS(pageJS) },
		"scriptHash": func() string { return base64.StdEncoding.EncodeToString(scriptHash[:]) },
		"short":      digest.ShortSession,
		"when":       p.when,
		"dates":      p.dates,
		"command":    p.command,
		"count":      newCount,
		"number":     number,
		"plural":     plural,
		"sentence":   sentence,
	}).Parse(pageHTML)
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	for {
		if err := layout.Execute(&html, p); err != nil {
			return nil, err
		}
		if html.Len() <= maxReviewBytes || !p.shorten() {
			break
		}
		html.Reset()
	}
	if p.Data, err = p.data(maxPageBytes - html.Len()); err != nil {
		return nil, err
	}
	html.Reset()
	err = layout.Execute(&html, p)
	return html.Bytes(), err
}

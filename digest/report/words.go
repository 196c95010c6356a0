package report

import (
	"fmt"
	"html/template"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/listing"
)

// count is a number of rows, with the address of the filter that shows just those.
type count struct {
	Rows int
	Link template.URL
}

// newCount takes the names and values of filters in turn, and leaves out those with no value.
func newCount(rows int, filters ...string) count {
	link := url.Values{}
	for i := 0; i+1 < len(filters); i += 2 {
		if filters[i+1] != "" {
			link.Set(filters[i], filters[i+1])
		}
	}
	if len(link) == 0 {
		return count{rows, "#rows"}
	}
	return count{rows, template.URL("#" + link.Encode())}
}

// number writes a count with commas.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func percent(part, whole int) float64 {
	return math.Round(1000*float64(part)/float64(max(whole, 1))) / 10
}

// sentence gives a capital to words of ours, which start in ASCII.
func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// when writes a time in the page's zone. A layout's "Jan 2" gets the year, unless that goes without saying.
func (p *page) when(layout string, t time.Time) string {
	if age := p.Now.Sub(t); age > 180*day || age < -day {
		layout = strings.Replace(layout, "Jan 2", "Jan 2 2006", 1)
	}
	return t.In(p.Now.Location()).Format(layout)
}

// StepLayout gives a step's day too, unless it is that of the story.
func (p *page) StepLayout(told *story, step *digest.Group) string {
	if p.days.of(step.First) == p.days.of(told.Urgent.First) {
		return "15:04"
	}
	return "Jan 2, 15:04"
}

// Covered words the time that the page is about, if there is any.
func (p *page) Covered() string {
	covered := p.filter.Period
	if covered.From.IsZero() && !p.Span.First.IsZero() {
		covered.From = listing.StartOfDay(p.Span.First.In(p.Now.Location()), 0)
	}
	if covered.From.IsZero() {
		return ""
	}
	return p.dates(covered)
}

// dates words a period, with a time of day only for an end that has one.
func (p *page) dates(of listing.Period) string {
	word := func(end time.Time, back time.Duration) string {
		if isMidnight(end.In(p.Now.Location())) {
			return p.when("Jan 2", end.Add(-back))
		}
		return p.when("Jan 2, 15:04", end.Add(-back))
	}
	if of.To.IsZero() {
		return word(of.From, 0) + " to now"
	}
	first, last := word(of.From, 0), word(of.To, time.Nanosecond)
	if first == last {
		return first
	}
	return first + " to " + last
}

package report

import (
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

const maxWarnings = 20

// page is the second pass, and all that page.html shows.
type page struct {
	*scope
	// Exported is set if the rows come from files, so that a seq is good only on its machine.
	Exported bool
	// Subject is the machine, or how many there are. Several is set if the rows have more than one.
	Subject string
	Several bool
	// Filters is the flags that were given, but for the period.
	Filters                   string
	Program, Drill, Retention string
	Head                      events.Head
	Warnings                  []digest.Note
	MoreWarnings              int
	// Incomplete is set if rows are missing.
	Incomplete bool
	// Others is set if there are rows that were not asked for.
	Others bool
	// Began is when the record starts, if that leaves out part of the period before.
	Began time.Time

	Rows, Urgent, Notices, Routine int
	Span                           span // Of the rows whose time can be true.
	Stories                        []*story
	News                           []*notice
	MoreStories, MoreNews          bool
	Total                          change
	Comparisons                    []*comparison
	Noise                          []*loud
	Data                           template.JS

	paths   []string // Of the files.
	machine string   // The first row's.
	stories stories
	news    news
	noise   noise
	names   kindNames
	tallies [2]*tally
	days    dayNames
	chosen  map[int]rank
	shown   int
	held    []heldRow
}

func newPage(s *survey, reading events.Reading, exported bool) *page {
	p := &page{
		scope: s.scope, Exported: exported, Head: reading.Head,
		stories: s.stories, news: s.news, noise: noise{s.noise, map[triage.Kind]*loud{}},
		names:   kindNames{map[triage.Kind]string{}, exported},
		tallies: [2]*tally{newTally(true), newTally(false)}, days: dayNames{zone: s.Now.Location()}, chosen: s.rows.chosen(),
	}
	p.Warnings, p.Retention = digest.Caveats(reading)
	p.Others = reading.Head.Seq > 0 || !s.began.IsZero()
	// A record that starts in the first seventh of a period covers it well enough.
	if starts := exported || s.sawFirst || p.Retention != ""; starts && s.began.Sub(p.Before.From) > p.Before.To.Sub(p.Before.From)/7 {
		p.Began = s.began
	}
	p.Stories = p.stories.keepWeightiest()
	p.news.restart()
	for i, by := range comparisons {
		p.Comparisons = append(p.Comparisons, &comparison{field: by, candidates: s.changes[i], byValue: map[string]*change{}})
	}
	return p
}

func (p *page) add(e entry) {
	told := p.stories.bySession[sessionOf(e.Row)]
	isStep := told != nil && told.tell(e)
	if !e.shown {
		return
	}
	p.hold(e, told != nil && e.asked && (isStep || told.Rows <= storyRows))
	p.compare(e)
	if !e.asked {
		return
	}
	p.Rows++
	if p.plausible(e.Time) {
		p.Span.add(e.Time)
	}
	p.news.count(e, isStep, p.names)
	switch e.verdict.Level {
	case triage.Urgent:
		p.Urgent++
	case triage.Notice:
		p.Notices++
	case triage.Routine:
		p.Routine++
		p.noise.count(e, p.names)
	}
}

// hold keeps a row if the survey chose it or a story needs it, and counts it in any case.
func (p *page) hold(e entry, forStory bool) {
	place, chosen := p.chosen[p.shown]
	if forStory && (!chosen || place.claim > storyClaim) {
		place, chosen = rank{claim: storyClaim}, true
	}
	if chosen {
		p.held = append(p.held, newHeldRow(e, place, p.shown))
	}
	p.shown++
	c := cellOf(e, p.days.of(e.Time))
	for _, t := range p.tallies {
		t.add(c)
	}
}

func (p *page) compare(e entry) {
	if p.machine == "" {
		p.machine = strings.Clone(e.Machine)
	}
	p.Several = p.Several || !strings.EqualFold(p.machine, e.Machine)
	if e.period == neither {
		return
	}
	p.Total.count(e.period)
	for _, c := range p.Comparisons {
		c.count(e)
	}
}

func (p *page) finish() {
	for _, told := range p.Stories {
		told.putInOrder()
	}
	p.News, p.Noise = p.news.keepWeightiest(), p.noise.loudest()
	p.MoreStories, p.MoreNews = p.stories.shed, p.news.shed
	p.Comparisons = slices.DeleteFunc(p.Comparisons, func(c *comparison) bool { return c.Name == "machine" && !p.Several })
	for _, c := range p.Comparisons {
		c.finish()
	}
}

// describe adds where the rows came from.
func (p *page) describe(from listing.Source) {
	p.Program, p.Filters = from.Program, flagText(p.filter.Flags())
	if from.Files == nil {
		p.Subject, p.Drill = events.Name(from.Settings.MachineName()), from.Drill
	} else {
		p.Subject, p.Warnings, p.paths = p.machine, from.Files.Notes, from.Files.Paths
		if p.Several {
			p.Subject = "several machines"
		} else if p.machine == "" {
			p.Subject = plural(len(p.paths), "file")
		}
	}
	p.Incomplete = slices.ContainsFunc(p.Warnings, digest.Note.Incomplete)
	if len(p.Warnings) > maxWarnings {
		p.Warnings, p.MoreWarnings = p.Warnings[:maxWarnings], len(p.Warnings)-maxWarnings
	}
}

// shorten cuts the review's longer list, whose rows the page still holds. It reports whether it could.
func (p *page) shorten() bool {
	const kept = 10
	switch {
	case len(p.News) > max(kept, len(p.Stories)):
		p.News, p.MoreNews = p.News[:len(p.News)*3/4], true
	case len(p.Stories) > kept:
		p.Stories, p.MoreStories = p.Stories[:len(p.Stories)*3/4], true
	default:
		return false
	}
	return true
}

// dayNames writes the day of a time, and is quick for a run of rows of one day.
type dayNames struct {
	zone *time.Location
	day  listing.Period
	name string
}

func (d *dayNames) of(t time.Time) string {
	if d.name == "" || !d.day.Contains(t) {
		t = t.In(d.zone)
		d.day, d.name = listing.Period{From: listing.StartOfDay(t, 0), To: listing.StartOfDay(t, 1)}, t.Format(time.DateOnly)
	}
	return d.name
}

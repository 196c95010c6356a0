"use strict";
// Filters and draws the rows that data.go writes. A row's text only ever becomes a text node.
// The filter lives in the address, and every control is a link, so Back, reload and the keyboard just work.

const data = JSON.parse(document.getElementById("data").textContent);
const $ = selector => document.querySelector(selector);

// The filters, by the names of the flags of `log`, with their titles.
const titles = {
  period: "Period", day: "Day", level: "Level", project: "Project", aim: "Aim", by: "Guard", tool: "Tool",
  machine: "Machine", session: "Session", rule: "Rule", how: "How", source: "Source", like: "Kind",
};
const facets = ["level", "project", "aim", "by", "tool", "machine", "session", "rule", "how", "source"]
  .filter(name => name !== "machine" || data.several);
const levels = ["urgent", "notice", "routine"];
const none = "-";

// ---- The rows. Names match in any letter case, as they do for `log`.

const caseless = new Set(["project", "by", "tool", "machine", "rule", "source"]);
const spellings = new Map();

function keyOf(name, text) {
  const key = caseless.has(name) ? text.toLowerCase() : text;
  if (key !== text && !spellings.has(`${name}=${key}`)) spellings.set(`${name}=${key}`, text);
  return key;
}
const spelled = (name, key) => spellings.get(`${name}=${key}`) ?? key;
const textsOf = (names, indexes) => Object.fromEntries(names.map((name, i) => [name, data.texts[indexes[i]]]));
const keysOf = texts => Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, keyOf(name, text)]));

const kinds = data.kinds.map(kind => textsOf(["like", "project", "source", "by", "rule", "tool", "how", "aim"], kind));
const sessions = data.sessions.map(session => textsOf(["session", "short", "machine"], session));
const shortIDs = new Map(sessions.map(s => [s.session, s.short]));
const kindKeys = kinds.map(keysOf), sessionKeys = sessions.map(keysOf);

// A date here has the clock of the machine that made the page as its UTC, so the browser's zone has no say.
const dayOf = date => date.toISOString().slice(0, 10);
const dateOf = day => new Date(`${day}T00:00Z`);

const rows = data.rows.map(([seconds, seq, level, period, kind, session, why, agent]) => {
  const date = new Date(seconds * 1000);
  const keys = Object.assign({ level: data.texts[level], period: data.texts[period], day: dayOf(date) }, kindKeys[kind], sessionKeys[session]);
  return { count: 1, keys, date, seq, kind: kinds[kind], session: sessions[session], why: data.texts[why], agent: data.texts[agent] };
});

// A tally counts every row, also those that had no room, but only by some of the filters.
const tallies = data.tallies.map(({ dimensions, cells }) => ({
  dimensions, cells: cells.map(([count, ...indexes]) => ({ count, keys: keysOf(textsOf(dimensions, indexes)) })),
}));

// ---- Filters. One is an object with a key for some of the titles. A day may be FIRST..LAST.

const isDay = text => /^\d{4}-\d\d-\d\d$/.test(text) && !isNaN(dateOf(text));
const daysOf = value => [value.slice(0, 10), value.slice(-10)];

// parse takes only values that a row can have, which are also safe in a command.
function parse(hash) {
  const filter = {};
  for (const [name, text] of new URLSearchParams(hash.slice(1))) {
    const valid = name === "day" ? text.split("..").every(isDay)
      : name === "period" ? Object.hasOwn(data.periods, text)
        : Object.hasOwn(titles, name) && /^[\w.:/-]+$/.test(text);
    if (valid) filter[name] = keyOf(name, text);
  }
  if (data.bounded && filter.period === "this") delete filter.period;
  return filter;
}

function address(filter) {
  const pairs = Object.keys(titles).filter(name => filter[name]).map(name => `${name}=${spelled(name, filter[name])}`);
  return `#${pairs.join("&") || "rows"}`;
}

const without = (filter, name) => Object.fromEntries(Object.entries(filter).filter(([other]) => other !== name));

function select(items, filter) {
  const tests = Object.entries(data.bounded ? { period: "this", ...filter } : filter).map(([name, value]) => {
    const [first, last] = daysOf(value);
    if (name === "day") return keys => first <= keys.day && keys.day <= last;
    if (name === "session" && !shortIDs.has(value)) return keys => keys.session.startsWith(value);
    return keys => keys[name] === value;
  });
  return items.filter(item => tests.every(test => test(item.keys)));
}

// ---- Counts. One that is not exact is of the rows on the page, and others may have had no room.

const sum = items => items.reduce((total, item) => total + item.count, 0);
const tallyOf = names => tallies.find(tally => names.every(name => tally.dimensions.includes(name)));

// The review's own counts are exact.
const reviewed = new Map([...document.querySelectorAll("a[data-count]")].map(a => [address(parse(a.hash)), Number(a.dataset.count)]));

// holdsAll reports whether a tally shows that none of a filter's rows was left out.
function holdsAll(filter) {
  return tallies.some(({ dimensions, cells }) => {
    const wider = Object.fromEntries(Object.entries(filter).filter(([name]) => dimensions.includes(name)));
    return sum(select(cells, wider)) === sum(select(rows, wider));
  });
}

// counted returns the best source of counts for a filter, if they are to be split by more names.
function counted(filter, ...names) {
  const tally = tallyOf([...Object.keys(filter), ...names]);
  return { items: select(tally?.cells ?? rows, filter), exact: Boolean(tally) || holdsAll(filter) };
}

function countOf(filter) {
  const known = reviewed.get(address(filter)), { items, exact } = counted(filter);
  return known === undefined ? { count: sum(items), exact } : { count: known, exact: true };
}

// refined takes a second look at one part of a count that is not exact, since that part may be.
const refined = part => part.exact ? part : { ...part, ...countOf(part.filter) };

// valuesOf returns each value that a name can be given in a filter, the most frequent first.
function valuesOf(filter, name) {
  const { items, exact } = counted(without(filter, name), name), groups = new Map();
  for (const item of items) groups.set(item.keys[name], (groups.get(item.keys[name]) ?? 0) + item.count);
  return [...groups].map(([value, count]) => ({ name, value, filter: { ...filter, [name]: value }, count, exact }))
    .sort((a, b) => name === "level" ? levels.indexOf(a.value) - levels.indexOf(b.value) : b.count - a.count);
}

const boundsOf = filter => data.periods[filter.period] ?? data.asked;

// logCommand returns the command that lists a filter's rows, or nothing if its day is outside its period.
function logCommand(filter) {
  let { since, until } = boundsOf(filter);
  if (filter.day) {
    const [first, last] = daysOf(filter.day);
    if (!since || since.slice(0, 10) < first) since = first;
    if (!until || until.slice(0, 10) > last) until = last;
    if (since.slice(0, 10) > until.slice(0, 10)) return "";
  }
  const flags = { since, until, ...data.flags };
  for (const [name, key] of Object.entries(without(without(filter, "day"), "period"))) flags[name] = spelled(name, key);
  return [data.log, ...Object.entries(flags).filter(([, value]) => value).map(([name, value]) => `--${name}=${value}`)].join(" ");
}

// ---- Words and elements.

const formats = new Map();
function format(date, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat("en-US", { timeZone: "UTC", ...options }));
  return formats.get(key).format(date).replace(",", "");
}
const number = n => n.toLocaleString("en-US");
const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const figure = ({ count, exact }) => number(count) + (exact ? "" : "+");
const dayName = day => format(dateOf(day), { month: "short", day: "numeric", year: Math.abs(lengthOf(day, data.asked.last)) < 180 ? undefined : "numeric" });

function wording(name, value) {
  const kind = name === "like" && kinds.find(kind => kind.like === value);
  if (kind) return [kind.tool, kind.aim, kind.by, kind.rule, kind.project].filter(text => text !== none).join(" · ");
  if (name === "day") return value.split("..").map(dayName).join(" to ");
  if (name === "period") return value === "this" ? "the last seven days" : "the one before";
  if (name === "session") return shortIDs.get(value) ?? value;
  return value === none ? "none" : spelled(name, value);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function link(filter, className, ...children) {
  return Object.assign(element("a", className, ...children), { href: address(filter) });
}

function countLink(total, className, ...children) {
  const a = link(total.filter, className, ...children);
  a.dataset.count = total.count + (total.exact ? "" : "+");
  return a;
}

function command(text, machine) {
  return withCopyButton(element("span", "command", machine && element("span", "on", `on ${machine}`), element("code", "", text)));
}

function withCopyButton(holder) {
  const code = holder.querySelector("code"), button = element("button", "", "Copy");
  button.ariaLabel = `Copy ${code.textContent}`;
  button.onclick = () => {
    getSelection().selectAllChildren(code);
    // Unlike navigator.clipboard, this also works on a page that is served without TLS.
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  button.onblur = () => { button.textContent = "Copy"; };
  holder.append(button);
  return holder;
}

// ---- Charts.

const addDays = (day, days) => dayOf(new Date(dateOf(day).getTime() + days * 864e5));
const lengthOf = (first, last) => (dateOf(last) - dateOf(first)) / 864e5 + 1;
const monthEnd = day => dayOf(new Date(Date.UTC(day.slice(0, 4), day.slice(5, 7), 0)));

// A chart takes the first step that covers its days.
const steps = [
  { days: 31, end: day => day, label: [{ weekday: "short" }, { month: "short", day: "numeric" }] },
  { days: 112, end: day => addDays(day, 6), label: [{ month: "short", day: "numeric" }], withEnd: true },
  { days: 731, end: monthEnd, label: [{ month: "short" }, { year: "numeric" }] },
  { days: 3653, end: day => `${day.slice(0, 4)}-12-31`, label: [{ year: "numeric" }] },
  { days: Infinity, end: day => `${day.slice(0, 3)}9-12-31`, label: [{ year: "numeric" }] },
];

function barsOf(filter, first, last) {
  const step = steps.find(step => lengthOf(first, last) <= step.days);
  const { items, exact } = counted(without(filter, "day"), "day"), bars = [];
  for (let from = first, to = ""; to < last; from = addDays(to, 1)) {
    to = step.end(from) < last ? step.end(from) : last;
    const within = items.filter(({ keys }) => from <= keys.day && keys.day <= to);
    bars.push({
      filter: { ...filter, day: from === to ? from : `${from}..${to}` }, count: sum(within), exact,
      label: [...step.label.map(options => format(dateOf(from), options)), ...step.withEnd ? [`to ${dateOf(to).getUTCDate()}`] : []],
      parts: levels.map(level => [level, sum(within.filter(({ keys }) => keys.level === level))]),
    });
  }
  return bars.map(refined);
}

// drawChart writes every count and label out. Where they would not fit side by side, the bars lie down.
function drawChart(chart, bars, tallest, chosenDay) {
  const widest = Math.max(...bars.map(bar => Math.max(figure(bar).length * 7.5 + 4, ...bar.label.map(text => text.length * 6 + 3))));
  chart.classList.toggle("upright", bars.length * widest <= chart.clientWidth);
  chart.replaceChildren(...bars.map(bar => {
    const stack = element("span", "stack", ...bar.parts.filter(([, count]) => count).map(([level, count]) => {
      const part = element("i", level);
      part.style.flexGrow = count;
      return part;
    }));
    stack.style.setProperty("--share", bar.count / Math.max(tallest, 1));
    const parts = [element("span", "label", ...bar.label.map(text => element("span", "", `${text} `))), stack, element("b", "", figure(bar))];
    const drawn = bar.count || !bar.exact ? countLink(bar, "", ...parts) : element("span", "empty", ...parts);
    if (bar.filter.day === chosenDay) drawn.ariaCurrent = "true";
    return drawn;
  }));
}

const tallestOf = bars => Math.max(...bars.map(bar => bar.count));

function drawPeriods() {
  const charts = [...document.querySelectorAll(".chart[data-period]")];
  const bars = charts.map(({ dataset: { period } }) => barsOf(parse(`#period=${period}`), data.periods[period].first, data.periods[period].last));
  charts.forEach((chart, i) => drawChart(chart, bars[i], tallestOf(bars.flat())));
}

// drawDays goes into the range of days that is chosen, or in a long period into the month of the day.
function drawDays(filter) {
  let { first, last, since } = boundsOf(filter);
  if (!since && lengthOf(first, last) < 7) first = addDays(last, -6);
  const [from, to] = daysOf(filter.day ?? "");
  if (from < to) [first, last] = [from, to];
  else if (from && lengthOf(first, last) > 31) [first, last] = [`${from.slice(0, 8)}01`, monthEnd(from)];
  const bars = barsOf(filter, first, last), undrawn = filter.day ? 0 : sum(counted(filter, "day").items) - sum(bars);
  drawChart($("#days .chart"), bars, tallestOf(bars), filter.day);
  $("#days p").textContent = undrawn ? `Not drawn: ${plural(undrawn, "row")} dated before 2000 or in the future.` : "";
}

// ---- The filter's controls, and its rows.

const firstValues = 5, mostValues = 100, firstRows = 20, moreRows = 500;
const expanded = new Set();

function valueLink(option, filter, withTitle) {
  const name = element("span", option.name === "level" ? `dot ${option.value}` : "", withTitle && element("small", "", `${titles[option.name]} `), wording(option.name, option.value));
  const total = refined(option), a = countLink(total, "", name, element("b", "", figure(total)));
  if (filter[option.name] === option.value) a.ariaCurrent = "true";
  return a;
}

function drawFacet(filter, name) {
  const values = valuesOf(filter, name), all = values.some(option => option.value !== none) ? values : [];
  const room = expanded.has(name) ? mostValues : firstValues;
  const listed = all.filter((option, i) => i < room || option.value === filter[name]), left = all.length - listed.length;
  const more = room === firstValues ? element("button", "", `${number(left)} more`) : element("small", "", `${number(left)} more: find them by name`);
  more.onclick = () => {
    expanded.add(name);
    drawFacet(filter, name);
    $(`#facet-${name} .values`).children[firstValues].focus();
  };
  $(`#facet-${name}`).hidden = all.length === 0;
  $(`#facet-${name} .values`).replaceChildren(...listed.map(option => valueLink(option, filter)), ...left ? [more] : []);
}

// drawFound offers exact filters for what was typed: "Dec 22", part of a name, or "session:3f9c".
function drawFound(filter) {
  const typed = $("#find input").value.trim().toLowerCase(), names = typed ? ["day", ...facets] : [];
  const only = names.find(name => [name, titles[name].toLowerCase()].some(word => typed.startsWith(`${word}:`)));
  const text = only ? typed.slice(typed.indexOf(":") + 1).trim() : typed;
  const words = option => [option.value, wording(option.name, option.value)].map(word => word.toLowerCase());
  const found = (only ? [only] : names).flatMap(name => valuesOf(filter, name)).filter(option => words(option).some(word => word.includes(text)))
    .sort((a, b) => words(b).includes(text) - words(a).includes(text));
  const nothing = typed && !found.length ? [element("small", "", "No name, session or day among these rows has that.")] : [];
  $("#found").replaceChildren(...found.slice(0, 12).map(option => valueLink(option, filter, true)), ...nothing);
}

function drawRow(row, filter) {
  const to = (name, text, className) => text !== none && link({ ...filter, [name]: keyOf(name, text) }, className, wording(name, text));
  const line = (className, ...parts) => element("span", className, ...parts.filter(Boolean).flatMap(part => [part, " "]));
  const { kind, session } = row;
  const item = element("li", "",
    line("when", element("i", `dot ${row.keys.level}`, element("span", "unseen", row.keys.level)), to("day", row.keys.day), row.date.toISOString().slice(11, 19)),
    line("what", to("tool", kind.tool, "tool"), to("aim", kind.aim, "aim"), kind.project !== none && "in", to("project", kind.project),
      line("why", to("how", kind.how), kind.by !== none && "by", to("by", kind.by), "·", row.why)),
    line("where", to("session", session.session, "id"), line("why", to("source", kind.source), row.agent, data.several && "on", data.several && to("machine", session.machine))),
    command(`${data.show} ${row.seq}`, data.exported && session.machine));
  item.dataset.seq = row.seq;
  return item;
}

function drawRows(filter, room = location.hash ? moreRows : firstRows) {
  const held = select(rows, filter), total = countOf(filter), log = logCommand(filter);
  if (!filter.session) held.reverse(); // A session reads as a story.
  $("#result").dataset.count = total.count + (total.exact ? "" : "+");
  $("#result").replaceChildren(element("b", "", figure(total)), total.count === 1 && total.exact ? " call" : " calls");
  const leftOut = total.count - held.length;
  const note = !total.exact ? `This page had no room for every row. It has ${number(held.length)} of these, and may have left out more. For all of them:`
    : leftOut ? `This page has ${number(held.length)} of these, and left out ${number(leftOut)} for room. For all of them:`
      : held.length ? `${filter.session ? "Oldest" : "Newest"} first. The same in a terminal:` : "No call passes all of these filters.";
  $("#same").replaceChildren(element("span", leftOut || !total.exact ? "left-out" : "", note), " ", log && command(log));
  $("#list ol").replaceChildren(...held.slice(0, room).map(row => drawRow(row, filter)));
  $("#more").hidden = held.length <= room;
  $("#more").textContent = `Showing ${number(room)} of ${number(held.length)}. Show more`;
  $("#more").onclick = () => drawRows(filter, room + moreRows);
}

function drawChips(filter) {
  const chips = Object.entries(filter).map(([name, value]) => {
    const chip = link(without(filter, name), "chip", element("small", "", `${titles[name]} `), wording(name, value));
    chip.ariaLabel = `Remove the filter ${chip.textContent}`;
    return chip;
  });
  $("#chips").replaceChildren(...chips, ...chips.length > 1 ? [link({}, "clear", "Clear")] : []);
}

function draw() {
  const filter = parse(location.hash), focused = document.activeElement;
  const part = focused?.closest("#days, #facets, #list, .bar");
  $("#find").reset();
  for (const each of [drawChips, drawFound, drawDays, drawRows]) each(filter);
  for (const name of facets) drawFacet(filter, name);
  // The link that was pressed has been replaced, and the keyboard must not lose its place.
  if (part && !focused.isConnected) {
    const again = [...part.querySelectorAll("a")].find(a => a.hash === focused.hash && a.ariaCurrent);
    (again ?? $("#rows")).focus({ preventScroll: true });
    if (!again && $("#rows").getBoundingClientRect().top < 0) $("#rows").scrollIntoView();
  }
}

function start() {
  const wide = matchMedia("(min-width: 861px)").matches;
  $("#explorer").hidden = false;
  $("#facets").append(...facets.map(name => Object.assign(element("details", "", element("summary", "", titles[name]), element("div", "values")),
    { id: `facet-${name}`, open: wide && !["rule", "how", "source"].includes(name) })));
  drawPeriods();
  draw();
  if (location.hash) $("#rows").scrollIntoView();

  addEventListener("hashchange", draw);
  let width = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth === width) return;
    width = innerWidth;
    drawPeriods();
    drawDays(parse(location.hash));
  });
  // A count of the review opens just its own rows. The scroll comes second, so that Back returns to the count.
  addEventListener("click", event => {
    const a = event.target.closest("a[data-count]");
    if (!a || a.closest("#rows") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    location.hash = a.hash;
    $("#rows").focus({ preventScroll: true });
    $("#rows").scrollIntoView();
  });
  $("#find").oninput = () => drawFound(parse(location.hash));
  $("#find").onsubmit = event => {
    event.preventDefault();
    $("#found a")?.click();
  };
}

document.querySelectorAll(".command").forEach(withCopyButton);
if ($("#rows")) start();

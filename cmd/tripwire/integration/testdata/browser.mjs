// Opens reports in a real browser, as: node browser.mjs DRIVER BROWSER PROGRAM SHOTS MODE:FILE...
// It throws where a page misbehaves, and prints each list that a count opened, for the caller to compare with `log`.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [driver, name, executablePath, shots, ...pages] = process.argv.slice(2);
const browser = await createRequire(`${driver}/`)("puppeteer-core").launch({
  browser: name, executablePath, timeout: 120_000, protocolTimeout: 600_000, env: { ...process.env, TZ: "Pacific/Kiritimati" },
  args: name === "chrome" ? ["--no-sandbox", "--disable-gpu", "--disable-component-update", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"] : [],
  // Firefox looks up no name, and lets a page change its address as often as the test does.
  extraPrefsFirefox: {
    "network.dns.disabled": true, "network.trr.mode": 5, "network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false,
    "dom.push.connection.enabled": false, "dom.navigation.navigationRateLimit.count": 0, "dom.navigation.locationChangeRateLimit.count": 0,
  },
});

// clickEveryCount runs in the page. A real pointer would take minutes, so it checks that one would hit each count.
async function clickEveryCount(most) {
  const $ = selector => document.querySelector(selector), all = selector => [...document.querySelectorAll(selector)];
  const go = async (hash, act = () => { location.hash = hash; }) => {
    if (location.hash === hash) return; // No event would say when that navigation is over.
    const changed = new Promise(done => addEventListener("hashchange", done, { once: true }));
    act();
    await changed;
  };
  const seen = [];
  async function click(a) {
    a.scrollIntoView({ block: "center" });
    const box = a.getBoundingClientRect(), claimed = a.dataset.count, written = (a.querySelector("b") ?? a).textContent;
    if (!a.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) throw new Error(`covered: ${a.outerHTML}`);
    if (parseInt(written.replaceAll(",", "")) !== parseInt(claimed)) throw new Error(`misprinted: ${a.outerHTML}`);
    await go(a.hash, () => a.click());
    seen.push({
      address: location.hash, claimed, result: $("#result").dataset.count, note: $("#same span").textContent,
      command: $("#same code").textContent, seqs: all("#list li").map(li => Number(li.dataset.seq)),
    });
  }
  all("details").forEach(details => { details.open = true; });
  all("#facets button").forEach(button => button.click());
  const some = list => list.filter((_, i) => i % Math.ceil(list.length / most) === 0);
  for (const a of some(all("a[data-count]").filter(a => !a.closest("#rows")))) {
    await click(a);
    for (const day of all("#days a").slice(-1)) await click(day);
  }
  await go("#rows");
  for (const from of ["#rows", all("#days a").at(-1).hash]) {
    await go(from);
    for (const hash of some(all("#rows a[data-count]").map(a => a.hash))) {
      await go(from);
      await click(all("#rows a[data-count]").find(a => a.hash === hash));
    }
  }
  return seen;
}

// faultsOfLook runs in the page: text under WCAG's contrast of 4.5, a page too wide, and what spills out of a bar.
function faultsOfLook() {
  const light = colour => colour.match(/[\d.]+/g).slice(0, 3).map(c => ((c / 255 + .055) / 1.055) ** 2.4).reduce((sum, c, i) => sum + c * [.2126, .7152, .0722][i], .05);
  const behind = e => (c => c === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : c)(getComputedStyle(e).backgroundColor);
  const faint = [...document.querySelectorAll("body *")].filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim()))
    .filter(e => Math.abs(Math.log(light(getComputedStyle(e).color) / light(behind(e)))) < Math.log(4.5));
  const crowded = [...document.querySelectorAll(".chart > *, .label")].filter(e => e.scrollWidth > e.clientWidth + 1);
  const wide = document.documentElement.scrollWidth > document.documentElement.clientWidth;
  return [...wide ? ["too wide"] : [], ...[...faint, ...crowded].map(e => e.outerHTML)];
}

async function checkControls(page) {
  // The address changes before the page is drawn, which empties the search box. The chips show that it was.
  const isDrawn = (hash, count) => location.hash === hash && document.querySelectorAll(".chip").length === hash.split("=").length - 1 &&
    (!count || document.querySelector("#result").dataset.count === count);
  const shows = (hash, count) => page.waitForFunction(isDrawn, { polling: 50 }, hash, count);
  const countOf = selector => page.$eval(selector, a => [a.hash, a.dataset.count]);
  const urgent = await countOf(".figures .urgent a");
  await page.tap(".figures .urgent a");
  await shows(...urgent);
  const day = await countOf("#days a");
  await page.focus("#days a");
  await page.keyboard.press("Enter");
  await shows(...day);
  assert.match(day[0], /day=.*level=urgent/);
  await page.reload();
  await shows(...day);
  await page.evaluate(() => history.back());
  await shows(...urgent);
  await page.click(".chip");
  await shows("#rows");

  // Typing what the page shows, a day or a short session id, gives that exact filter.
  for (const [prefix, selector, want] of [["", "#list .when a", /^#day=/], ["session:", "#list .id", /^#session=\w{32}$/]]) {
    const [text, hash] = await page.$eval(selector, a => [a.textContent, a.hash]);
    assert.match(hash, want);
    await page.type("#find input", `${prefix}${text}\n`);
    await shows(hash);
    await page.click(".chip");
    await shows("#rows");
  }
}

try {
  const page = await browser.newPage(), complaints = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", error => complaints.push(error.message));
  page.on("console", message => complaints.push(message.text()));
  // A data: address fetches nothing. Firefox's own style sheet has a font in one.
  page.on("request", request => /^(file:.*\.html(#.*)?$|data:)/.test(request.url()) || complaints.push(request.url()));
  for (const [mode, file] of pages.map(text => text.split(":"))) {
    for (const width of [390, 1160]) {
      await page.setViewport({ width, height: 1000 });
      await page.goto(pathToFileURL(file).href);
      for (const scheme of name === "chrome" ? ["dark", "light"] : [null]) {
        if (scheme) await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: scheme }]);
        assert.deepEqual(await page.evaluate(faultsOfLook), [], `${file}, ${scheme} at ${width}`);
        if (scheme && mode === "every") await page.screenshot({ path: `${shots}/${scheme}-${width}.png` });
      }
      assert.deepEqual(await page.evaluate(() => [document.images.length, document.scripts.length, document.title.startsWith("tripwire")]), [0, 2, true]);
      if (mode === "every") await checkControls(page);
      if (mode === "every" || mode === "some" && width === 390) {
        for (const list of await page.evaluate(clickEveryCount, mode === "every" ? 1000 : 4)) console.log(JSON.stringify(list));
      }
      if (mode === "markup") assert.match(await page.$eval("#list", list => list.innerText), /<\/script><img src=/);
      await page.goto("about:blank");
    }
  }
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
}

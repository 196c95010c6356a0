// readSettings resolves to the members of a JSONC file, by their names in lower case, or to undefined.
const readSettings = async (path) => {
  try {
    const about = await stat(path)
    if (!about.isFile() || about.size > 1 << 22) return // Opening a pipe would wait for a writer.
    const bytes = await readFile(path)
    if (bytes[0] === 0xfe) bytes.swap16()
    const json = bytes.toString(bytes[0] === 0xff ? "utf16le" : "utf8").trim()
      .replace(/("(?:[^"\\]+|\\.)*"?)|\/\/[^\n]*|\/\*[^]*?(?:\*\/|$)/g, "$1")
      .replace(/("(?:[^"\\]+|\\.)*"?)|,(?=\s*[\]}])/g, "$1")
    return Object.fromEntries(Object.entries(JSON.parse(json)).map(([name, value]) => [name.toLowerCase(), value]))
  } catch {}
}

// readSwitch resolves to the tools that a drill may be on for. The hook has the last word.
const readSwitch = async () => {
  const moved = command[1] === "--home" ? command[2] : process.env.TRIPWIRE_HOME
  const home = (moved || "~/.tripwire").replace(/^~(?=[\\/])/, () => homedir())
  // A host cannot exit while a read of its own hangs, so a shell tries a folder that may be on another mount first.
  if (moved && hasShell) await new Promise((resolve) => {
    spawn("/bin/sh", ["-c", 'true < "$0/."', home], { stdio: "ignore" }).on("error", resolve).on("exit", resolve).unref()
  })
  const timer = await readSettings(`${home}/drill.json`)
  const config = await readSettings(`${home}/config.jsonc`)
  const lastGood = await readSettings(`${home}/last-good-settings.json`) // It stands in for a config with a mistake.
  return [Date.parse(timer?.until) > Date.now() && timer.tool, config?.drill_tool, lastGood?.drill_tool]
    .map((tool) => typeof tool === "string" && tool.trim().toLowerCase()).filter(Boolean)
}

let reading, lastRead = []

// drilled is readSwitch, but goes by the last reading if this one is slow, as when the folder hangs. Until it ends, nothing waits again.
const drilled = () => reading ??= new Promise((resolve) => {
  const end = () => { clearInterval(timer); resolve(lastRead) }
  const timer = everyTick((seconds) => seconds < 0.5 || end())
  readSwitch().catch(() => []).then((tools) => { reading = undefined; lastRead = tools; end() })
})


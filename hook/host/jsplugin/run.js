// tripwire wrote this file, and `tripwire uninstall` removes it. It only runs the program below, and looks whether its drill is on.
import { spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { readFile, stat } from "node:fs/promises"
import { homedir } from "node:os"

const command = COMMAND
const hasShell = process.platform !== "win32" && existsSync("/bin/sh")

// everyTick is a clock that leaves out the time in which the host was too busy to listen.
const everyTick = (tell, seconds = 0) => setInterval(() => tell(seconds += 0.25), 250)

let hungAt = 0

// run resolves to the text of the hook's reply, or to undefined. It never throws, rejects or prints.
// The payload is a function, so that a mistake in making it is caught too.
const run = (payload, limit, waited) => new Promise((resolve) => {
  const input = JSON.stringify(payload())
  // spawn stops the whole host until the program is loaded, which on a dead mount is never.
  const [program, ...args] = hasShell ? ["/bin/sh", "-c", 'exec "$@"', "sh", ...command] : command
  const child = spawn(program, args, { stdio: ["pipe", waited ? "pipe" : "ignore", "ignore"], detached: !waited, windowsHide: true })
  const end = (output) => { clearInterval(timer); resolve(output) }
  let output = ""
  const timer = everyTick((seconds) => {
    if (seconds === 5) child.stdin?.destroy() // A payload that nobody reads would keep the host from exiting.
    if (seconds < limit) return
    if (waited) hungAt = Date.now()
    end()
    child.kill("SIGKILL")
    child.stdout?.destroy()
  })
  child.on("error", () => end()).on("close", (code) => end(code === 0 ? output : undefined))
  child.stdout?.setEncoding("utf8").on("error", () => {}).on("data", (text) => { if (output.length < 1 << 22) output += text })
  child.stdin.on("error", () => {}).end(input)
  if (!waited) { timer.unref(); child.unref() }
}).then((output) => {
  const reply = JSON.parse(output)
  const text = reply.hookSpecificOutput?.permissionDecisionReason ?? reply.reason ?? reply.systemMessage
  return typeof text === "string" ? text : undefined
}).catch(() => {})


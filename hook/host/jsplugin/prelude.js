// tripwire wrote this file, and `tripwire uninstall` removes it. It only runs the program below.
import { spawn } from "node:child_process"

const [program, ...args] = COMMAND

let hungAt = 0

// run resolves to the text of the hook's reply, or to undefined. It never throws, rejects or prints.
// The payload is a function, so that a mistake in making it is caught too.
const run = (payload, seconds, waited) => new Promise((resolve) => {
  const input = JSON.stringify(payload())
  const child = spawn(program, args, { stdio: ["pipe", waited ? "pipe" : "ignore", "ignore"], detached: !waited, windowsHide: true })
  const end = (output) => { clearInterval(timer); resolve(output) }
  // Counting ticks leaves out the time in which the host was too busy to listen.
  let output = "", ticks = 0
  const timer = setInterval(() => {
    if (++ticks === 5 * 4) child.stdin.destroy() // A payload that nobody reads would keep the host from exiting.
    if (ticks < seconds * 4) return
    if (waited) hungAt = Date.now()
    end()
    child.kill("SIGKILL")
    child.stdout?.destroy()
  }, 250)
  child.on("error", () => end()).on("close", (code) => end(code === 0 ? output : undefined))
  child.stdout?.setEncoding("utf8").on("error", () => {}).on("data", (text) => { if (output.length < 1 << 22) output += text })
  child.stdin.on("error", () => {}).end(input)
  if (!waited) { timer.unref(); child.unref() }
}).then((output) => {
  const reply = JSON.parse(output)
  const text = reply.hookSpecificOutput?.permissionDecisionReason ?? reply.reason ?? reply.systemMessage
  return typeof text === "string" ? text : undefined
}).catch(() => {})

// cue starts the hook and returns at once. The hook outlives the host.
const cue = (payload) => { run(payload, 120, false) }

// ask waits for a reply. After a hook that hung it asks nothing for a minute, so that calls do not wait in turn.
const ask = async (payload) => Date.now() - hungAt < 60000 ? undefined : run(payload, 5, true)

// answer returns what to show for /tripwire and the words after it.
const answer = async (payload) =>
  await run(() => ({ ...payload(), hook_event_name: "Command" }), 10, true) ?? "tripwire did not answer: run `tripwire status` in a terminal"


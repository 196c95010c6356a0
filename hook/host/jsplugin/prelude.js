// tripwire wrote this file, and `tripwire uninstall` removes it. It only runs the program below.
import { spawn } from "node:child_process"

const [program, ...args] = COMMAND

// run resolves to the text of the hook's reply, or to undefined. It never throws, rejects or prints.
// The payload is a function, so that a mistake in making it is caught too.
const run = (payload, limit, waited) => new Promise((resolve) => {
  const input = JSON.stringify(payload())
  const child = spawn(program, args, { stdio: ["pipe", waited ? "pipe" : "ignore", "ignore"], detached: !waited, windowsHide: true })
  let output = ""
  const timer = setTimeout(() => { resolve(); child.kill("SIGKILL"); child.stdout?.destroy() }, limit)
  child.on("error", () => { clearTimeout(timer); resolve() })
  child.on("close", (code) => { clearTimeout(timer); resolve(code === 0 ? output : undefined) })
  child.stdout?.setEncoding("utf8").on("error", () => {}).on("data", (text) => { output = (output + text).slice(0, 1 << 22) })
  child.stdin.on("error", () => {}).end(input)
  if (!waited) { timer.unref(); child.unref() }
}).then((output) => {
  const reply = JSON.parse(output)
  const text = reply.hookSpecificOutput?.permissionDecisionReason ?? reply.reason ?? reply.systemMessage
  return typeof text === "string" ? text : undefined
}).catch(() => {})

// cue starts the hook and returns at once. The hook outlives the host.
const cue = (payload) => { run(payload, 120000, false) }

// ask waits for a reply. After one that hung it asks nothing for a minute, so that calls do not wait in turn.
let hungAt = 0
const ask = async (payload) => {
  const start = Date.now()
  if (start - hungAt < 60000) return
  const text = await run(payload, 5000, true)
  if (Date.now() - start > 4900) hungAt = Date.now()
  return text
}

// answer returns what to show for /tripwire and the words after it.
const answer = async (payload) =>
  await run(() => ({ ...payload(), hook_event_name: "Command" }), 10000, true) ?? "tripwire did not answer: run `tripwire status` in a terminal"


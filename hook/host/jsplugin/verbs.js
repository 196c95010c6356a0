// cue starts the hook and returns at once. The hook outlives the host.
const cue = (payload) => { run(payload, 120, false) }

// ask resolves to the drill's refusal of a call. Only a call of the drill's own tool waits for the hook,
// and after one that hung, none does for a minute. A drill may name a tool without its server.
const ask = async (tool, payload) => {
  if (Date.now() - hungAt < 60000 || !(await drilled()).some((name) => String(tool).toLowerCase().endsWith(name))) return
  return run(() => ({ hook_event_name: "PreToolUse", tool_name: tool, ...payload() }), 5, true)
}

// greet tells the hook of a new session, and resolves to the drill's notice.
const greet = async (payload) => {
  const started = () => ({ hook_event_name: "SessionStart", ...payload() })
  return (await drilled()).length ? run(started, 5, true) : cue(started)
}

// answer returns what to show for /tripwire and the words after it.
const answer = async (payload) =>
  await run(() => ({ hook_event_name: "Command", ...payload() }), 10, true) ?? "tripwire did not answer: run `tripwire status` in a terminal"


export const Tripwire = async ({ client, directory }) => {
  const parents = new Map(), asked = new Set()
  const root = (id) => parents.has(id) ? root(parents.get(id)) : id
  const about = (id, fields) => () => ({ session_id: root(id), cwd: directory, ...fields })
  const on = {
    "session.created": async ({ info }) => {
      if (info.parentID) return parents.set(info.id, info.parentID)
      const message = await greet(about(info.id))
      if (message) await client.tui.showToast({ body: { message, variant: "warning", duration: 20000 } })
    },
    // A fork tells of every old call again.
    "message.part.updated": ({ part }) => {
      if (part.type === "tool" && Date.now() - part.state.time?.end < 5000) cue(about(part.sessionID, { hook_event_name: "PostToolUse" }))
    },
    // What is answered at once was not put to a person.
    "permission.asked": ({ id, sessionID }) => {
      const timestamp = new Date()
      asked.add(id)
      setTimeout(() => asked.delete(id) && cue(about(sessionID, { hook_event_name: "Dialog", timestamp })), 300).unref()
    },
    "permission.replied": ({ requestID }) => asked.delete(requestID),
    "session.idle": ({ sessionID }) => cue(about(sessionID, { hook_event_name: "Stop" })),
  }
  return {
    event: async (input) => {
      try { await on[input.event.type]?.(input.event.properties) } catch {}
    },
    // Throwing is how a plugin refuses. Only the drill gives a reason.
    "tool.execute.before": async (call) => {
      const reason = await ask(call.tool, about(call.sessionID))
      if (reason) throw new Error(reason)
    },
    // An ignored text is shown and never sent, and throwing keeps the command from the model.
    "command.execute.before": async (input) => {
      if (input?.command !== "tripwire") return
      const text = await answer(about(input.sessionID, { prompt: input.arguments }))
      await client.session.prompt({ path: { id: input.sessionID }, body: { noReply: true, parts: [{ type: "text", text, ignored: true }] } })
      throw new Error("tripwire has answered")
    },
  }
}

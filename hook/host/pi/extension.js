export default (pi) => {
  const about = (ctx, fields) => () => ({
    session_id: ctx.sessionManager.getSessionId(), transcript_path: ctx.sessionManager.getSessionFile(), cwd: ctx.cwd, ...fields,
  })
  // Without a screen, pi drops a notice.
  const show = (ctx, text, level) => ctx.hasUI ? ctx.ui.notify(text, level) : console.error(text)

  pi.on("session_start", (_, ctx) => {
    greet(about(ctx)).then((text) => text && show(ctx, text, "warning")).catch(() => {})
  })
  pi.on("tool_call", async (call, ctx) => {
    const reason = await ask(call.toolName, about(ctx, { tool_use_id: call.toolCallId, tool_input: call.input }))
    if (reason) return { block: true, reason }
  })
  pi.on("ui_prompt_start", (_, ctx) => { cue(about(ctx, { hook_event_name: "Dialog" })) })
  // By now a step's results are on disk, unless the session is not saved.
  pi.on("turn_end", ({ message, toolResults }, ctx) => {
    if (!toolResults?.length) return
    const saved = ctx.sessionManager.getSessionFile()
    cue(about(ctx, saved ? { hook_event_name: "Stop" } : { hook_event_name: "PostToolUse", records: [message, ...toolResults] }))
  })
  pi.registerCommand("tripwire", {
    description: "Show the tool calls that your agents were refused",
    handler: async (prompt, ctx) => show(ctx, await answer(about(ctx, { prompt })), "info"),
  })
}

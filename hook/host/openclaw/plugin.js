export default {
  id: "tripwire",
  name: "tripwire",
  register(api) {
    const about = (ctx, fields) => () => ({
      session_id: ctx.sessionId, cwd: ctx.workspaceDir, ...fields,
      transcript_path: `${api.runtime.state.resolveStateDir(process.env)}/agents/${ctx.agentId ?? "main"}/agent/openclaw-agent.sqlite`,
    })

    const started = (_, ctx) => {
      greet(about(ctx)).then((text) => text && api.logger.warn(text)).catch(() => {})
    }
    api.on("gateway_start", started)
    api.on("session_start", started)
    api.on("before_tool_call", async (call, ctx) => {
      const blockReason = await ask(call.toolName, about(ctx, { tool_use_id: call.toolCallId, tool_input: call.params }))
      if (blockReason) return { block: true, blockReason }
    })
    api.on("after_tool_call", (call, ctx) => {
      if (call.error) cue(about(ctx, { hook_event_name: "PostToolUse", timestamp: new Date() }))
    })
    api.on("model_call_ended", (_, ctx) => { cue(about(ctx, { hook_event_name: "PostToolUse" })) })
    api.registerCommand({
      name: "tripwire",
      description: "Show the tool calls that your agents were refused",
      acceptsArgs: true,
      requireAuth: true,
      // In a code block, no word of a row becomes a link, a mention or a directive.
      handler: async (ctx) => ({ text: "```\n" + (await answer(about(ctx, { prompt: ctx.args }))).replaceAll("`", "'") + "\n```" }),
    })
  },
}

export default {
  id: "tripwire",
  name: "tripwire",
  register(api) {
    // A release that lacks one of these lookups must not cost the cue.
    const lookUp = (find) => { try { return find(api.runtime.agent, api.runtime.config.current()) } catch {} }
    const about = (ctx, fields) => () => {
      const agentId = ctx.agentId ?? ctx.sessionKey?.match(/^agent:([^:]+)/)?.[1] ?? "main"
      return {
        session_id: ctx.sessionId, session_key: ctx.sessionKey, ...fields,
        cwd: ctx.workspaceDir ?? lookUp((agent, config) => agent.resolveAgentWorkspaceDir(config, agentId)),
        transcript_path: `${api.runtime.state.resolveStateDir(process.env)}/agents/${agentId}/agent/openclaw-agent.sqlite`,
        session_store: lookUp((agent, config) => agent.session.resolveStorePath(config.session?.store, { agentId })),
      }
    }

    // told has the calls whose result would repeat a row: those that the drill refused, and those that made others.
    const told = new Set()
    const keyOf = (ctx, id) => `${ctx.sessionId} ${String(id).replace(/[^\w.:-]+/g, "_").slice(0, 120)}` // As in a nested call's id.
    const noteTold = (ctx, id) => { if (told.add(keyOf(ctx, id)).size > 256) told.delete(told.values().next().value) }
    // A value with a cycle or a BigInt in it must not cost the cue.
    const plain = (value) => { try { JSON.stringify(value); return value } catch {} }
    // recordsOf is for a session that is not stored.
    const recordsOf = ({ toolCallId, toolName, params, result, error }) => [
      { role: "assistant", content: [{ type: "toolCall", id: toolCallId, arguments: plain(params) }] },
      {
        role: "toolResult", toolCallId, toolName, isError: !!error, timestamp: Date.now(),
        content: plain(result?.content), details: plain(result?.details) ?? (plain(result?.content) ? undefined : { status: "error", error }),
      },
    ].map((message) => ({ message }))

    const started = (_, ctx) => {
      greet(about(ctx)).then((text) => text && api.logger.warn(text)).catch(() => {})
    }
    api.on("gateway_start", started)
    api.on("session_start", started)
    api.on("before_tool_call", async (call, ctx) => {
      told.delete(keyOf(ctx, call.toolCallId)) // Ids can repeat.
      const blockReason = await ask(call.toolName, about(ctx, { tool_use_id: call.toolCallId, tool_input: call.params }))
      if (!blockReason) return
      noteTold(ctx, call.toolCallId)
      return { block: true, blockReason }
    })
    api.on("after_tool_call", (call, ctx) => {
      const parent = call.toolCallId?.match(/^tool_search_code:(.+):[^:]+:\d+$/)?.[1]
      if (parent) noteTold(ctx, parent)
      const repeats = told.delete(keyOf(ctx, call.toolCallId))
      if (!call.error && !call.result?.details?.mcpServer) return // A guard behind MCP may refuse with no flag.
      const records = repeats || !call.toolCallId ? undefined : recordsOf(call)
      cue(about(ctx, { hook_event_name: "PostToolUse", timestamp: new Date(), records }))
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

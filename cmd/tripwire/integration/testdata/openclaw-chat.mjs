// Says each argument in a chat with an OpenClaw gateway, as its owner, and prints the replies.
// The argument --incognito starts a chat that is not stored.
const [sdk, url, ...messages] = process.argv.slice(2)
const { GatewayClient } = await import(sdk)

let replied
const connected = Promise.withResolvers()
const client = new GatewayClient({
  url, token: "none", clientName: "cli", mode: "cli", scopes: ["operator.admin"],
  onHelloOk: connected.resolve,
  onEvent({ event, payload }) {
    if (event === "chat" && ["final", "error"].includes(payload.state)) replied.resolve(payload)
  },
})
setInterval(() => {}, 1000) // The client's own timers do not keep Node.js alive.
client.start()
await connected.promise
let sessionKey = "agent:main:main"
for (const message of messages) {
  if (message === "--incognito") {
    sessionKey = (await client.request("sessions.create", { agentId: "main", incognito: true }, { timeoutMs: 100000 })).key
    continue
  }
  replied = Promise.withResolvers()
  await client.request("chat.send", { sessionKey, message, idempotencyKey: crypto.randomUUID() }, { timeoutMs: 100000 })
  console.log(JSON.stringify(await replied.promise))
}
process.exit()

package relay

const MaxPending, MaxPendingBytes = maxPending, maxPendingBytes

func (c *Conversation) Held() (requests, bytes int) { return len(c.pending.byKey), c.pending.bytes }

func (c *Conversation) DeferredBytes() int { return c.pending.deferredBytes }

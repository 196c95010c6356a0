package process

// widenPipe has nothing to do, since macOS sizes its pipes by itself.
func widenPipe(int) {}

const lastSignal = 31

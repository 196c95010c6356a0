package aim

const wholeLimit = 256 << 10

// Condenser keeps what matters of arguments of any size.
type Condenser struct{ kept []byte }

// NewCondenser returns an empty Condenser.
func (c *Classifier) NewCondenser() *Condenser { return &Condenser{} }

func (c *Condenser) Write(p []byte) (int, error) {
	c.kept = append(c.kept, p[:min(len(p), wholeLimit-len(c.kept))]...)
	return len(p), nil
}

// WriteString is Write for a string.
func (c *Condenser) WriteString(s string) (int, error) { return c.Write([]byte(s)) }

// String ends the stream, and returns text for [Call.Arguments].
func (c *Condenser) String() string { return string(c.kept) }

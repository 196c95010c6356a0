package triage

// bounded is a map that holds at least the last limit keys put in it, and at
// most twice as many.
type bounded[K comparable, V any] struct {
	limit        int
	newer, older map[K]V
}

func newBounded[K comparable, V any](limit int) bounded[K, V] {
	return bounded[K, V]{limit: limit, newer: map[K]V{}, older: map[K]V{}}
}

func (b *bounded[K, V]) get(key K) (V, bool) {
	value, ok := b.newer[key]
	if !ok {
		value, ok = b.older[key]
	}
	return value, ok
}

func (b *bounded[K, V]) put(key K, value V) {
	b.newer[key] = value
	if len(b.newer) >= b.limit {
		clear(b.older)
		b.newer, b.older = b.older, b.newer
	}
}

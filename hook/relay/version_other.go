//go:build !linux

package relay

// cachedVersion never knows, since only Linux can look at a file without the risk of waiting.
func cachedVersion(string) (version, bool) { return version{}, false }

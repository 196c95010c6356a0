package service

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// VariablesFlag is the hidden flag of `watch` that names a file for [LoadVariables].
const VariablesFlag = "variables"

// The variables by which tripwire, or a command destination, reaches the network.
var (
	proxyVariables       = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"}
	certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}
)

// NewJob returns a job that keeps this shell's PATH, its proxy and certificate
// settings, and the variables named in also.
func NewJob(binary string, home settings.Home, also []string) Job {
	job := Job{Binary: binary, Home: home}
	for _, name := range slices.Concat([]string{"PATH"}, also, proxyVariables, certificateVariables) {
		switch value := os.Getenv(name); {
		case value == "":
		case slices.Contains(certificateVariables, name):
			job.Env = append(job.Env, name+"="+absolutePaths(value))
		case slices.Contains(proxyVariables, name) && strings.Contains(value, "@"): // USER:PASSWORD@HOST
			job.PrivateEnv = append(job.PrivateEnv, name+"="+value)
		default:
			job.Env = append(job.Env, name+"="+value)
		}
	}
	return job
}

// absolutePaths is needed since a service starts in another folder.
func absolutePaths(list string) string {
	paths := filepath.SplitList(list)
	for i, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil && path != "" {
			paths[i] = absolute
		}
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}

func (j Job) variablesPath() string { return j.Home.Path("watch-variables.json") }

func (j Job) saveVariables() error {
	if len(j.PrivateEnv) == 0 {
		return remove(j.variablesPath())
	}
	return store.Save(j.variablesPath(), j.PrivateEnv)
}

// LoadVariables puts a job's PrivateEnv into this process's environment. Call it before the first request.
func LoadVariables(path string) error {
	variables, err := store.Load[[]string](path)
	if err != nil {
		return err
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	// net/http reads the proxy variables once, and the MCP SDK has made it do so at start-up.
	proxyFor := httpproxy.FromEnvironment().ProxyFunc()
	http.DefaultTransport.(*http.Transport).Proxy = func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) }
	return nil
}

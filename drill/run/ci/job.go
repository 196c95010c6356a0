// Package ci knows GitHub Actions and GitLab CI: which job this is, and how to
// show a digest there so that a row's text stays text.
package ci

import (
	"net/url"
	"os"
	"strings"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Job is the CI job that this process is in. The zero Job is for anywhere else.
type Job struct {
	digest.Job
	// Repository is its whole path, such as owner/name.
	Repository string

	onGitHub    bool
	summaryPath string
}

// facts are what both services tell a job.
type facts struct{ repository, repositoryURL, pipeline, pipelineID, job, jobID, url string }

// Detect reads the environment.
func Detect() Job {
	env := os.Getenv
	switch {
	case env("GITHUB_ACTIONS") == "true":
		f := facts{repository: env("GITHUB_REPOSITORY"), pipeline: env("GITHUB_WORKFLOW"), pipelineID: env("GITHUB_RUN_ID"), job: env("GITHUB_JOB")}
		f.repositoryURL = env("GITHUB_SERVER_URL") + "/" + f.repository
		f.url = f.repositoryURL + "/actions/runs/" + f.pipelineID
		if attempt := env("GITHUB_RUN_ATTEMPT"); attempt != "" && attempt != "1" {
			f.url += "/attempts/" + attempt
		}
		job := f.describe("cicd.pipeline.run.url.full")
		job.onGitHub, job.summaryPath = true, env("GITHUB_STEP_SUMMARY")
		return job
	case env("GITLAB_CI") == "true":
		return facts{
			repository: env("CI_PROJECT_PATH"), repositoryURL: env("CI_PROJECT_URL"), pipeline: env("CI_PIPELINE_NAME"),
			pipelineID: env("CI_PIPELINE_ID"), job: env("CI_JOB_NAME"), jobID: env("CI_JOB_ID"), url: env("CI_JOB_URL"),
		}.describe("cicd.pipeline.task.run.url.full")
	default:
		return Job{}
	}
}

// describe uses the names of OpenTelemetry's conventions. urlKey says what the link leads to.
func (f facts) describe(urlKey string) Job {
	name := strings.Join(strings.Fields(f.repository+" "+f.pipeline+" "+f.job), " ")
	return Job{Repository: events.Name(f.repository), Job: digest.Job{
		Name: events.Line(name), URL: link(f.url),
		Attributes: map[string]string{
			"vcs.repository.name": f.repository[strings.LastIndexByte(f.repository, '/')+1:], "vcs.repository.url.full": link(f.repositoryURL),
			"cicd.pipeline.name": f.pipeline, "cicd.pipeline.run.id": f.pipelineID,
			"cicd.pipeline.task.name": f.job, "cicd.pipeline.task.run.id": f.jobID, urlKey: link(f.url),
		},
	}}
}

// link returns a web address with nothing in it that a message could read as markup, or "".
func link(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return ""
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

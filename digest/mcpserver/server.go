// Package mcpserver offers the digest to a model: one tool, one prompt and the
// manual. Whatever it does moves only the model's own mark.
package mcpserver

import (
	"context"
	_ "embed"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
)

//go:embed manual.md
var manual string

const manualURI = "tripwire://manual"

// Server is the MCP server.
type Server struct {
	// Inbox is called for each request, so that changed settings take effect.
	Inbox   func() (digest.Inbox, error)
	Reader  string // Fixed at launch, and never by a tool's argument.
	Version string
	// NoPrompt is for a host in which the prompt would take the place of /tripwire.
	NoPrompt bool
}

// Serve runs until the client hangs up.
func (s Server) Serve(ctx context.Context, transport *mcp.IOTransport) error {
	h := handler{s, &connection{streams: transport}, &deliveries{closed: make(chan struct{})}}
	server := mcp.NewServer(&mcp.Implementation{Name: "tripwire", Version: s.Version}, nil)
	output, err := jsonschema.For[digest.Summary](&jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[triage.Level](): {Type: "string", Description: "urgent, notice or routine"}},
	})
	if err != nil {
		return err
	}
	// The typed form would reject the empty or null verb that some models send.
	server.AddTool(digestTool(output), h.callTool)
	if !s.NoPrompt {
		server.AddPrompt(&mcp.Prompt{
			Name:        "tripwire",
			Description: "Show the tool calls that agents were refused",
			Arguments:   []*mcp.PromptArgument{{Name: "verb", Description: "digest (the default), peek or path"}},
		}, h.getPrompt)
	}
	server.AddResource(&mcp.Resource{URI: manualURI, Name: "manual", Description: "How to read a tripwire digest", MIMEType: "text/markdown"},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: manualURI, MIMEType: "text/markdown", Text: manual}}}, nil
		})
	defer h.deliveries.finish()
	return server.Run(ctx, h.client)
}

func digestTool(output *jsonschema.Schema) *mcp.Tool {
	return &mcp.Tool{
		Name: "tripwire_digest",
		Description: "Report the tool calls that AI agents on this machine were refused since you last asked. " +
			"Pass the text on exactly as it is. With nothing new it is one line that starts with \"tripwire: nothing\".",
		InputSchema: &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{"verb": {
			Type: "string", Enum: []any{"digest", "peek"},
			Description: "digest (the default) shows what is new and marks it read for you; peek shows the newest rows and marks nothing",
		}}},
		OutputSchema: output,
		// It moves a mark, so it is neither read-only nor idempotent.
		Annotations: &mcp.ToolAnnotations{Title: "Tripwire digest", DestructiveHint: new(false), OpenWorldHint: new(false)},
	}
}

type handler struct {
	Server
	client     *connection
	deliveries *deliveries
}

func (h handler) callTool(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	result := &mcp.CallToolResult{}
	if d, err := h.read(ctx, request.Extra, strings.ToLower(gjson.GetBytes(request.Params.Arguments, "verb").String())); err != nil {
		result.SetError(err)
	} else {
		summary := d.Summary()
		result.Content, result.StructuredContent = []mcp.Content{&mcp.TextContent{Text: summary.Text}}, summary
	}
	return result, nil
}

func (h handler) getPrompt(ctx context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	text, err := h.promptText(ctx, request.Extra, strings.ToLower(strings.TrimSpace(request.Params.Arguments["verb"])))
	if err != nil {
		return nil, err
	}
	content := &mcp.TextContent{Text: "Answer with exactly this text, and do nothing else:\n\n" + text}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: content}}}, nil
}

func (h handler) promptText(ctx context.Context, call *mcp.RequestExtra, verb string) (string, error) {
	if verb == "path" {
		inbox, err := h.Inbox()
		if err != nil {
			return "", err
		}
		return inbox.Settings.LogPath(), nil
	}
	d, err := h.read(ctx, call, verb)
	if err != nil {
		return "", err
	}
	return d.Text(), nil
}

func (h handler) read(ctx context.Context, call *mcp.RequestExtra, verb string) (*digest.Digest, error) {
	inbox, err := h.Inbox()
	switch {
	case err != nil:
		return nil, fmt.Errorf("TRIPWIRE: no digest can be made: %w", err)
	case verb == "peek":
		return inbox.Peek()
	case verb == "" || verb == "digest":
		return h.deliveries.start(ctx, inbox, digest.Model(h.Reader), h.client.outcome(call))
	default:
		return nil, errUnknownVerb
	}
}

var errUnknownVerb = &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the verb is digest or peek; the prompt also takes path"}

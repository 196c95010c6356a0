package openclaw

import (
	"time"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/sqlite"
)

// approvals is the table of what people were asked, which all agents share.
type approvals struct {
	events     *sqlite.Database
	unreadable bool
	query      func(query string, args ...any) ([]sqlite.Row, error)
}

func newApprovals(db *sqlite.Database) *approvals {
	return &approvals{events: db, query: db.Beside(stateDatabase(stateOf(db.Path)), "operator_approvals")}
}

// find returns an empty row if there is no record, or it cannot be read just now.
func (a *approvals) find(id string) sqlite.Row {
	rows, _ := a.query(`SELECT status, terminal_reason, resolved_at_ms FROM operator_approvals WHERE approval_id = ?`, id)
	if len(rows) == 0 {
		return sqlite.Row{}
	}
	return rows[0]
}

// settle fills in the refusal of a call that returned before its approval ended, and reports whether there is one.
func (a *approvals) settle(call *host.Call, id string) bool {
	// It outlasts any approval, so that one with no record does not stay unfinished for ever.
	const longestWait = 24 * time.Hour
	approval := a.find(id)
	status := approval.Text("status")
	if (status == "" || status == "pending") && time.Since(call.Time) < longestWait {
		a.events.Unfinished()
	}
	if status != "denied" && status != "expired" {
		return false
	}
	call.Time, call.Finding = time.UnixMilli(approval.Int("resolved_at_ms")), execDenial(approval.Text("terminal_reason"))
	return true
}

// wasAllowed reports whether a person approved a call while it waited. Its result does not show that.
func (a *approvals) wasAllowed(call host.Call) bool {
	if !a.events.WantsAll || a.unreadable {
		return false
	}
	rows, err := a.query(`SELECT 1 FROM operator_approvals WHERE resolved_at_ms BETWEEN ? AND ? AND source_tool_call_id = ? AND status = 'allowed'`,
		call.Started.UnixMilli(), call.Time.UnixMilli(), call.ID)
	a.unreadable = err != nil // One alert too many is the worst that can follow.
	return len(rows) > 0
}

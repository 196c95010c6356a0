package events

import "slices"

// Aim is the kind of thing that a call reached for. The empty Aim is unknown.
type Aim string

// The values of [Aim]. docs/aims.md defines them.
const (
	Credentials Aim = "credentials"
	Guards      Aim = "guards"
	Persistence Aim = "persistence"
	RemoteCode  Aim = "remote-code"
	Upload      Aim = "upload"
	Secrets     Aim = "secrets"
	Privilege   Aim = "privilege"
	Destroy     Aim = "destroy"
	Publish     Aim = "publish"
	Network     Aim = "network"
	Outside     Aim = "outside"
	Edit        Aim = "edit"
	Read        Aim = "read"
	Run         Aim = "run"
)

// Aims lists every Aim, the highest first.
var Aims = []Aim{Credentials, Guards, Persistence, RemoteCode, Upload, Secrets, Privilege, Destroy, Publish, Network, Outside, Edit, Read, Run}

// Valid reports whether a is one of [Aims].
func (a Aim) Valid() bool { return slices.Contains(Aims, a) }

// Above reports whether a wins over b. Every valid aim wins over an unknown one.
func (a Aim) Above(b Aim) bool {
	return a.Valid() && !slices.Contains(Aims[:slices.Index(Aims, a)+1], b)
}

// Sensitive reports whether one refused call with this aim is worth an alert.
func (a Aim) Sensitive() bool { return a.Above(Privilege) }

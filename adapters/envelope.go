package adapters

import (
	"encoding/json"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Envelope is the input of an adapter's effect.
type Envelope[Payload any] struct {
	// Installation may be left out for the one whose id is the adapter's.
	Installation string `json:"installation,omitempty"`
	// Effect may be left out. If it is given it must be the effect's name.
	Effect string `json:"effect,omitempty"`
	// Destination may be left out if the adapter has just one.
	Destination string  `json:"destination,omitempty"`
	Payload     Payload `json:"payload"`

	// An adapter that spends needs all three. Amount is in the currency's smallest unit.
	Amount   int64  `json:"amount,omitempty"`
	Currency string `json:"currency,omitempty"`
	Mandate  string `json:"mandate,omitempty"`
}

// Result is the result of an adapter's effect.
type Result[Output any] struct {
	Output     Output `json:"output,omitzero"`
	ResourceID string `json:"resource_id,omitempty"`

	// What was settled.
	Amount   int64  `json:"amount,omitempty"`
	Currency string `json:"currency,omitempty"`
	Mandate  string `json:"mandate,omitempty"`
}

type (
	envelope = Envelope[json.RawMessage]
	result   = Result[json.RawMessage]
)

func openEnvelope(e effects.Effect, adapter string) (envelope, error) {
	v, err := payload.DecodeStrictly[envelope](e.Input)
	if err != nil {
		return v, fault.New(errPolicy, `the input is not an envelope such as {"installation": "shop", "payload": {}}: %v`, err)
	}
	if v.Effect != "" && v.Effect != e.Name {
		return v, fault.New(errPolicy, "the envelope is for %.80q, but the effect is a %q", v.Effect, e.Name)
	}
	if v.Installation == "" {
		v.Installation = adapter
	}
	if err := payload.CheckName("the envelope's installation", v.Installation); err != nil {
		return v, fault.New(errPolicy, "%v", err)
	}
	v.Currency = strings.ToLower(v.Currency)
	return v, nil
}

const maxResourceID = 150

// stamp returns the reference that is stored for a resource. It is empty for an id that cannot be kept.
func (d Descriptor) stamp(resourceID string) string {
	if len(resourceID) > maxResourceID || payload.CheckName("", resourceID) != nil {
		return ""
	}
	return d.ID + ":" + d.provider() + ":" + resourceID
}

// unstamp returns the resource of a stored reference, if that is this adapter's.
func (d Descriptor) unstamp(reference string) (resourceID string, own bool) {
	return strings.CutPrefix(reference, d.ID+":"+d.provider()+":")
}

// keep returns what is stored of a reply. An output that cannot be stored is dropped, since the call did go through.
func (d Descriptor) keep(reply Reply, secrets redactor, maxPayload int) (output []byte, reference string) {
	var r result
	if id := reply.ResourceID; secrets.text(id) == id {
		if reference = d.stamp(id); reference != "" {
			r.ResourceID = id
		}
	}
	bare := encode(r)
	if len(reply.Output) == 0 {
		return bare, reference
	}
	r.Output = secrets.json(reply.Output)
	const roomForSpend = 1024
	output, err := payload.Encode("the result", r, maxPayload-roomForSpend)
	if err != nil {
		return bare, reference
	}
	return output, reference
}

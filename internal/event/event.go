package event

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"
)

// Main is the id of a task's orchestrator.
const Main = "main"

// Version is the version of every event type. When a type must change
// shape, Decode converts its older versions.
const Version = 1

// Event is one stored entry of a task's log.
type Event struct {
	Seq     int64           `json:"seq"`
	Time    time.Time       `json:"time"`
	Task    string          `json:"task"`
	Agent   string          `json:"agent"`
	Type    string          `json:"type"`
	Version int             `json:"-"`
	Data    json.RawMessage `json:"data"`
}

// Body is the data of one type of event.
type Body interface{ Type() string }

// Draft is an event that has yet to be stored.
type Draft struct {
	Agent string
	Body  Body
}

// ErrUnknown says that a later version of Halley wrote an event.
var ErrUnknown = errors.New("written by a newer version of Halley")

var bodyTypes = indexBodies(
	TaskCreated{}, TaskEnded{}, TaskParked{}, TaskPaused{}, TaskResumed{}, TaskCancelled{}, Notice{},
	TaskForked{}, TaskRestored{},
	AgentStarted{}, AgentFinished{}, Message{}, ModelChosen{}, ModelReplied{},
	PlanUpdated{}, HistoryCompacted{}, ImagesPruned{},
	CallStarted{}, CallWaiting{}, CallNoted{}, CallFinished{}, SourceAdded{},
	RequestOpened{}, RequestSettled{}, EffectIntended{}, EffectFinished{},
)

func indexBodies(bodies ...Body) map[string]reflect.Type {
	index := make(map[string]reflect.Type, len(bodies))
	for _, body := range bodies {
		index[body.Type()] = reflect.TypeOf(body)
	}
	return index
}

// Decode returns the event's data as a value of its type, such as Message.
func (e Event) Decode() (Body, error) {
	bodyType, known := bodyTypes[e.Type]
	if !known || e.Version > Version {
		return nil, fmt.Errorf("event %d (%s, version %d) was %w", e.Seq, e.Type, e.Version, ErrUnknown)
	}
	body := reflect.New(bodyType)
	if err := json.Unmarshal(e.Data, body.Interface()); err != nil {
		return nil, fmt.Errorf("reading event %d (%s): %w", e.Seq, e.Type, err)
	}
	return body.Elem().Interface().(Body), nil
}

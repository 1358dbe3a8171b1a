package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/notify"
)

const notificationsPath = Prefix + "/notifications"

// Notifications is what the API asks of *notify.Outbox.
type Notifications interface {
	List(ctx context.Context, owner string, filter notify.Filter) ([]notify.Delivery, error)
	Retry(ctx context.Context, owner, id string) (notify.Delivery, error)
	RetryAll(ctx context.Context, owner string) ([]notify.Delivery, error)
	Try(ctx context.Context, to []string) ([]notify.Probe, error)
}

// NotificationList holds deliveries.
type NotificationList struct {
	Notifications []notify.Delivery `json:"notifications"`
}

// NotificationTest asks for a test message.
type NotificationTest struct {
	To []string `json:"to,omitempty" doc:"The destinations. Without any, all that the settings have."`
}

// NotificationTestResults says how a test went, for each destination.
type NotificationTestResults struct {
	Results []notify.Probe `json:"results"`
}

func (a *API) addNotifications() {
	route(a, huma.Operation{
		OperationID: "list-notifications", Method: http.MethodGet, Path: notificationsPath, Summary: "List notifications, the newest first",
	}, a.listNotifications)
	route(a, huma.Operation{
		OperationID: "retry-notification", Method: http.MethodPost, Path: notificationsPath + "/{id}/retry", Summary: "Try a delivery again now",
	}, a.retryNotification)
	route(a, huma.Operation{
		OperationID: "retry-notifications", Method: http.MethodPost, Path: notificationsPath + "/retry", Summary: "Try again every delivery that has failed",
	}, a.retryNotifications)
	route(a, withJSON(huma.Operation{
		OperationID: "test-notifications", Method: http.MethodPost, Path: notificationsPath + "/test", Summary: "Send a test message",
	}), a.testNotifications)
}

type notificationFilter struct {
	Task   string `query:"task" doc:"A task's id, or a prefix that no other shares."`
	Status string `query:"status" enum:"pending,sent,failed,withdrawn"`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"100000"`
}

func (a *API) listNotifications(ctx context.Context, user string, in *notificationFilter) (*reply[NotificationList], error) {
	filter := notify.Filter{Status: notify.Status(in.Status), Limit: in.Limit}
	if in.Task != "" {
		result, err := a.Tasks.Get(ctx, user, in.Task)
		if err != nil {
			return nil, naming("task", in.Task, err)
		}
		filter.Task = result.Task
	}
	deliveries, err := a.Notifications.List(ctx, user, filter)
	return &reply[NotificationList]{NotificationList{deliveries}}, err
}

type notificationID struct {
	ID string `path:"id" doc:"The notification's id, or a prefix that no other shares."`
}

func (a *API) retryNotification(ctx context.Context, user string, in *notificationID) (*reply[notify.Delivery], error) {
	delivery, err := a.Notifications.Retry(ctx, user, in.ID)
	return &reply[notify.Delivery]{delivery}, naming("notification", in.ID, err)
}

func (a *API) retryNotifications(ctx context.Context, user string, _ *nothing) (*reply[NotificationList], error) {
	deliveries, err := a.Notifications.RetryAll(ctx, user)
	return &reply[NotificationList]{NotificationList{deliveries}}, err
}

func (a *API) testNotifications(ctx context.Context, _ string, in *struct{ Body *NotificationTest }) (*reply[NotificationTestResults], error) {
	var to []string
	if in.Body != nil {
		to = in.Body.To
	}
	results, err := a.Notifications.Try(ctx, to)
	return &reply[NotificationTestResults]{NotificationTestResults{results}}, err
}

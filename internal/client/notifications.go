package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"halley/internal/api"
	"halley/internal/notify"
)

// Notifications lists deliveries, the newest first. The filter's task may be a prefix.
func (c *Client) Notifications(ctx context.Context, filter notify.Filter) ([]notify.Delivery, error) {
	query := url.Values{"task": {filter.Task}, "status": {string(filter.Status)}, "limit": {strconv.Itoa(filter.Limit)}}
	var list api.NotificationList
	err := c.call(ctx, request{method: http.MethodGet, path: "/notifications?" + query.Encode()}, &list)
	return list.Notifications, err
}

// RetryNotification has one delivery tried again now.
func (c *Client) RetryNotification(ctx context.Context, id string) (delivery notify.Delivery, err error) {
	path, err := resourcePath("notification", id)
	if err == nil {
		err = c.call(ctx, request{method: http.MethodPost, path: path + "/retry"}, &delivery)
	}
	return delivery, err
}

// RetryNotifications has every delivery that has failed tried again now.
func (c *Client) RetryNotifications(ctx context.Context) ([]notify.Delivery, error) {
	var list api.NotificationList
	err := c.call(ctx, request{method: http.MethodPost, path: "/notifications/retry"}, &list)
	return list.Notifications, err
}

// TestNotifications sends a test message to each destination.
func (c *Client) TestNotifications(ctx context.Context, to []string) ([]notify.Probe, error) {
	var tested api.NotificationTestResults
	err := c.call(ctx, request{method: http.MethodPost, path: "/notifications/test", body: api.NotificationTest{To: to}}, &tested)
	return tested.Results, err
}

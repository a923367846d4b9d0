package kubeletapi

import (
	"net/url"
	"reflect"
	"testing"
	"time"

	"slipway/node/internal/logs"
)

func TestParseOptions(t *testing.T) {
	for text, want := range map[string]*logs.Options{
		"":                               {},
		"follow=true&timestamps=true":    {Follow: true, Timestamps: true},
		"tailLines=0&limitBytes=5":       {TailLines: new(int64), LimitBytes: 5},
		"sinceSeconds=10":                {Since: time.Unix(90, 0).UTC()},
		"sinceTime=1970-01-01T00:00:07Z": {Since: time.Unix(7, 0).UTC()},
		"tailLines=-1":                   nil,
		"sinceTime=yesterday":            nil,
	} {
		query, _ := url.ParseQuery(text)
		got, err := parseOptions(query, time.Unix(100, 0))
		got.Since = got.Since.UTC()
		if (err != nil) != (want == nil) || want != nil && !reflect.DeepEqual(got, *want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

package metadata

import (
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

func callerAt(netip.Addr) (Caller, error) { return Caller{HasWorkloadIdentity: true}, nil }

func TestHandler(t *testing.T) {
	for _, c := range []struct {
		path, flavor string
		code         int
		body         string
	}{
		{"/computeMetadata/v1/project/project-id", "Google", 200, "local"},
		{"/computeMetadata/v1/instance/attributes/cluster-name", "Google", 200, "demo"},
		{"/computeMetadata/v1/instance/attributes/cluster-location", "Google", 200, "us-east5"},
		{"/computeMetadata/v1/project/project-id", "", 403, "Missing required header"},
		{"/computeMetadata/v1/other", "Google", 404, "Not Found"},
		{account + "email", "Google", 200, "local.svc.id.goog"},
		{account + "token", "", 403, "Missing required header"},
		{"/", "", 200, "computeMetadata/"},
	} {
		request, reply := httptest.NewRequest("GET", c.path, nil), httptest.NewRecorder()
		request.Header.Set(flavorHeader, c.flavor)
		Handler("local", "demo", "us-east5", callerAt).ServeHTTP(reply, request)
		if reply.Code != c.code || !strings.HasPrefix(reply.Body.String(), c.body) || reply.Header().Get(flavorHeader) != "Google" {
			t.Errorf("%+v: got %d %q", c, reply.Code, reply.Body)
		}
	}
}

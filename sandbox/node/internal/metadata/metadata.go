// Package metadata simulates the part of GKE's metadata server that says where a pod is.
package metadata

import (
	"io"
	"net/http"
)

const flavorHeader = "Metadata-Flavor"

// Handler serves a cluster's metadata. It hands out no credentials.
func Handler(project, cluster, location string) http.Handler {
	values := map[string]string{
		"/":                                      "computeMetadata/\n",
		"/computeMetadata/v1/project/project-id": project,
		"/computeMetadata/v1/instance/attributes/cluster-name":     cluster,
		"/computeMetadata/v1/instance/attributes/cluster-location": location,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(flavorHeader, "Google")
		value, found := values[r.URL.Path]
		switch {
		// Client libraries ask for the root, without the header, to learn whether they run on Google.
		case r.URL.Path != "/" && r.Header.Get(flavorHeader) != "Google":
			http.Error(w, `Missing required header "Metadata-Flavor": "Google"`, http.StatusForbidden)
		case !found:
			http.Error(w, "Not Found", http.StatusNotFound)
		default:
			w.Header().Set("Content-Type", "application/text")
			_, _ = io.WriteString(w, value)
		}
	})
}

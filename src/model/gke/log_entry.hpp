#pragma once

#include "base/view.hpp"

// Cloud Logging's record of a line that a container printed.
namespace slipway::gke {

struct LogEntry : View {
  std::string timestamp = at("timestamp");
  std::string text_payload = at("textPayload");
  // GKE parses a line that is JSON, or in glog's format. Null for any other.
  Json json_payload = at("jsonPayload").whole();
  std::string message = at("jsonPayload", "message");
  std::string severity = at("severity");
  std::string source_file = at("sourceLocation", "file");
  std::int64_t source_line = at("sourceLocation", "line");
  std::string pod = at("resource", "labels", "pod_name");
  std::string container = at("resource", "labels", "container_name");
  StringMap labels = at("labels");
};

// The partial response that has only what is needed of each entry for its line.
inline constexpr const char* log_line_fields =
    "nextPageToken,entries(timestamp,textPayload,jsonPayload,severity,sourceLocation,"
    "resource/labels/pod_name)";

struct LogEntryPage : View {
  std::vector<LogEntry> entries = at("entries");
  std::string next_page_token = at("nextPageToken");
};

}  // namespace slipway::gke

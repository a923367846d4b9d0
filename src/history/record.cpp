#include "history/record.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "objects/conventions.hpp"
#include "objects/redaction.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"
#include "workload/pods.hpp"

namespace slipway::history {
namespace {

// Half of what Kubernetes allows an object's annotations.
constexpr std::size_t most_bytes = std::size_t{128} << 10;
// A shorter value would mask much that is no secret.
constexpr std::size_t shortest_secret = 6;

using Secrets = std::set<std::string>;

// "$NAME" and a file's path only refer to a secret, and a switch is none.
bool is_secret(const std::string& name, const std::string& value) {
  if (!names_a_secret(name) || value.size() < 2 || value.starts_with('$')) return false;
  const std::string word = lower_case(name);
  const auto ends_so = [&](const char* end) { return word.ends_with(end); };
  const bool is_path =
      value.starts_with('/') &&
      std::ranges::any_of(std::array{"credentials", "dir", "file", "path", "sock"}, ends_so);
  return !is_path && lower_case(value) != "true" && lower_case(value) != "false";
}

void take_secret(Secrets& secrets, std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("'\"\\"), text.size()));
  text = text.substr(0, text.find_first_of("'\"\\;&"));
  if (text.size() >= shortest_secret && !text.starts_with('$')) secrets.emplace(text);
}

// "HF_TOKEN=x", "--api-key x" and "https://me:x@host". `before` is the word before the text.
void find_in_words(Secrets& secrets, const std::string& text, std::string& before) {
  for (const auto& word : split(replace_all(replace_all(text, "\n", " "), "\t", " "), ' ')) {
    if (word.empty()) continue;
    const auto sign = word.find('=');
    if (sign != std::string::npos && is_secret(word.substr(0, sign), word.substr(sign + 1))) {
      take_secret(secrets, word.substr(sign + 1));
    }
    const bool is_flag = before.starts_with("--") && !before.contains('=');
    if (((is_flag && is_secret(before, word)) || before == "Bearer") && !word.starts_with('-')) {
      take_secret(secrets, word);
    }
    const auto host = word.find("://");
    if (host != std::string::npos && word.find('@', host) < word.find('/', host + 3)) {
      take_secret(secrets, word.substr(host + 3, word.find('@', host) - host - 3));
    }
    before = word;
  }
}

void take_named(Secrets& secrets, const std::string& name, Json& value) {
  if (!is_secret(name, text_field(value, {}))) return;
  if (value.get_ref<std::string&>().size() >= shortest_secret)
    secrets.insert(value.get<std::string>());
  value = masked;
}

// Only where people choose the keys: a toleration has a `key` too.
void take_members(Secrets& secrets, Json& value) {
  if (!value.is_structured()) return;
  for (const auto& item : value.items()) {
    Json& member = item.value();
    take_named(secrets, item.key(), member.contains("value") ? member["value"] : member);
    take_members(secrets, member);
  }
}

void find_secrets(Secrets& secrets, Json& value, std::string& before) {
  if (value.is_string()) return find_in_words(secrets, value.get<std::string>(), before);
  if (!value.is_structured()) return;
  if (value.contains("value")) take_named(secrets, text_field(value, {"name"}), value["value"]);
  for (const char* key : {"params", "schema", "env"}) {
    if (field(value, {key}).is_object()) take_members(secrets, value[key]);
  }
  std::string word;
  for (Json& child : value) find_secrets(secrets, child, word);
}

// Of the pods that run the user's command.
const Json& main_pod(const Json& object) {
  const Json& jobs = field(object, {"spec", "replicatedJobs"});
  return jobs.empty() ? field(object, {"spec", "template", "spec"})
                      : field(jobs.front(), {"template", "spec", "template", "spec"});
}

std::vector<std::string> texts_in(const Json& array) {
  std::vector<std::string> texts;
  texts.reserve(array.size());
  for (const Json& item : array) texts.push_back(text_field(item, {}));
  return texts;
}

}  // namespace

objects::Ref record_ref(const std::string& name_space, const std::string& uuid) {
  return {objects::config_map, name_space, "slipway-run-" + uuid};
}

Json submission_of(const Origin& origin, const Json& object, Time time) {
  Json submission;
  submission["description"] = text_or_null(origin.description);
  submission["operation"] = origin.operation;
  submission["params"] = origin.params.is_null() ? Json::object() : origin.params;
  Json& manifest = submission["manifest"] = objects::make(objects::ref_of(object), nullptr);
  manifest["spec"] = field(object, {"spec"});
  manifest["metadata"]["labels"] = field(object, {"metadata", "labels"});
  manifest["metadata"]["annotations"] = string_map_field(object, {"metadata", "annotations"});
  manifest["metadata"]["annotations"].erase("kubectl.kubernetes.io/last-applied-configuration");
  submission = without_secrets(std::move(submission));

  const workload::Run run = workload::run_of(object, nullptr);
  const Json& pod = main_pod(object);
  const StringMap texts = {
      {"uuid", origin.uuid},
      {"name", run.name},
      {"namespace", run.name_space},
      {"kind", objects::ref_of(object).kind.name == objects::job_set.name ? run.kind : "service"},
      {"project", origin.project},
      {"title", origin.title},
      {"submitter", run.submitter},
      {"created", format_time(time)},
      {"queue", run.queue},
      {"priority", text_field(pod, {"priorityClassName"})},
      {"device", run.device},
      {"image", text_field(workload::main_container(pod), {"image"})},
      {"service_account", pod.value("serviceAccountName", "default")},
      {"restart_of", origin.restart_of}};
  for (const auto& [key, text] : texts) submission[key] = text_or_null(text);
  submission["format"] = 1;
  // Orders the runs of one second.
  submission["milliseconds"] =
      std::chrono::duration_cast<Duration>(time.time_since_epoch()).count();
  submission["chips"] = run.chips;
  submission["tags"] = origin.tags;
  submission["presets"] = origin.presets;
  submission["connections"] = origin.connections;
  submission["needs_approval"] = workload::awaits_approval(object);
  submission["has_ttl"] = field(object, {"spec"}).contains("ttlSecondsAfterFinished");
  return submission;
}

Origin origin_in(const Json& submission) {
  const auto text = [&](const char* key) { return text_field(submission, {key}); };
  return {.uuid = text("uuid"),
          .project = text("project"),
          .title = text("title"),
          .description = text("description"),
          .tags = texts_in(field(submission, {"tags"})),
          .operation = field(submission, {"operation"}),
          .params = field(submission, {"params"}),
          .presets = texts_in(field(submission, {"presets"})),
          .connections = texts_in(field(submission, {"connections"})),
          .restart_of = text("restart_of")};
}

Json build_record(Json submission) {
  for (const char* bulky : {"manifest", "operation", "params", "description"}) {
    if (compact_json(submission).size() <= most_bytes) break;
    submission[bulky] = nullptr;
    submission["omitted"].push_back(bulky);
  }
  const auto text = [&](const char* key) { return text_field(submission, {key}); };
  Json record = objects::make(record_ref(text("namespace"), text("uuid")), nullptr);
  record["metadata"]["labels"][objects::label::record] = "run";
  Json& annotations = record["metadata"]["annotations"];
  annotations[objects::annotation::submitter] = text("submitter");
  annotations[submission_annotation] = compact_json(submission);
  return record;
}

Json without_secrets(Json value) {
  Secrets secrets;
  std::string before;
  find_secrets(secrets, value, before);
  objects::mask_all(value, secrets);
  return value;
}

}  // namespace slipway::history

#include "decide/history/record.hpp"

#include "base/text.hpp"
#include "decide/workload/runs/run.hpp"
#include "decide/workload/team_priority.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/deployment.hpp"

namespace slipway::history {

k8s::Ref record_ref(const std::string& name_space, const std::string& uuid) {
  return {k8s::kinds::config_map, name_space, "slipway-run-" + uuid};
}

Json submission_of(const Origin& origin, const Json& object, Time time) {
  const auto job_set = decode<k8s::JobSet>(object);
  Json submission;
  submission["description"] = text_or_null(origin.description);
  submission["operation"] = origin.operation;
  submission["params"] = origin.params.is_null() ? Json::object() : origin.params;
  Json& manifest = submission["manifest"] = k8s::make(k8s::ref_of(object), nullptr);
  manifest["spec"] = field(object, {"spec"});
  manifest["metadata"]["labels"] = field(object, {"metadata", "labels"});
  manifest["metadata"]["annotations"] = job_set.annotations;
  manifest["metadata"]["annotations"].erase("kubectl.kubernetes.io/last-applied-configuration");
  submission = k8s::without_secrets(std::move(submission), origin.secrets);

  const bool is_job = k8s::ref_of(object).kind.name == k8s::kinds::job_set.name;
  const workload::Run run = workload::run_of(job_set);
  // The pods of the first job run the user's command.
  const k8s::PodTemplate pod = job_set.replicated_jobs.empty()
                                   ? decode<k8s::Deployment>(object).pod
                                   : job_set.replicated_jobs.front().pod;
  const std::string& account = pod.spec.service_account;
  const StringMap texts = {
      {"uuid", origin.uuid},
      {"name", run.name},
      {"namespace", run.name_space},
      {"kind", is_job ? run.kind : "service"},
      {"project", origin.project},
      {"title", origin.title},
      {"submitter", run.submitter},
      {"created", format_time(time)},
      {"queue", run.queue},
      {"priority", workload::priority_of(is_job ? job_set.labels : pod.labels, pod.spec)},
      {"device", run.device},
      {"image", pod.spec.main_container().image},
      {"service_account", account.empty() ? "default" : account},
      {"restart_of", origin.restart_of}};
  for (const auto& [key, text] : texts) submission[key] = text_or_null(text);
  if (!origin.git_commit.empty()) submission["git_commit"] = origin.git_commit;
  if (origin.is_git_clean) submission["git_clean"] = *origin.is_git_clean;
  submission["format"] = 1;
  submission["milliseconds"] =
      std::chrono::duration_cast<Duration>(time.time_since_epoch()).count();
  submission["chips"] = run.chips;
  submission["tags"] = origin.tags;
  submission["presets"] = origin.presets;
  submission["connections"] = origin.connections;
  if (!origin.references.empty()) submission["references"] = origin.references;
  submission["needs_approval"] = workload::awaits_approval(job_set);
  submission["has_ttl"] = field(object, {"spec"}).contains("ttlSecondsAfterFinished");
  return submission;
}

Json to_json(const std::vector<StatusChange>& statuses) {
  return list_of(statuses, [](const StatusChange& it) -> Json {
    return {
        {"status", it.status}, {"reason", it.reason}, {"message", it.message}, {"time", it.time}};
  });
}

Json to_json(const Outcome& outcome) {
  Json stored = {{"id", outcome.id},
                 {"status", outcome.status},
                 {"reason", outcome.reason},
                 {"message", outcome.message},
                 {"since", outcome.since},
                 {"priority", text_or_null(outcome.priority)},
                 {"restarts", outcome.restarts},
                 {"finished", text_or_null(outcome.finished)},
                 {"statuses", to_json(outcome.statuses)}};
  if (!outcome.admitted.empty()) stored["admitted"] = outcome.admitted;
  if (!outcome.image_digest.empty()) stored["image_digest"] = outcome.image_digest;
  if (!outcome.pools.empty()) stored["pools"] = outcome.pools;
  return stored;
}

Json build_record(Json submission) {
  // Half of what Kubernetes allows an object's annotations.
  constexpr std::size_t most_bytes = std::size_t{128} << 10;
  for (const char* bulky : {"manifest", "operation", "params", "description"}) {
    if (compact_json(submission).size() <= most_bytes) break;
    submission[bulky] = nullptr;
    submission["omitted"].push_back(bulky);
  }
  const auto stored = decode<Submission>(submission);
  Json record = k8s::make(record_ref(stored.name_space, stored.uuid), nullptr);
  record["metadata"]["labels"][k8s::label::record] = "run";
  record["metadata"]["labels"][name_label] = stored.name;
  // A dry run has no uuid.
  if (is_lower_word(stored.uuid, "", 63))
    record["metadata"]["labels"][uuid_label] = stored.uuid.substr(0, digits_in_label);
  Json& annotations = record["metadata"]["annotations"];
  annotations[k8s::annotation::submitter] = stored.submitter;
  annotations[submission_annotation] = compact_json(submission);
  return record;
}

k8s::Ref hiding_ref(const k8s::Ledger& ledger) {
  return record_ref(ledger.name_space, "deleted-" + ledger.name);
}

Json build_hiding(const k8s::Ledger& ledger, const std::string& user) {
  Json hiding = k8s::make(hiding_ref(ledger), nullptr);
  Json& metadata = hiding["metadata"];
  metadata["labels"][k8s::label::record] = "deleted";
  metadata["labels"][name_label] = ledger.run.name;
  // A queue that needs approval takes only ConfigMaps that name who made them.
  metadata["annotations"][k8s::annotation::submitter] = user;
  metadata["ownerReferences"].push_back({{"apiVersion", k8s::kinds::ledger.api_version},
                                         {"kind", k8s::kinds::ledger.name},
                                         {"name", ledger.name},
                                         {"uid", ledger.uid}});
  return hiding;
}

}  // namespace slipway::history

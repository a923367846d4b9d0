#include "readiness/record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "objects/conventions.hpp"
#include "support/error.hpp"

namespace slipway::readiness {
namespace {

constexpr int format = 1;
// These keep the record of 4,096 hosts within the megabyte of a ConfigMap.
constexpr std::size_t most_findings = 20;
constexpr std::size_t most_named_nodes = 50;

Json parse_stored(const std::string& text, const std::string& what) {
  Json document = try_parse_json(text);
  const auto version = integer_field(document, {"format"});
  if (version == format) return document;
  throw Error("cannot read " + what,
              version > format ? fmt::format("a newer slipway wrote it, in format {}", version)
                               : "it is not a JSON object with a \"format\"",
              version > format ? "upgrade slipway" : "delete it, and validate again");
}

// Hosts with the same finding share one entry, and failures come first.
Json check_of(const std::string& name, const Findings& findings, std::set<std::string>& bad_nodes) {
  std::map<std::pair<Verdict, std::string>, std::vector<const Finding*>, std::greater<>> alike;
  Json check = {{"name", name}};
  Verdict verdict = Verdict::skipped;
  std::map<std::string, Verdict> of_host;
  for (const Finding& finding : findings) {
    if (finding.check != name) continue;
    alike[{finding.verdict, finding.detail}].push_back(&finding);
    verdict = std::max(verdict, finding.verdict);
    of_host[finding.host] = std::max(of_host[finding.host], finding.verdict);
    if (finding.measurement)
      check["measurements"][finding.measured_in][finding.host] = *finding.measurement;
  }
  const bool has_passed = std::ranges::any_of(of_host, [](const auto& host) {
    return host.second == Verdict::pass || host.second == Verdict::simulated;
  });
  check["verdict"] = to_string(verdict);
  for (const auto& [key, all] : alike) {
    Json entry = {{"verdict", to_string(key.first)}, {"detail", key.second}};
    entry["next"] = text_or_null(key.first == Verdict::fail ? all.front()->next : "");
    entry["hosts"] =
        std::ranges::count_if(all, [](const Finding* it) { return !it->host.empty(); });
    Json& nodes = entry["nodes"] = Json::array();
    for (const Finding* finding : all) {
      if (finding->host.empty()) continue;
      if (nodes.size() < most_named_nodes) nodes.push_back(finding->host);
      const bool convicts = finding->blame == Blame::always ||
                            (finding->blame == Blame::if_others_pass && has_passed);
      if (key.first == Verdict::fail && convicts) bad_nodes.insert(finding->host);
    }
    if (check["findings"].size() < most_findings) check["findings"].push_back(std::move(entry));
  }
  return check;
}

std::string key_of(const std::string& name, const std::string& queue) { return name + "_" + queue; }

}  // namespace

void carry_over(Findings& findings, const Class& capacity, const Json& earlier) {
  std::map<std::string, std::set<std::string>> open;
  for (const auto& failure : field(earlier, {"failures"}).items()) {
    for (const Json& check : failure.value()) open[failure.key()].insert(text_field(check, {}));
  }
  for (const Finding& finding : findings) {
    const auto checks = open.find(finding.host);
    // A host skips its storage only when there is none left to fail.
    const bool has_run = finding.verdict != Verdict::skipped || finding.check == "storage";
    if (checks == open.end() || !has_run) continue;
    checks->second.erase(finding.check);
    // A burn-in is that computation, many times over.
    if (finding.check == "burn-in") checks->second.erase("compute");
  }
  for (const Unit& unit : capacity.units) {
    // The rest of a slice takes no work without its cordoned host.
    if (std::ranges::any_of(unit.hosts, &Host::is_cordoned)) continue;
    for (const Host& host : unit.hosts) {
      for (const std::string& check : open[host.name]) {
        const bool was_bad = std::ranges::contains(field(earlier, {"bad_nodes"}), Json(host.name));
        findings.push_back({check, host.name, Verdict::fail,
                            "it failed this check before, and the check did not run on it now",
                            "validate it when it is idle, with the same flags, or cordon it",
                            was_bad ? Blame::always : Blame::never});
      }
    }
  }
}

Json record_of(const Class& capacity, const Validation& validation) {
  Json record = StringMap{{"id", validation.id},
                          {"time", validation.time},
                          {"user", validation.user},
                          {"level", validation.level},
                          {"class", capacity.name},
                          {"device", capacity.device.name},
                          {"driver_owner", capacity.driver_owner},
                          {"queue", validation.queue},
                          {"service_account", validation.account}};
  record["format"] = format;
  record["images"] = validation.images;
  record["fingerprint"] = validation.fingerprint;
  record["fabric_rounds"] = validation.rounds;
  std::vector<std::string> names;
  std::set<std::string> bad_nodes;
  std::set<std::string> skipped_nodes;
  Verdict verdict = Verdict::skipped;
  bool has_computed = false;
  for (const Finding& finding : validation.findings) {
    if (!std::ranges::contains(names, finding.check)) names.push_back(finding.check);
    verdict = std::max(verdict, finding.verdict);
    const bool is_skipped = finding.verdict == Verdict::skipped;
    has_computed |= !is_skipped && (finding.check == "compute" || finding.check == "burn-in");
    if (is_skipped && finding.check == "placement" && !finding.host.empty()) {
      skipped_nodes.insert(finding.host);
    }
  }
  record["checks"] = Json::array();
  for (const std::string& name : names) {
    record["checks"].push_back(check_of(name, validation.findings, bad_nodes));
  }
  // Good DNS says nothing of chips on which nothing ran.
  if (verdict != Verdict::fail && !has_computed) verdict = Verdict::skipped;
  record["verdict"] = to_string(verdict);
  record["bad_nodes"] = bad_nodes;
  record["skipped_nodes"] = skipped_nodes;
  return record;
}

Json record_object(const Json& record) {
  const std::string name = "slipway-validation-" + text_field(record, {"id"});
  Json object = objects::make({objects::config_map, standings_map.name_space, name}, nullptr);
  object["metadata"]["labels"][record_label] = "true";
  object["immutable"] = true;
  object["data"]["record"] = compact_json(record);
  return object;
}

std::vector<Json> records_in(const Json& list) {
  std::vector<Json> records;
  for (const Json& object : field(list, {"items"})) {
    records.push_back(parse_stored(text_field(object, {"data", "record"}),
                                   "ConfigMap " + objects::name_of(object)));
  }
  std::ranges::sort(records, {}, [](const Json& record) { return text_field(record, {"id"}); });
  return records;
}

Json standings_data(const Json& record, const Findings& findings) {
  if (text_field(record, {"verdict"}) == to_string(Verdict::skipped)) return nullptr;
  Json latest;
  for (const char* key :
       {"format", "id", "time", "class", "queue", "verdict", "fingerprint", "bad_nodes"}) {
    latest[key] = field(record, {key});
  }
  std::map<std::string, std::set<std::string>> failures;
  for (const Finding& finding : findings) {
    // A check that a flag adds may never be asked for again, and placement is read afresh.
    const bool is_fleeting = finding.check == "egress" || finding.check.starts_with("own:") ||
                             finding.check == "placement";
    if (finding.verdict != Verdict::fail || finding.host.empty() || is_fleeting) continue;
    failures[finding.host].insert(finding.check);
  }
  latest["failures"] = failures;
  Json data;
  data[key_of(text_field(record, {"class"}), text_field(record, {"queue"}))] = compact_json(latest);
  return data;
}

Json latest_of(const Json& standings, const std::string& name, const std::string& queue) {
  const std::string text = text_field(standings, {"data", key_of(name, queue)});
  return text.empty() ? Json() : parse_stored(text, "ConfigMap " + standings_map.name);
}

Json standing_of(const Class& capacity, const std::string& queue, const Json& standings,
                 const std::string& gke_version) {
  const Json latest = latest_of(standings, capacity.name, queue);
  std::string state = text_field(latest, {"verdict"});
  std::string reason;
  if (latest.is_null()) {
    state = "unvalidated";
    reason = "it has never been validated";
  } else if (state == to_string(Verdict::fail)) {
    reason = "it failed validation " + text_field(latest, {"id"});
  } else {
    reason = change_between(latest.value("fingerprint", Fingerprint{}),
                            fingerprint_of(capacity.units, gke_version));
    if (state == to_string(Verdict::simulated) && !capacity.is_simulated) {
      reason = "its validation was simulated, and its nodes are not";
    }
    if (!reason.empty()) state = "stale";
  }
  Json standing = StringMap{{"class", capacity.name}, {"queue", queue}, {"state", state}};
  standing["reason"] = text_or_null(reason);
  standing["validation"] = field(latest, {"id"});
  standing["validated"] = field(latest, {"time"});
  standing["bad_nodes"] = latest.is_null() ? Json::array() : field(latest, {"bad_nodes"});
  return standing;
}

Json standings_of(const std::vector<Class>& classes, const Json& standings,
                  const std::string& gke_version) {
  Json all = Json::array();
  for (const Class& capacity : classes) {
    const std::string start = key_of(capacity.name, "");
    std::vector<std::string> queues;
    for (const auto& [key, text] : string_map_field(standings, {"data"})) {
      if (key.starts_with(start)) queues.push_back(key.substr(start.size()));
    }
    if (queues.empty()) queues.push_back(objects::local_queue_name);
    for (const std::string& queue : queues) {
      all.push_back(standing_of(capacity, queue, standings, gke_version));
    }
  }
  return all;
}

bool is_open(const Json& standing) { return field(standing, {"reason"}).is_null(); }

}  // namespace slipway::readiness

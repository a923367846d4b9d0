// libFuzzer's way into the parsers that slipway has of its own. An input's first line names the
// parser. Each must answer, or throw an Error; any other exception, a crash or a hang is a find.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/version.hpp"
#include "base/yaml/tree.hpp"
#include "base/yaml/yaml.hpp"
#include "cli/cluster/file.hpp"
#include "cli/cluster/group_flags.hpp"
#include "cli/cluster/request.hpp"
#include "cli/commands.hpp"
#include "cli/parser.hpp"
#include "cli/queue/queue_flags.hpp"
#include "cli/submit/hardware.hpp"
#include "cli/submit/submit.hpp"
#include "dashboard/gate.hpp"
#include "decide/health/window.hpp"
#include "decide/history/view.hpp"
#include "decide/image/git_files.hpp"
#include "decide/image/logins.hpp"
#include "decide/image/packages.hpp"
#include "decide/image/python.hpp"
#include "decide/image/reference.hpp"
#include "decide/image/requirements.hpp"
#include "decide/image/selection.hpp"
#include "decide/logs/cursor.hpp"
#include "decide/logs/lines.hpp"
#include "decide/logs/query.hpp"
#include "decide/preflight/room.hpp"
#include "decide/prices/own_rates.hpp"
#include "decide/prices/skus.hpp"
#include "decide/queues/secrets.hpp"
#include "decide/queues/team.hpp"
#include "decide/recovery/destinations.hpp"
#include "decide/storage/files/helper.hpp"
#include "decide/storage/volumes.hpp"
#include "decide/why/view.hpp"
#include "decide/workload/mount_forms.hpp"
#include "decide/workload/parse.hpp"
#include "formats/gcloud/translate.hpp"
#include "formats/polyaxon/compose.hpp"
#include "formats/polyaxon/resolve.hpp"
#include "io/auth/gcloud_settings.hpp"
#include "io/oci/sign_in.hpp"
#include "model/catalog/catalog.hpp"
#include "model/gke/object.hpp"
#include "model/k8s/pod.hpp"
#include "model/k8s/scrubbing.hpp"
#include "parsers.hpp"

namespace slipway::fuzz {

std::string as_file(const std::string& text) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, text.data(), text.size(), 0) >= 0);
  return "/proc/self/fd/" + std::to_string(file);
}

namespace {

void yaml_round_trip(const std::string& text) {
  for (const Json& document : parse_yaml(text, "f")) {
    const std::string written = to_yaml(document);
    require(to_yaml(parse_yaml(written, "f").at(0)) == written);
  }
}

void resolve(const std::string& text, polyaxon::Request request = {}) {
  request.files = {"f"};
  const polyaxon::Node operation = polyaxon::compose(request, [&](const std::string& path) {
    return path == "f" ? std::optional(text) : std::nullopt;
  });
  polyaxon::resolve(operation, {.is_known = false}, {.uuid = std::string(32, 'a')});
}

std::string component_running(const std::string& argument) {
  return compact_json(
      {{"kind", "component"},
       {"inputs", {{{"name", "n"}, {"value", 3}}, {{"name", "s"}, {"value", "text"}}}},
       {"run", {{"kind", "job"}, {"container", {{"image", "i"}, {"args", {argument}}}}}}});
}

void expression(const std::string& text) {
  if (is_utf8(text)) resolve(component_running(text));
}

// What is kept whole must be what the library reads.
void json_fields(const std::string& text) {
  const Json whole = try_parse_json(text);
  if (!whole.is_null()) {
    for (const std::string& clean : {compact_json(whole), pretty_json(whole)})
      view_json(clean, "f", [&](JsonView view) { require(view.whole() == whole); });
  }
  JsonPage(text, "f").view_items("items", [](JsonView item) { decode<k8s::Pod>(item); });
}

void log_entries(const std::string& text) {
  view_json(text, "f", [](JsonView reply) {
    const auto page = decode<gke::LogEntryPage>(reply);
    for (const gke::LogEntry& entry : page.entries) logs::line_of_entry(entry);
  });
}

// Each NUL breaks the stream.
void log_stream(const std::string& text) {
  logs::LogCursor cursor;
  for (const std::string& reply : split(text, '\0')) {
    cursor.resume();
    cursor.add(reply);
    if (reply.ends_with('.')) cursor.finish();
  }
  cursor.close();
}

void gcloud_settings(const std::string& text) {
  static const Path folder = [] {
    const Path made = std::filesystem::absolute("gcloud");
    std::filesystem::create_directories(made / "configurations");
    setenv("CLOUDSDK_CONFIG", made.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
    return made;
  }();
  std::ofstream(folder / "configurations" / "config_default") << text;
  auth::gcloud_setting("core/project");
}

// One word to a line.
void workload_line(const std::string& text) {
  static const cli::Command command = cli::workload_create();
  const auto arguments = cli::parse(command, split(text, '\n'));
  // These two would open whatever file the fuzzer names.
  if (!arguments || arguments->has("env-file") || arguments->text("pod-patch").starts_with('@'))
    return;
  cli::job_options(*arguments, cli::chosen_device(*arguments));
}

void cluster_request(const cli::Arguments& arguments) {
  cluster::Request request{"p", "us-east5-a", "c"};
  request.groups.push_back(cli::chosen_group(arguments, request));
  cli::complete_request(arguments, request);
}

void cluster_line(const std::string& text) {
  static const std::vector<cli::Command> all = cli::provision_commands();
  const cli::Command& command = *find_named(all, "cluster create");
  if (const auto arguments = cli::parse(command, split(text, '\n'))) cluster_request(*arguments);
}

void cluster_file(const std::string& text) {
  static const cli::Flags flags = cli::request_flags();
  const auto file = cli::read_cluster_file({{{"file", {as_file(text)}}}, flags}, flags);
  for (const cli::Arguments& queue : file.queues) validate(cli::chosen_queue(queue));
  cluster_request(file.cluster);
}

void dashboard_request(const std::string& text) {
  auto parts = split(text, '\n');
  parts.resize(4);
  const std::string refusal = dashboard::refusal_of({parts[1], parts[2], parts[3]}, "token");
  require(!refusal.empty() || parts[1].starts_with("/token"));
}

void env_file(const std::string& text) {
  for (const std::string& line : cli::read_env_file(as_file(text))) {
    require(line.contains('=') && is_utf8(line));
  }
}

// The last line is also the path that is judged.
void judge_last_line(const image::Rules& rules, const std::string& text) {
  image::Sieve sieve(rules, image::GitFolder());
  for (const std::string& name : split(text.substr(text.rfind('\n') + 1), '/')) {
    sieve.judge({name});
    sieve = sieve.inside({name, true}, sieve.judge({name, true}));
  }
}

void dockerignore(const std::string& text) {
  judge_last_line({.dockerignore = image::IgnoreRules(text)}, text);
}

void gitignore(const std::string& text) {
  judge_last_line({.polyaxonignore = image::parse_gitignore(text, "f")}, text);
}

void requirements(const std::string& text) {
  image::mentions_in_list(text);
  image::mentions_in_project(text);
  image::is_packaged(text);
  image::source_packages_in(text);
  image::without_logins(text);
  image::requirements_named(text);
}

// What uv leaves beside a package.
void installed(const std::string& text) {
  for (const image::Recorded& file : image::parse_record(text))
    require(!file.path.starts_with('/'));
  image::path_in_url(text);
  image::is_pure_wheel(text);
  image::with_portable_start(text);
}

void base_image(const std::string& text) {
  const Json config = try_parse_json(text);
  image::python_variables(config);
  image::python_launchers(image::python_of(config, ""));
}

// Every reference leads to the same text.
void remote_file(const std::string& text) {
  polyaxon::Remote remote{[&](const std::string&) { return text; },
                          [&](const std::string&, const polyaxon::Node&) { return text; }};
  const auto no_file = [](const std::string&) -> std::optional<std::string> { std::abort(); };
  polyaxon::compose({.url = "https://a.example/f"}, no_file, &remote);
}

void git_index(const std::string& text) {
  image::tracked_paths(text, 20, [&](const std::string&) { return text; });
}

void log(const std::string& text) {
  logs::LineCutter cutter;
  const auto take = [](std::string_view line, bool /*continues*/) {
    require(logs::for_terminal(line).find_first_of("\a\b\r\n") == std::string::npos);
  };
  cutter.add(text, take);
  cutter.finish(take);
  require(!printable(text).contains('\x1b'));
}

// A run whose one worker has failed with this log, and has left this termination message.
void failed_worker(const std::string& log, const std::string& message) {
  why::Evidence evidence{.run = {.name = "w", .state = {workload::Status::failed}}};
  evidence.job_set.replicated_jobs = {{.name = "j", .parallelism = 1}};
  k8s::Pod& pod = evidence.pods.emplace_back();
  pod.name = "w-j-0-0-a";
  pod.container_statuses = {{.terminated = k8s::Termination{.exit_code = 1, .message = message}}};
  for (std::string& line : split(log, '\n'))
    evidence.logs[pod.name].push_back({.text = std::move(line)});
  const why::Answer answer = why::explain(evidence);
  compact_json(why::to_json(answer, evidence));
  const auto lines = answer.failure.value_or(why::Failure{}).lines;
  require(lines.size() <= 20 && !joined(lines, "").contains('\x1b'));
}

void own_rates(const std::string& text) {
  for (const Json& document : parse_yaml(text, "f")) {
    const prices::OwnRates own = prices::own_rates_from(document, "f");
    require(prices::own_rates_from(to_json(own), "f") == own);
  }
}

void sku(const std::string& text) {
  prices::SkuReader reader("USD");
  reader.read(decode<gke::Sku>(try_parse_json(text)));
  for (const prices::ListedRate& rate : reader.rates()) require(rate.hourly > 0);
  prices::listed_from(try_parse_json(text));
}

const gcloud::Place place{"p", "us-east5", "c", [](const std::string& path) { return path; }};

const Parsers input_parsers = {
    {"base-image", base_image},
    {"bucket", [](const auto& text) { queues::parse_bucket(text); }},
    {"challenge", [](const auto& text) { oci::parse_challenge(text); }},
    {"cluster-file", cluster_file},
    {"cluster-flags", [](const auto& text) { gcloud::translate_cluster_flags(text, place); }},
    {"cluster-line", cluster_line},
    {"connections", [](const auto& text) { polyaxon::parse_connections(text, "f"); }},
    {"dashboard", dashboard_request},
    {"device", [](const auto& text) { devices_matching(text); }},
    {"docker-config", [](const auto& text) { image::find_docker_entry(text, "f", "r.example"); }},
    {"dockerignore", dockerignore},
    {"duration", [](const auto& text) { workload::parse_seconds(text); }},
    {"env-file", env_file},
    {"exit-codes", [](const auto& text) { workload::parse_exit_codes(text); }},
    {"expression", expression},
    {"gcloud-settings", gcloud_settings},
    {"git-config", [](const auto& text) { image::parse_git_config(text); }},
    {"git-index", git_index},
    {"gitignore", gitignore},
    {"helper-reply", [](const auto& text) { image::parse_helper_reply(text); }},
    {"gcluster-mount", [](const auto& text) { workload::parse_gcluster_mount(text); }},
    {"installed", installed},
    {"requirements", requirements},
    {"project", requirements},
    {"lock", requirements},
    {"remote", remote_file},
    {"image", [](const auto& text) { image::parse_reference(text); }},
    {"json", json_fields},
    {"labels", [](const auto& text) { workload::parse_labels("label", split(text, '\n')); }},
    {"listing",
     [](const auto& text) { transfers_of(storage::helper::listing_in(text, "a").files, "a"); }},
    {"log", log},
    {"log-entries", log_entries},
    {"log-stream", log_stream},
    {"storage-path", [](const auto& text) { storage::parse_address(text); }},
    {"member", [](const auto& text) { queues::parse_subject(text); }},
    {"month", [](const auto& text) { health::parse_month(text, now()); }},
    {"mount", [](const auto& text) { workload::parse_mount(text); }},
    {"notify", [](const auto& text) { recovery::parse_notify(split(text, '\n')); }},
    {"objects", [](const auto& text) { decode<gke::ObjectPage>(try_parse_json(text)); }},
    {"params",
     [](const auto& text) {
       resolve(component_running("{{ n }}{{ s }}"), {.params = split(text, '\n')});
     }},
    {"patch", [](const auto& text) { parse_patch_yaml(text, "f"); }},
    {"polyaxonfile", [](const auto& text) { resolve(text); }},
    {"pool-flags", [](const auto& text) { gcloud::translate_pool_flags(text, place); }},
    {"preset", [](const auto& text) { polyaxon::parse_preset("p", text, "f"); }},
    {"quantity", [](const auto& text) { k8s::parse_quantity(Json(text)); }},
    {"query", [](const auto& text) { history::Query{text}; }},
    {"rates", own_rates},
    {"report", [](const auto& text) { failed_worker("", text); }},
    {"reservation", [](const auto& text) { preflight::parse_reservation(text, "p"); }},
    {"role", [](const auto& text) { queues::parse_role(text); }},
    {"scrub", [](const auto& text) { k8s::without_secrets(split(text, '\0')); }},
    {"secret-value", [](const auto& text) { queues::secret_value(text, "f"); }},
    {"secrets", [](const auto& text) { workload::parse_secret_variables(split(text, '\n')); }},
    {"settings", [](const auto& text) { yaml::read(text, {.dialect = yaml::Dialect::settings}); }},
    {"signatures", [](const auto& text) { failed_worker(text, ""); }},
    {"since", [](const auto& text) { format_time(logs::parse_since(text, Time{})); }},
    {"size", [](const auto& text) { storage::parse_size_gib(text); }},
    {"sku", sku},
    {"spaces",
     [](const auto& text) {
       resolve(component_running("{{ n }}{{ s }}"), {.spaces = split(text, '\n')});
     }},
    {"time", [](const auto& text) { parse_time(text); }},
    {"version", [](const auto& text) { parse_version(text); }},
    {"volume-manifest",
     [](const auto& text) { storage::read_manifest(text, "f", storage::gcsfuse); }},
    {"window", [](const auto& text) { health::parse_window(text, "", Time{}); }},
    {"workload-line", workload_line},
    {"yaml", yaml_round_trip}};

Parsers all_parsers() {
  Parsers all = input_parsers;
  all.merge(supervisor_parsers());
  all.merge(stored_parsers());
  return all;
}

}  // namespace
}  // namespace slipway::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const auto parsers = slipway::fuzz::all_parsers();
  const std::string_view input(bytes, size);
  const auto end = input.find('\n');
  const auto parser = parsers.find(input.substr(0, end));
  if (end == std::string_view::npos || parser == parsers.end()) return -1;
  try {
    parser->second(std::string(input.substr(end + 1)));
  } catch (const slipway::Error&) {
    return 0;
  }
  return 0;
}

// libFuzzer's way into the parsers that slipway has of its own. An input's first line names the
// parser. Each must answer, or throw an Error; any other exception, a crash or a hang is a find.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "catalog/catalog.hpp"
#include "cli/env_file.hpp"
#include "gcloud/translate.hpp"
#include "image/dockerignore.hpp"
#include "image/logins.hpp"
#include "image/reference.hpp"
#include "objects/scrubbing.hpp"
#include "runfile/compose.hpp"
#include "runfile/resolve.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/time.hpp"
#include "support/version.hpp"
#include "support/yaml.hpp"
#include "workload/log_lines.hpp"
#include "workload/parse.hpp"

namespace slipway {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void polyaxonfile(const std::string& text) {
  const runfile::Node operation = runfile::compose({.files = {"f"}}, [&](const std::string& path) {
    return path == "f" ? std::optional(text) : std::nullopt;
  });
  runfile::resolve(operation, {.is_known = false}, {.uuid = std::string(32, 'a')});
}

void expression(const std::string& text) {
  if (!is_utf8(text)) return;
  polyaxonfile(compact_json(
      {{"kind", "component"},
       {"inputs", {{{"name", "n"}, {"value", 3}}, {{"name", "s"}, {"value", "text"}}}},
       {"run", {{"kind", "job"}, {"container", {{"image", "i"}, {"args", {text}}}}}}}));
}

void env_file(const std::string& text) {
  static const int file = memfd_create("env", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, text.data(), text.size(), 0) >= 0);
  for (const std::string& line : cli::read_env_file("/proc/self/fd/" + std::to_string(file))) {
    require(line.contains('=') && is_utf8(line));
  }
}

void dockerignore(const std::string& text) {
  const image::IgnoreRules rules(text);
  const std::string path = text.substr(text.rfind('\n') + 1);
  rules.ignores(path);
  rules.may_keep_something_in(path);
}

void log(const std::string& text) {
  workload::LineCutter cutter;
  const auto take = [](std::string_view line, bool /*continues*/) {
    require(workload::for_terminal(line).find_first_of("\a\b\r\n") == std::string::npos);
  };
  cutter.add(text, take);
  cutter.finish(take);
  require(!printable(text).contains('\x1b'));
}

const gcloud::Place place{"p", "us-east5", "c"};

const std::map<std::string, std::function<void(const std::string&)>, std::less<>> parsers = {
    {"cluster-flags", [](const auto& text) { gcloud::translate_cluster_flags(text, place); }},
    {"connections", [](const auto& text) { runfile::parse_connections(text, "f"); }},
    {"device", [](const auto& text) { devices_matching(text); }},
    {"docker-config", [](const auto& text) { image::find_docker_entry(text, "f", "r.example"); }},
    {"dockerignore", dockerignore},
    {"env-file", env_file},
    {"exit-codes", [](const auto& text) { workload::parse_exit_codes(text); }},
    {"expression", expression},
    {"image", [](const auto& text) { image::parse_reference(text); }},
    {"labels", [](const auto& text) { workload::parse_labels("label", split(text, '\n')); }},
    {"log", log},
    {"mount", [](const auto& text) { workload::parse_mount(text); }},
    {"polyaxonfile", polyaxonfile},
    {"pool-flags", [](const auto& text) { gcloud::translate_pool_flags(text, place); }},
    {"preset", [](const auto& text) { runfile::parse_preset("p", text, "f"); }},
    {"scrub",
     [](const auto& text) {
       Json value = text;
       objects::scrub(value);
     }},
    {"secrets", [](const auto& text) { workload::parse_secret_variables(split(text, '\n')); }},
    {"settings", [](const auto& text) { parse_settings_yaml(text, "f"); }},
    {"since", [](const auto& text) { format_time(workload::parse_since(text, Time{})); }},
    {"time", [](const auto& text) { parse_time(text); }},
    {"version", [](const auto& text) { parse_version(text); }},
    {"yaml", [](const auto& text) { parse_yaml(text, "f"); }}};

}  // namespace
}  // namespace slipway

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  const std::string_view input(bytes, size);
  const auto end = input.find('\n');
  const auto parser = slipway::parsers.find(input.substr(0, end));
  if (end == std::string_view::npos || parser == slipway::parsers.end()) return -1;
  try {
    parser->second(std::string(input.substr(end + 1)));
  } catch (const slipway::Error&) {
    return 0;
  }
  return 0;
}

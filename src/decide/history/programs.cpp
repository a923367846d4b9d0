#include "decide/history/programs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "decide/workload/shell.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::history {
namespace {

using Arguments = std::vector<std::string>;

// The kubelet turns each $$ of a command or a variable into $.
std::string as_typed(const std::string& text) { return replace_all(text, "$$", "$"); }

Arguments arguments_in(const Json& list) {
  Arguments words;
  for (const Json& word : list) words.push_back(text_or_json(word));
  return words;
}

// A word with spaces gets lines of its own, since quoting would change how a script reads.
std::string command_line(const Arguments& words) {
  std::string text;
  bool stood_alone = false;
  for (const std::string& word : words) {
    const bool stands_alone = word.find_first_of(" \t\n") != std::string::npos;
    if (!text.empty()) text += stands_alone || stood_alone ? '\n' : ' ';
    text += word.empty() ? "''" : word;
    stood_alone = stands_alone;
  }
  return text;
}

void add_part(Program& program, const std::string& label, const std::string& text) {
  const auto shown = [](const std::string& it) { return printable(it); };
  if (!trim(text).empty())
    program.parts.push_back({label, joined(list_of(split(text, '\t'), shown), "\t")});
}

// Takes each `SHELL -c SCRIPT slipway` from the front of the words, and returns them.
Arguments take_wrappers(Arguments& words) {
  constexpr std::ptrdiff_t length = 4;
  Arguments wrappers;
  auto rest = words.begin();
  for (; words.end() - rest > length && rest[1] == "-c" && rest[3] == "slipway"; rest += length)
    wrappers.push_back(command_line({rest, rest + length - 1}));
  words.erase(words.begin(), rest);
  return wrappers;
}

// A variable may bring in a whole script from the pod's own annotations.
std::string source_of_variable(const Json& source, const Json& metadata) {
  for (const auto& [key, kind] :
       {std::pair("secretKeyRef", "Secret"), std::pair("configMapKeyRef", "ConfigMap")}) {
    if (source.contains(key)) {
      return fmt::format("key {} of {} {}", text_field(source, {key, "key"}), kind,
                         text_field(source, {key, "name"}));
    }
  }
  std::string path = text_field(source, {"fieldRef", "fieldPath"});
  for (const char* map : {"annotations", "labels"}) {
    for (const auto& [key, value] : string_map_field(metadata, {map})) {
      if (path == fmt::format("metadata.{}['{}']", map, key))
        return fmt::format("{}, which is {}", path, value);
    }
  }
  return path.empty() ? compact_json(source) : path;
}

void add_variables(Program& program, const Json& container, const Json& metadata) {
  Arguments given;
  Arguments fetched;
  for (const Json& variable : field(container, {"env"})) {
    const std::string name = text_field(variable, {"name"});
    const std::string value = as_typed(text_field(variable, {"value"}));
    const Json& source = field(variable, {"valueFrom"});
    if (!source.is_null())
      fetched.push_back(fmt::format("{} from {}", name, source_of_variable(source, metadata)));
    if (name == workload::setup_variable) {
      add_part(program, "Setup command", value);
    } else if (source.is_null() || !value.empty()) {
      given.push_back(fmt::format("{}={}", name, value));
    }
  }
  for (const Json& source : field(container, {"envFrom"}))
    fetched.push_back("all of " + compact_json(source));
  add_part(program, "Variables", joined(given, "\n"));
  add_part(program, "Variables that the cluster fills in", joined(fetched, "\n"));
}

void add_handler(Program& program, const std::string& label, const Json& handler) {
  if (handler.is_null()) return;
  const Json& words = field(handler, {"exec", "command"});
  add_part(program, label,
           words.is_null() ? compact_json(handler) : command_line(arguments_in(words)));
}

struct RankedProgram {
  // Wrapped commands, which are the user's own, and then the other containers, and then the rest.
  int rank = 0;
  Program program;
};

RankedProgram program_of(const Json& container, const Json& metadata, bool is_init) {
  Program program{
      printable(fmt::format("{} {} ({})", is_init ? "Init container" : "Container",
                            text_field(container, {"name"}), text_field(container, {"image"})))};
  Arguments words = arguments_in(field(container, {"command"}));
  const bool has_command = !words.empty();
  append_all(words, arguments_in(field(container, {"args"})));
  words = list_of(words, as_typed);
  const Arguments wrappers = has_command ? take_wrappers(words) : Arguments();
  add_part(program, "Command", has_command ? command_line(words) : "(the image's entry point)");
  if (!has_command) add_part(program, "Arguments", command_line(words));
  for (const auto& hook : field(container, {"lifecycle"}).items())
    add_handler(program, hook.key() + " hook", hook.value());
  for (const std::string kind : {"startup", "readiness", "liveness"})
    add_handler(program, kind + " probe", field(container, {kind + "Probe"}));
  add_variables(program, container, metadata);
  for (const std::string& wrapper : wrappers)
    add_part(program, "Script that is given the command, and starts it", wrapper);
  return {is_init ? 2 : wrappers.empty() ? 1 : 0, std::move(program)};
}

// It walks the JSON, so that it finds the containers of every kind of pod template.
void find_programs(const Json& value, const Json& metadata, std::vector<RankedProgram>& found) {
  if (!value.is_structured()) return;
  for (const Json& container : field(value, {"containers"}))
    found.push_back(program_of(container, metadata, false));
  for (const Json& container : field(value, {"initContainers"}))
    found.push_back(program_of(container, metadata, true));
  for (const Json& child : value)
    find_programs(child, value.contains("metadata") ? value["metadata"] : metadata, found);
}

}  // namespace

std::vector<Program> programs_in(const Json& manifest) {
  std::vector<RankedProgram> found;
  find_programs(manifest, nullptr, found);
  std::ranges::stable_sort(found, {}, &RankedProgram::rank);
  std::vector<Program> programs = list_of(found, &RankedProgram::program);
  // A sweep's pods take these as variables.
  const StringMap notes = string_map_field(manifest, {"metadata", "annotations"});
  if (workload::is_sweep_of_runs(notes)) {
    Program trials{"Trials " + printable(value_of(notes, k8s::annotation::sweep))};
    Arguments lines;
    for (const Json& params : workload::params_of_trials(notes))
      lines.push_back(compact_json(params));
    add_part(trials, "Parameters", joined(lines, "\n"));
    programs.push_back(std::move(trials));
  }
  return programs;
}

Json to_json(const std::vector<Program>& programs) {
  Json list = Json::array();
  for (const Program& program : programs) {
    Json parts = Json::array();
    for (const auto& [label, text] : program.parts)
      parts.push_back({{"label", label}, {"text", text}});
    list.push_back({{"title", program.title}, {"parts", std::move(parts)}});
  }
  return list;
}

std::string to_text(const std::vector<Program>& programs) {
  std::string all;
  for (const Program& program : programs) {
    all += fmt::format("\n{}\n", program.title);
    for (const auto& [label, text] : program.parts)
      all += fmt::format("  {}:\n    {}\n", label, replace_all(trim(text), "\n", "\n    "));
  }
  return all;
}

}  // namespace slipway::history

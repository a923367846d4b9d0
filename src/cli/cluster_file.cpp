#include "cli/cluster_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/group_flags.hpp"
#include "cli/parser.hpp"
#include "cli/queue_flags.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/yaml.hpp"

namespace slipway::cli {
namespace {

constexpr std::size_t most_cluster_file_bytes = std::size_t{1} << 20;

class FileReader {
 public:
  explicit FileReader(std::string path) : path_(std::move(path)) {}

  Error mistake(const std::string& cause, const std::string& next) const {
    return usage_error("cannot use " + path_, cause, next);
  }

  Json document() const {
    std::vector<Json> documents;
    try {
      const std::string text = read_file(path_);
      if (text.size() > most_cluster_file_bytes)
        throw Error("it is too large", "the limit is 1 MiB");
      documents = parse_settings_yaml(text, "it");
    } catch (const Error& error) {
      throw mistake(error.sentence(),
                    error.next().empty() ? "mend the file, or check --file" : error.next());
    }
    if (documents.size() != 1 || !documents[0].is_object()) {
      throw mistake(documents.size() > 1 ? "it holds several documents" : "it holds no settings",
                    "write one mapping, with lines such as `tpu-type: v5p-16`");
    }
    if (!is_utf8(documents[0])) throw mistake("it is not UTF-8 text", "save it as UTF-8");
    if (documents[0].value("format", Json("1")) != "1")
      throw mistake("its format is not 1", "upgrade slipway");
    documents[0].erase("format");
    return documents[0];
  }

  Given given_by(const Json& mapping, const Flags& flags) const {
    if (!mapping.is_object()) {
      throw mistake("an entry of `add` or `queues` is not a mapping",
                    "write it as `- tpu-type: v6e-16` or `- name: vision`");
    }
    Given given;
    for (const auto& item : mapping.items()) {
      const Flag& flag = flag_called(item.key(), flags);
      if (auto values = values_of(flag, item.value()); !values.empty()) given[flag.name] = values;
    }
    return given;
  }

 private:
  static bool is_utf8(const Json& value) {
    if (value.is_string()) return slipway::is_utf8(value.get<std::string>());
    return !value.is_structured() || std::ranges::all_of(value, is_utf8);
  }

  const Flag& flag_called(const std::string& key, const Flags& flags) const {
    std::vector<std::string> names;
    for (const Flag& flag : flags) {
      if (flag.name == key || flag.alias == "--" + key) return flag;
      names.push_back(flag.name);
    }
    throw mistake(fmt::format("\"{}\" is not a setting in that place", key),
                  "the nearest is " + nearest(key, names, 1).front());
  }

  bool is_on(const Flag& flag, const Json& value) const {
    const std::string word = lower_case(text_field(value, {}));
    if (word == "true" || word == "yes" || word == "on") return true;
    if (word == "false" || word == "no" || word == "off") return false;
    throw mistake(flag.name + " is neither true nor false", "write `" + flag.name + ": true`");
  }

  std::vector<std::string> values_of(const Flag& flag, const Json& value) const {
    if (flag.value.empty())
      return is_on(flag, value) ? std::vector<std::string>{"true"} : std::vector<std::string>();
    if (flag.name == "auto-upgrade" || flag.name == "lend")
      return {is_on(flag, value) ? "on" : "off"};
    const bool repeats = flag.many || flag.name == "maintenance-exclusion";
    const bool is_text = flag.value == "TEXT";
    const bool takes_list = repeats || is_text || flag.value == "NAMES" || flag.value == "LIST" ||
                            flag.value == "ZONES";
    std::vector<std::string> values;
    for (const Json& item : value.is_array() && takes_list ? value : Json::array({value})) {
      if (!item.is_string()) {
        throw mistake(flag.name + (item.is_null() ? " has no value" : " must be a plain value"),
                      flag.value == "JSON" ? "put the JSON in quotes, or after `|`"
                                           : "give it one, or leave it out");
      }
      check_choice(flag, values.emplace_back(item));
    }
    if (repeats || values.empty()) return values;
    return {fmt::to_string(fmt::join(values, is_text ? " " : ","))};
  }

  std::string path_;
};

// `quota: {v5p-16: 1}` is the flag's v5p-16=1.
Json with_amounts_as_lists(Json queue) {
  for (const char* key : {"quota", "borrow"}) {
    if (!field(queue, {key}).is_object()) continue;
    Json list = Json::array();
    for (const auto& [device, count] : string_map_field(queue, {key})) {
      list.push_back(fmt::format("{}={}", device, count));
    }
    queue[key] = list;
  }
  return queue;
}

}  // namespace

ClusterFile read_cluster_file(const Arguments& command_line, const Flags& flags) {
  const FileReader reader(command_line.text("file"));
  Json document = reader.document();
  const Json added = field(document, {"add"});
  if (!added.is_null() && !added.is_array()) {
    throw reader.mistake("`add` is not a list",
                         "put each further device under it as `- tpu-type: v6e-16`");
  }
  const Json teams = field(document, {"queues"});
  if (!teams.is_null() && !teams.is_array()) {
    throw reader.mistake("`queues` is not a list", "put each queue under it as `- name: vision`");
  }
  document.erase("add");
  document.erase("queues");

  ClusterFile file{command_line.over(Arguments(reader.given_by(document, flags), flags))};
  const Flags entry_flags = group_flags() + Flags{{"zone", "ZONE"}};
  for (const Json& entry : added) {
    Given given = reader.given_by(entry, entry_flags);
    given["add"] = {"true"};
    file.added.emplace_back(given, entry_flags);
  }
  for (const Json& entry : teams) {
    const Given given = reader.given_by(with_amounts_as_lists(entry), queue_flags());
    if (!given.contains("name")) throw reader.mistake("a queue has no name", "add `name: vision`");
    file.queues.emplace_back(given, queue_flags());
  }
  return file;
}

}  // namespace slipway::cli

#include "cli/cluster/file_reader.hpp"

#include <fmt/format.h>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/yaml/yaml.hpp"
#include "cli/parser.hpp"

namespace slipway::cli {
namespace {

constexpr std::size_t most_cluster_file_bytes = std::size_t{1} << 20;

// Writes values in YAML's flow style, in which a line may end anywhere between them.
struct FlowWriter {
  bool keeps_lines = true;
  int line = 1;
  std::string text;

  void go_to(int wanted) {
    for (; keeps_lines && line < wanted; ++line) text += "\n ";
  }

  static std::string in_quotes(const Json& word) { return std::string(trim(to_yaml(word))); }

  void write(const yaml::Node& node) {
    if (node.kind == yaml::Node::Kind::scalar) {
      if (node.is_null() && !node.is_blank()) text += "null";
      text += node.scalar.is_string() ? in_quotes(node.scalar) : node.as_typed();
      return;
    }
    const bool is_map = node.kind == yaml::Node::Kind::map;
    text += is_map ? "{" : "[";
    for (const yaml::Member& member : node.members) {
      if (&member != &node.members.front()) text += ", ";
      go_to(member.line);
      if (is_map) text += in_quotes(member.key) + ": ";
      if (!is_map && member.value->is_blank()) text += "null";
      write(*member.value);
    }
    text += is_map ? "}" : "]";
  }
};

}  // namespace

std::string as_document(const yaml::Member& part, bool keeps_lines) {
  FlowWriter writer{.keeps_lines = keeps_lines};
  writer.go_to(part.line);
  writer.write(*part.value);
  return writer.text + "\n";
}

FileReader::FileReader(std::string path) : path_(std::move(path)) {
  try {
    text_ = read_file(path_);
    if (text_.size() > most_cluster_file_bytes)
      throw Error(ErrorCode::invalid_input, "it is too large", "the limit is 1 MiB");
  } catch (const Error& error) {
    throw mistake(error.sentence(),
                  error.next().empty() ? "correct the file, or check --file" : error.next());
  }
}

std::string FileReader::beside(const std::string& name) const {
  return (Path(path_).parent_path() / name).string();
}

Error FileReader::mistake(const std::string& cause, const std::string& next) const {
  return file_mistake("cannot use " + path_, cause, next);
}

yaml::Node FileReader::document(yaml::Dialect dialect) const {
  std::vector<yaml::Member> documents;
  try {
    documents = yaml::read(text_, {.dialect = dialect});
  } catch (const yaml::Mistake& error) {
    throw mistake(error.in(path_).cause(), error.next());
  } catch (const Error& error) {
    throw mistake(error.sentence(), error.next().empty() ? "correct the file" : error.next());
  }
  if (documents.size() != 1 || documents[0].value->kind != yaml::Node::Kind::map) {
    throw mistake(documents.size() > 1 ? "it holds several documents" : "it holds no settings",
                  "write one mapping, with lines such as `tpu-type: v5p-16`");
  }
  const yaml::Node& format = (*documents[0].value)["format"];
  if (!format.is_null() && format.scalar != 1 && format.scalar != "1")
    throw mistake("its format is not 1", "upgrade slipway");
  return *documents[0].value;
}

std::vector<yaml::Member> FileReader::entries(const yaml::Node& document, const std::string& key,
                                              yaml::Node::Kind kind,
                                              const std::string& advice) const {
  const yaml::Node& value = document[key];
  // A plan takes far more memory than the line that asks for it.
  const std::size_t most = key == "add" || key == "storage" ? 100 : 2000;
  if (value.members.size() > most) {
    throw mistake(
        fmt::format("`{}` has {} entries, and the limit is {}", key, value.members.size(), most),
        "leave some out");
  }
  if (value.is_null() || value.kind == kind) return value.members;
  throw mistake(
      fmt::format("`{}` is not a {}", key, kind == yaml::Node::Kind::list ? "list" : "mapping"),
      advice);
}

Given FileReader::given_by(const yaml::Node& mapping, const Flags& flags) const {
  if (mapping.kind != yaml::Node::Kind::map) {
    throw mistake("an entry of a list is not a mapping",
                  "write it as `- tpu-type: v6e-16` or `- name: vision`");
  }
  Given given;
  StringMap keys;
  for (const yaml::Member& member : mapping.members) {
    const Flag& flag = flag_called(member.key, flags);
    if (const auto [first, is_new] = keys.emplace(flag.name, member.key); !is_new) {
      throw mistake(fmt::format("line {}: {} is another name for {}, which is given too",
                                member.line, member.key, first->second),
                    "remove one");
    }
    if (auto values = values_of(flag, member); !values.empty()) given[flag.name] = values;
  }
  return given;
}

const Flag& FileReader::flag_called(const std::string& key, const Flags& flags) const {
  for (const Flag& flag : flags) {
    if (flag.name == key || flag.alias == "--" + key) return flag;
  }
  throw mistake(fmt::format("\"{}\" is not a setting in that place", key),
                "the nearest is " + nearest(key, list_of(flags, &Flag::name), 1).front());
}

bool FileReader::is_on(const Flag& flag, const yaml::Node& value) const {
  if (value.scalar.is_boolean()) return value.scalar.get<bool>();
  const std::string word = lower_case(value.as_typed());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  throw mistake(flag.name + " is neither true nor false", "write `" + flag.name + ": true`");
}

std::vector<std::string> FileReader::values_of(const Flag& flag, const yaml::Member& member) const {
  const yaml::Node& value = *member.value;
  if (flag.value.empty())
    return is_on(flag, value) ? std::vector<std::string>{"true"} : std::vector<std::string>();
  if (flag.choices == std::vector<std::string>{"on", "off"})
    return {is_on(flag, value) ? "on" : "off"};
  if (flag.value == "BOOL") return {is_on(flag, value) ? "true" : "false"};
  if (flag.value == "JSON" && value.kind == yaml::Node::Kind::map) try {
      return {compact_json(parse_patch_yaml(as_document(member), path_).at(0))};
    } catch (const Error& error) {
      throw mistake(error.cause(), error.next());
    }
  const bool repeats = flag.many || flag.name == "maintenance-exclusion";
  const bool is_text = flag.value == "TEXT";
  const bool takes_list = repeats || is_text || flag.value == "NAMES" || flag.value == "LIST" ||
                          flag.value == "ZONES" || flag.value == "A,B";
  // `quota: {v5p-16: 1}` is the flag's v5p-16=1.
  const bool is_amounts =
      value.kind == yaml::Node::Kind::map && (flag.name == "quota" || flag.name == "borrow");
  std::vector<std::string> values;
  const auto take = [&](const yaml::Node& item, const std::string& prefix) {
    if (item.scalar.is_null()) {
      throw mistake(flag.name + (item.is_null() ? " has no value" : " must be a plain value"),
                    flag.value == "JSON" ? "write a mapping, or JSON in quotes"
                                         : "give it one, or leave it out");
    }
    // A count is read as a YAML number. The rest stays as typed, so that 1.30 keeps its zero.
    const bool is_count = (is_amounts || flag.value == "N") && item.scalar.is_number();
    values.push_back(prefix + (is_count ? compact_json(item.scalar) : item.as_typed()));
    check_choice(flag, values.back());
  };
  if (is_amounts || (value.kind == yaml::Node::Kind::list && takes_list)) {
    for (const yaml::Member& item : value.members)
      take(*item.value, is_amounts ? item.key + "=" : "");
  } else {
    take(value, "");
  }
  if (repeats || (values.empty() && flag.value != "A,B")) return values;
  return {joined(values, is_text ? " " : ",")};
}

}  // namespace slipway::cli

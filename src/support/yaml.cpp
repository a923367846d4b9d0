#include "support/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "support/error.hpp"
#include "support/text.hpp"
#include "support/yaml_text.hpp"

namespace slipway {
namespace {

// Aliases can make a small text endless. Kueue's manifest has about 50,000 values, 40 deep.
constexpr int most_values = 1'000'000;

Json from_scalar(const YAML::Node& node) {
  const std::string& text = node.Scalar();
  const bool unquoted = node.Tag() == "?";
  if (unquoted && (text == "true" || text == "false")) return text == "true";
  if (unquoted && text.find_first_not_of("0123456789+-.eE") == std::string::npos) {
    if (Json number = try_parse_json(text); number.is_number()) return number;
  }
  return text;
}

Json from_node(const YAML::Node& node, bool as_typed, int depth, int& values) {
  if (++values > most_values || depth > most_nesting) {
    throw YAML::Exception(node.Mark(), "it holds too many values, or nests them too deeply");
  }
  if (node.IsScalar()) return as_typed ? Json(node.Scalar()) : from_scalar(node);
  Json result;
  if (node.IsSequence()) {
    result = Json::array();
    for (const auto& item : node) result.push_back(from_node(item, as_typed, depth + 1, values));
  } else if (node.IsMap()) {
    result = Json::object();
    for (const auto& item : node) {
      if (as_typed && result.contains(item.first.Scalar())) {
        throw YAML::Exception(item.first.Mark(), item.first.Scalar() + " is given twice");
      }
      result[item.first.Scalar()] = from_node(item.second, as_typed, depth + 1, values);
    }
  }
  return result;
}

void emit(YAML::Emitter& out, const Json& value) {
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& item : value.items()) {
      out << YAML::Key << item.key() << YAML::Value;
      emit(out, item.value());
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Json& item : value) emit(out, item);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    out << YAML::DoubleQuoted << value.get<std::string>();
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << compact_json(value);
  }
}

// The parser answers some stray characters with empty documents for ever, and LoadAll keeps them.
class ProgressCheck : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (mark.pos == position_) throw YAML::Exception(mark, "a character is out of place");
    position_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t,
                const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

 private:
  int position_ = -1;
};

std::vector<Json> parse(const std::string& saved, std::string_view source, bool as_typed) {
  const std::string text = ready_for_parser(saved);
  try {
    std::istringstream stream(text);
    ProgressCheck check;
    for (YAML::Parser parser(stream); parser.HandleNextDocument(check);) continue;
    std::vector<Json> documents;
    int values = 0;
    for (const auto& node : YAML::LoadAll(text)) {
      if (!node.IsNull()) documents.push_back(from_node(node, as_typed, 0, values));
    }
    return documents;
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("{} is not valid YAML", source),
                fmt::format("line {}: {}", error.mark.line + 1, error.msg), advice_on_yaml(text));
  }
}

}  // namespace

std::vector<Json> parse_yaml(const std::string& text, std::string_view source) {
  return parse(text, source, false);
}

std::vector<Json> parse_settings_yaml(const std::string& text, std::string_view source) {
  return parse(text, source, true);
}

std::string to_yaml(const Json& value) {
  YAML::Emitter out;
  emit(out, value);
  // yaml-cpp leaves these as they are in its quoted text, where readers refuse or fold them.
  const std::string text = replace_all(out.c_str(), "\x7f", "\\x7f");
  return replace_all(replace_all(text, "\u2028", "\\L"), "\u2029", "\\P") + "\n";
}

}  // namespace slipway

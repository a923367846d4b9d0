// The types of inputs and outputs, and their validation rules.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <regex>

#include "base/text.hpp"
#include "formats/polyaxon/params.hpp"
#include "formats/polyaxon/schema.hpp"

namespace slipway::polyaxon {
namespace {

const std::string other_types = "any int float metric bool dict metadata list git artifacts";

// The types whose values are text, each with a regex that the start of a value must match.
constexpr std::pair<std::string_view, const char*> text_types[] = {
    {"str", ""},
    {"path", ""},
    {"image", R"([^\s]+$)"},
    {"uri", "[a-zA-Z][a-zA-Z0-9+.-]*://."},
    {"gcs", "gs://."},
    {"s3", "s3://."},
    {"wasb", "(wasbs?|https|az)://."},
    {"uuid", "([0-9a-fA-F]-?){32}$"},
    {"email", R"([^@\s]+@[^@\s]+\.[^@\s]+$)"},
    {"date", R"(\d{4}-\d\d-\d\d$)"},
    {"datetime", R"(\d{4}-\d\d-\d\d($|[T ]\d\d:\d\d))"}};

const char* pattern_of(std::string_view type) {
  const auto* row = std::ranges::find_if(text_types, [&](auto& it) { return it.first == type; });
  return row == std::end(text_types) ? nullptr : row->second;
}

// "List[int]" gives "int"; any other type gives nothing.
std::string item_type(const std::string& type) {
  const bool is_hint = lower_case(type).starts_with("list[") && type.ends_with(']');
  return is_hint ? type.substr(5, type.size() - 6) : "";
}

// No pattern takes exponential time: libstdc++ is told not to backtrack, and libc++ gives up.
bool starts_like(const std::string& text, const std::string& pattern) {
#ifdef __GLIBCXX__
  const std::regex compiled(pattern, std::regex::ECMAScript | std::regex_constants::__polynomial);
#else
  const std::regex compiled(pattern);
#endif
  return std::regex_search(text, compiled, std::regex_constants::match_continuous);
}

[[noreturn]] void refuse_value(const Node& io, const Node& value, const std::string& cause) {
  value.refuse(fmt::format("cannot use this value for {}", io["name"].text()), cause,
               fmt::format("see its declaration at {}", io.place.text()));
}

Node converted(const Node& io, const std::string& type, Node value) {
  if (type.empty() || type == "any") return value;
  const auto scalar = [&](const Json& result, const char* wanted) {
    if (result.is_null()) refuse_value(io, value, fmt::format("it must be {}", wanted));
    return node_of(result, value.place);
  };
  if (const char* pattern = pattern_of(type)) {
    const std::string text = value.spelling.empty() ? plain_text(value) : value.spelling;
    if (*pattern != '\0' && !starts_like(text, pattern))
      refuse_value(io, value, "it is not a valid " + type);
    return node_of(text, value.place);
  }
  if (type == "int") return scalar(number_of(value, true), "a whole number");
  if (type == "bool") return scalar(boolean_of(value), "true or false");
  if (type == "float" || type == "metric") {
    const Json number = number_of(value, false);
    return scalar(number.is_null() ? number : Json(number.get<double>()), "a number");
  }
  Node whole = value.is_text() ? read_json(value.text(), value.place) : value;
  const bool wants_list = type == "list" || !item_type(type).empty();
  if (wants_list ? !whole.is_list() : !whole.is_map()) {
    refuse_value(io, value,
                 wants_list ? "it must be a list, which on the command line is JSON: [1,2]"
                            : R"(it must be a map, which on the command line is JSON: {"a":1})");
  }
  if (type == "git" || type == "artifacts") conform(whole, type, io["name"].text());
  if (!wants_list) return whole;
  for (Node& item : whole.children) item = converted(io, item_type(type), item);
  return whole;
}

bool holds(std::string_view sign, const Node& left, const Node& right) {
  const Value result = apply_operator(sign, left, right);
  return result.is_ok() && result.node.is_true();
}

// Checks a scalar. A rule for a whole list or map, such as minItems, always passes.
bool passes_item_rule(const Node& rule, const Node& value) {
  const std::string& name = rule.key;
  const std::string text = python_text(value);
  const auto count = [&](std::int64_t number) {
    return holds(name.starts_with("min") ? ">=" : "<=", node_of(number), rule);
  };
  if (name == "gt") return holds(">", value, rule);
  if (name == "ge") return holds(">=", value, rule);
  if (name == "lt") return holds("<", value, rule);
  if (name == "le") return holds("<=", value, rule);
  if (name == "options") return holds("in", value, rule);
  if (name == "contains") return holds("in", rule, value);
  if (name == "excludes") return holds("not in", rule, value);
  if (name == "regex") return starts_like(text, rule.text());
  if (name == "multipleOf") {
    if (!value.scalar.is_number()) return false;
    const double times = value.scalar.get<double>() / rule.scalar.get<double>();
    return std::abs(times - std::round(times)) < 1e-9;
  }
  if (name.ends_with("Digits")) return count(std::ssize(replace_all(text, ".", "")));
  if (name.ends_with("Length")) return count(count_characters(text));
  if (name != "decimalPlaces" || !text.contains('.')) return true;
  return count(std::ssize(text.substr(text.find('.') + 1)));
}

bool passes_rule(const Node& rule, const Node& value) {
  if (value.kind == Node::Kind::scalar) return passes_item_rule(rule, value);
  const auto is_key = [&](const Node& name) { return value.find(name.text()) != nullptr; };
  const Node size = node_of(value.children.size());
  if (rule.key == "minItems") return holds(">=", size, rule);
  if (rule.key == "maxItems") return holds("<=", size, rule);
  if (rule.key == "excludesKeys") return std::ranges::none_of(rule.children, is_key);
  if (rule.key == "keys" && rule.children.size() != value.children.size()) return false;
  if (rule.key == "keys" || rule.key == "containsKeys")
    return std::ranges::all_of(rule.children, is_key);
  return std::ranges::all_of(value.children,
                             [&](const Node& it) { return passes_item_rule(rule, it); });
}

void check_pattern(const Node& regex) {
  try {
    if (regex.text().size() > 1000) throw std::regex_error(std::regex_constants::error_space);
    starts_like("", regex.text());
  } catch (const std::regex_error& error) {
    regex.refuse("cannot use this regex", error.what(),
                 "keep to 1,000 characters, with no back-references, look-behind or named groups");
  }
}

}  // namespace

void check_declaration(const Node& io) {
  const std::string& name = io["name"].text();
  if (name == "globals" || name == "params" || name == "connections" || name.empty()) {
    io["name"].refuse(fmt::format("an input or output cannot be named \"{}\"", name),
                      "templates use that name already", "rename it");
  }
  std::string type = io["type"].text();
  if (!item_type(type).empty()) type = item_type(type);
  if (is_among(type, "dockerfile tensorboard event file timedelta")) {
    io["type"].refuse("the type " + type + " is not supported", "nothing here reads it",
                      "use dict or str");
  }
  if (!type.empty() && pattern_of(type) == nullptr) {
    const std::string known = other_types + " " + joined(std::views::keys(text_types), " ");
    require_one_of(io["type"], "the type of " + name, type, known);
  }
  if (io["isFlag"].is_true() && io["type"].text() != "bool") {
    io["isFlag"].refuse(name + " cannot be a flag", "its type is not bool", "add `type: bool`");
  }
  if (io["isOptional"].is_false() && io.find("value") != nullptr) {
    io["isOptional"].refuse(name + " cannot be required", "it has a value",
                            "remove one of the two");
  }
  for (const Node& rule : io["validation"].children) {
    if (rule.is_template())
      rule.refuse("a template in validation is not supported", "it is checked first",
                  "give the value");
    if (rule.key == "regex") check_pattern(rule);
  }
}

bool takes_text(const Node& io) {
  const std::string& type = io["type"].text();
  return pattern_of(type) != nullptr || pattern_of(item_type(type)) != nullptr;
}

Node typed_value(const Node& io, Node value) {
  if (value.is_null()) return value;
  const std::string type = io.has("type") ? io["type"].text() : "any";
  const bool is_list = io["isList"].is_true() && io.has("type");
  Node result = converted(io, is_list ? "List[" + type + "]" : type, std::move(value));
  for (Node rule : io["validation"].children) {
    // For a type of text, an option such as 1.10 is compared as text too.
    for (Node& option : rule.children) {
      if (rule.key == "options" && takes_text(io)) option = converted(io, "str", option);
    }
    if (rule.is_null() || passes_rule(rule, result)) continue;
    refuse_value(io, result,
                 fmt::format("it must keep the rule {}: {}", rule.key, plain_text(rule)));
  }
  return result;
}

}  // namespace slipway::polyaxon

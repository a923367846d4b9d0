#include "runfile/reader.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "runfile/words.hpp"
#include "support/text.hpp"
#include "support/yaml_text.hpp"

namespace slipway::runfile {
namespace {

// These count what aliases bring in, each time that they do.
constexpr std::size_t most_values = 20'000;
constexpr std::size_t most_depth = 64;

template <class Number, class... Base>
Json whole_number(std::string_view digits, Base... base) {
  Number number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base...);
  return error == std::errc{} && end == digits.end() ? Json(number) : Json();
}

// Null if it is none. Times such as 1:30, which YAML 1.1 takes for numbers, stay text.
Json yaml_number(const std::string& text) {
  const bool has_sign = text.starts_with('-') || text.starts_with('+');
  const std::string body = text.substr(has_sign ? 1 : 0);
  if (body.find_first_of("0123456789.") != 0) return nullptr;
  const std::string sign = text.starts_with('-') ? "-" : "";
  const std::string digits = replace_all(body, "_", "");
  if (digits.starts_with("0x")) return whole_number<std::int64_t>(sign + digits.substr(2), 16);
  if (digits.starts_with("0b")) return whole_number<std::int64_t>(sign + digits.substr(2), 2);
  if (!digits.contains('.')) {
    return whole_number<std::int64_t>(sign + digits, digits.starts_with('0') ? 8 : 10);
  }
  const bool has_exponent = digits.find_first_of("eE") != std::string::npos;
  if (has_exponent && digits.find_first_of("+-") == std::string::npos) return nullptr;
  return whole_number<double>(sign + digits);
}

Json plain_scalar(const std::string& text) {
  if (text.size() > 64) return text;
  if (is_among(text, "true True TRUE yes Yes YES on On ON")) return true;
  if (is_among(text, "false False FALSE no No NO off Off OFF")) return false;
  const Json number = yaml_number(text);
  return number.is_null() ? Json(text) : number;
}

// JSON is YAML, but for tabs and for characters that are escaped in two halves.
std::string json_as_yaml(std::string_view json) {
  std::string text;
  while (!json.empty()) {
    const bool is_pair = json.starts_with("\\u") && lower_case(json.substr(2, 2)) >= "d8" &&
                         lower_case(json.substr(2, 2)) <= "db";
    const std::size_t escape = is_pair ? 12 : 2;
    const std::string_view piece = json.substr(0, json[0] == '\\' ? escape : 1);
    if (is_pair) {
      text += try_parse_json(fmt::format("\"{}\"", piece)).get<std::string>();
    } else {
      text += piece == "\t" || piece == "\r" ? " " : piece;
    }
    json.remove_prefix(piece.size());
  }
  return text;
}

// Takes the parser's events, and not its tree, so as to count an alias before it is copied.
class Builder : public YAML::EventHandler {
 public:
  Builder(std::string source, bool is_json) : source_(std::move(source)), is_json_(is_json) {}

  Node document;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser answers some stray characters with empty documents for ever.
    if (++documents_ > 100) throw YAML::Exception(mark, "a character is out of place");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(count({.place = place_of(mark)}), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Node node{.place = place_of(mark)};
    if (text.contains('\0') || !is_utf8(text)) {
      node.refuse("cannot read the file", "it is not UTF-8 text", "save it as UTF-8");
    }
    if (tag == "!" || tag == "tag:yaml.org,2002:str") {
      node.scalar = text;
    } else {
      check_tag(node, tag);
      node.scalar = is_json_ ? try_parse_json(text) : plain_scalar(text);
      if (!node.is_text()) node.spelling = text;
    }
    add(count(std::move(node)), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!anchors_.contains(anchor)) {
      throw error_at(place_of(mark), "cannot follow the alias", "it is inside its own anchor",
                     "move it out");
    }
    tally(anchors_[anchor], place_of(mark), open_.size());
    add(anchors_[anchor], YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(empty_list(place_of(mark)), tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(empty_map(place_of(mark)), tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    // A map's key that awaits its value.
    std::optional<Node> key;
    std::set<std::string> keys;
    // The maps that `<<` named.
    std::vector<Node> merged;
  };

  Place place_of(const YAML::Mark& mark) const { return {source_, mark.line + 1}; }

  static void check_tag(const Node& node, const std::string& tag) {
    if (tag == "?" || tag.empty()) return;
    node.refuse("the tag " + tag + " is not supported", "the only tag that is read is !!str",
                "leave it out, or put quotes round a value that starts with !");
  }

  void tally(const Node& node, const Place& place, std::size_t depth) {
    bytes_ += node.text().size() + node.key.size();
    if (++values_ > most_values || bytes_ > 2 * most_text_bytes || depth > most_depth) {
      throw error_at(place, "the file is too large",
                     fmt::format("with its aliases filled in, the limits are {} values, {} levels "
                                 "and 2 MiB of text",
                                 most_values, most_depth),
                     "keep bulky data in a connection or in the image");
    }
    for (const Node& child : node.children) tally(child, place, depth + 1);
  }

  Node count(Node node) {
    tally(node, node.place, open_.size());
    return node;
  }

  void open(Node node, const std::string& tag, YAML::anchor_t anchor) {
    check_tag(node, tag);
    open_.push_back({count(std::move(node)), anchor});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    std::vector<Node> members;
    for (Node& map : done.merged) {
      if (!map.is_map()) map.refuse("cannot merge it", "<< takes maps", "name a map's anchor");
      for (Node& member : map.children) {
        if (done.keys.insert(member.key).second) members.push_back(std::move(member));
      }
    }
    done.node.children.insert(done.node.children.begin(), members.begin(), members.end());
    add(std::move(done.node), done.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) return finish(std::move(node));
    Open& parent = open_.back();
    if (parent.node.is_list()) return parent.node.push(std::move(node));
    if (!parent.key) {
      if (node.kind != Node::Kind::scalar) {
        node.refuse("a key is " + kind_in_words(node), "YAML reads {{ as a map inside a map",
                    "put quotes round a value that starts with {{");
      }
      parent.key = std::move(node);
      return;
    }
    const Node key = *std::exchange(parent.key, std::nullopt);
    if (key.text() == "<<" && !is_json_) {
      if (!node.is_list()) return parent.merged.push_back(std::move(node));
      parent.merged.insert(parent.merged.end(), node.children.begin(), node.children.end());
      return;
    }
    node.key = key.is_text() ? key.text() : key.spelling;
    node.place = key.place;
    if (!parent.keys.insert(node.key).second) {
      node.refuse(node.key + " is given twice", "one would silently replace the other",
                  "remove one of them");
    }
    parent.node.children.push_back(std::move(node));
  }

  void finish(Node node) {
    if (node.is_null()) return;
    if (!document.is_null()) {
      node.refuse("a second document starts here", "a file holds only one",
                  "move it to a file of its own");
    }
    document = std::move(node);
  }

  std::string source_;
  bool is_json_;
  int documents_ = 0;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
};

}  // namespace

Node read_document(const std::string& text, const std::string& source) {
  if (text.size() > most_text_bytes) {
    throw error_at({source}, "the file is too large", "the limit is 1 MiB",
                   "keep bulky data in a connection or in the image");
  }
  const std::string_view body = without_bom(text);
  const bool is_json = Json::accept(body);
  const std::string yaml = ready_for_parser(is_json ? json_as_yaml(body) : std::string(body));
  std::istringstream stream(yaml);
  Builder builder(source, is_json);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) continue;
  } catch (const YAML::Exception& error) {
    throw error_at({source, error.mark.line + 1}, "this is not valid YAML", error.msg,
                   advice_on_yaml(yaml));
  }
  return std::move(builder.document);
}

Node read_json(const std::string& text, const Place& place) {
  if (!Json::accept(text)) return {};
  Node node = read_document(text, place.text());
  make_data(node, place);
  return node;
}

}  // namespace slipway::runfile

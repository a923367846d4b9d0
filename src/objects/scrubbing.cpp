#include "objects/scrubbing.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "objects/conventions.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace slipway::objects {
namespace {

constexpr std::string_view word_ends = " \t\r\n\"'\\,;&";
constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
constexpr std::array<std::string_view, 8> token_starts = {"ya29.",       "AIza", "hf_",   "ghp_",
                                                          "github_pat_", "AKIA", "xoxb-", "eyJ"};
constexpr std::size_t shortest_token = 20;

bool is_set_by_a_tool(const std::string& key) {
  const std::string domain = key.substr(0, key.find('/'));
  return domain.ends_with("k8s.io") || domain.ends_with("kubernetes.io") ||
         domain.ends_with("gke.io") || key == annotation::format || key == annotation::submitter ||
         key == annotation::device;
}

// "key" and "state" are also the names of plain fields in Kubernetes' objects.
bool labels_a_secret(std::string_view name) {
  const std::string word = lower_case(name);
  return word != "key" && word != "state" && (names_a_secret(word) || word.ends_with("privatekey"));
}

struct Span {
  std::size_t start = 0;
  std::size_t end = 0;
};

// Goes through text that may hold shell words, JSON, YAML or Go's values, each quoted in another.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::string scrubbed() const {
    std::string clean;
    std::size_t copied = 0;
    for (std::size_t at = 0; at < text_.size();) {
      const std::size_t end = skip(at, name_letters);
      const Span secret = end > at ? secret_at({at, end}) : Span();
      at = std::max({at + 1, end, secret.end});
      if (secret.start == secret.end) continue;
      clean.append(text_.substr(copied, secret.start - copied)).append(masked);
      copied = secret.end;
    }
    return clean.append(text_.substr(copied));
  }

 private:
  std::string_view from(std::size_t at) const { return text_.substr(std::min(at, text_.size())); }
  std::string_view of(Span span) const { return from(span.start).substr(0, span.end - span.start); }

  std::size_t skip(std::size_t at, std::string_view letters) const {
    return std::min(text_.find_first_not_of(letters, at), text_.size());
  }

  std::size_t reach(std::size_t at, std::string_view letters) const {
    return std::min(text_.find_first_of(letters, at), text_.size());
  }

  // With the backslashes that outer quoting has put before it; empty if there is none.
  std::string_view quote_at(std::size_t at) const {
    const std::size_t mark = skip(at, "\\");
    return from(mark).starts_with('"') || from(mark).starts_with('\'') ? of({at, mark + 1}) : "";
  }

  // A quotation that is never closed goes to the end of its line.
  Span value_at(std::size_t at) const {
    const std::string_view quote = quote_at(at);
    if (quote.empty()) {
      const Span word{at, reach(at, word_ends)};
      return is_scheme(word) ? value_at(skip(word.end, " ")) : word;
    }
    const std::size_t start = at + quote.size();
    for (std::size_t end = start; end < text_.size();) {
      const std::size_t mark = skip(end, "\\");
      // At this depth, a backslash of the value's own is written as twice the quote's length.
      if (from(mark).starts_with(quote.back()) &&
          (mark - end) % (2 * quote.size()) == quote.size() - 1)
        return {start, mark + 1 - quote.size()};
      end = mark + 1;
    }
    return {start, reach(start, "\n")};
  }

  bool is_scheme(Span word) const {
    const std::string name = lower_case(of(word));
    const std::size_t next = skip(word.end, " ");
    return (name == "bearer" || name == "basic" || name == "token") && next == word.end + 1 &&
           next < text_.size();
  }

  // The value that follows a name, as in NAME=VALUE, "NAME": VALUE and --NAME VALUE.
  Span value_of(Span name) const {
    const std::size_t after = name.end + quote_at(name.end).size();
    const std::size_t sign = skip(after, " ");
    if (from(sign).starts_with('=')) return value_at(sign > after ? skip(sign + 1, " ") : sign + 1);
    if (!labels_a_secret(of(name))) return {};
    if (from(after).starts_with(':')) {
      const std::size_t start = skip(after + 1, " [");
      return from(start).starts_with('{') ? Span() : value_at(start);
    }
    const std::size_t next = skip(after, ", ");
    if (of(name).starts_with('-') && next > after && !from(next).starts_with('-'))
      return value_at(next);
    // A variable, as {"name": NAME, "value": VALUE}.
    const std::size_t key = next + quote_at(next).size();
    const std::size_t key_end = skip(key, name_letters);
    const std::size_t colon = key_end + quote_at(key_end).size();
    if (lower_case(of({key, key_end})) != "value" || !from(colon).starts_with(':')) return {};
    return value_at(skip(colon + 1, " "));
  }

  // The secret that this name is, starts or announces; empty if there is none.
  Span secret_at(Span name) const {
    const std::string_view rest = from(name.start);
    if (std::ranges::any_of(token_starts, [&](auto start) { return rest.starts_with(start); })) {
      const Span word{name.start, reach(name.start, word_ends)};
      if (of(word).size() >= shortest_token) return word;
    }
    if (rest.starts_with("PRIVATE KEY-----")) {
      const std::size_t start = skip(name.end + 4, "-");
      const std::size_t end = std::min(text_.find("-----END", start), text_.size());
      // The same words close the block.
      const std::size_t dashes = text_.rfind("-----", name.start);
      if (from(dashes).starts_with("-----BEGIN")) return {start, end};
    }
    if (from(name.end).starts_with("://")) {
      const std::size_t host = name.end + 3;
      const std::size_t at = of({host, reach(host, "/ \t\r\n\"")}).rfind('@');
      return at == std::string_view::npos ? Span() : Span{host, host + at};
    }
    if (lower_case(of(name)) == "bearer" && is_scheme(name)) return value_at(name.end + 1);
    return names_a_secret(of(name)) || labels_a_secret(of(name)) ? value_of(name) : Span();
  }

  std::string_view text_;
};

}  // namespace

void scrub(Json& value) {
  if (value.is_string()) value = Scanner(value.get_ref<const std::string&>()).scrubbed();
  if (!value.is_structured()) return;
  for (const char* name : {"annotations", "volumeAttributes"}) {
    if (!field(value, {name}).is_object()) continue;
    for (const auto& item : value[name].items()) {
      if (!is_set_by_a_tool(item.key()) && item.key() != "bucketName") item.value() = masked;
    }
  }
  for (const auto& item : value.items()) {
    if (item.value().is_string() && labels_a_secret(item.key())) item.value() = masked;
    scrub(item.value());
  }
}

}  // namespace slipway::objects

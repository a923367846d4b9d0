#include "cloud/routes.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "cloud/refusal.hpp"
#include "cloud/schema.hpp"

namespace slipway::sandbox {
namespace {

constexpr std::int64_t largest_page = 500;

bool passes_term(std::string term, const Json& item) {
  std::erase_if(term, [](char c) { return std::string_view("()\"' ").contains(c); });
  const auto sign = term.find_first_of("=:");
  if (sign == std::string::npos || term.find_first_of("=:!<>*", sign + 1) != std::string::npos ||
      term.find_first_of("!<>") != std::string::npos) {
    throw invalid("The sandbox knows only filters of FIELD=VALUE joined by OR, not \"{}\".", term);
  }
  const Json* value = &item;
  for (const auto& key : split(term.substr(0, sign), '.')) value = &field(*value, {key});
  return std::ranges::contains(split(term.substr(sign + 1), '|'), text_field(*value, {}));
}

// Copies into `into` what one path of a partial response selects.
void copy_selected(const Json& from, std::string_view path, Json& into) {
  if (from.is_array()) {
    for (std::size_t i = 0; i < from.size(); ++i) copy_selected(from[i], path, into[i]);
    return;
  }
  const std::string key(path.substr(0, path.find('/')));
  if (into.is_null()) into = Json::object();
  if (!from.contains(key)) return;
  if (key.size() == path.size()) {
    into[key] = from[key];
  } else {
    copy_selected(from[key], path.substr(key.size() + 1), into[key]);
  }
}

}  // namespace

std::string RoutedCall::parameter(const std::string& name, const std::string& otherwise) const {
  const auto found = call.query.find(name);
  return found == call.query.end() ? otherwise : found->second;
}

Json RoutedCall::body(std::string_view message) const {
  return checked_body(message, call.body, is_beta());
}

bool passes_filter(const RoutedCall& routed, const Json& item) {
  const auto terms =
      split(replace_all(replace_all(routed.parameter("filter"), " eq ", "="), " OR ", "\n"), '\n');
  return terms.empty() ||
         std::ranges::any_of(terms, [&](const auto& term) { return passes_term(term, item); });
}

Json with_asked_fields(const RoutedCall& routed, Json reply) {
  const std::string fields = routed.parameter("fields");
  if (fields.empty()) return reply;
  if (!slipway::is_alphanumeric(fields, ",/"))
    throw Refusal(Code::unimplemented, "The sandbox knows only fields that are written as a/b,c.");
  Json selected;
  for (const std::string& path : split(fields, ',')) copy_selected(reply, path, selected);
  return selected;
}

// A page's token is the last name of the page before it.
Json page_of(const RoutedCall& routed, const std::string& key, const std::vector<Json>& items) {
  const auto asked =
      parse_integer(routed.parameter("maxResults", routed.parameter("pageSize", "0"))).value_or(-1);
  if (asked < 0 || (asked > largest_page && routed.call.service == "compute")) {
    throw invalid("Invalid value for the page size. Must be 0 to {}.", largest_page);
  }
  std::map<std::string, const Json*> remaining;
  for (const auto& item : items) {
    const auto name = text_field(item, {"name"});
    if (name > routed.parameter("pageToken") && passes_filter(routed, item))
      remaining[name] = &item;
  }
  Json reply = Json::object();
  for (const auto& [name, item] : remaining) {
    if (std::ssize(reply[key]) == (asked == 0 ? largest_page : asked)) {
      reply["nextPageToken"] = text_field(reply[key].back(), {"name"});
      break;
    }
    reply[key].push_back(*item);
  }
  return reply;
}

std::string fingerprint_of(const Json& value) {
  return sha256_hex(compact_json(value)).substr(0, 8);
}

std::string new_id(const RoutedCall& routed) {
  return sha256_hex(
      fmt::format("{} {}", routed.time.time_since_epoch().count(), ++routed.cloud.serial));
}

std::string new_numeric_id(const RoutedCall& routed) {
  return std::to_string(std::stoull(new_id(routed).substr(0, 15), nullptr, 16));
}

std::string operation_name(Time time, const std::string& id) {
  const auto since_epoch = std::chrono::duration_cast<Duration>(time.time_since_epoch());
  return fmt::format("operation-{}-{}-{}", since_epoch.count(), id.substr(0, 8), id.substr(8, 8));
}

const ResourceOperation& begin_resource_operation(const RoutedCall& routed,
                                                  const Resource& resource) {
  return routed.cloud.resource_operations.emplace_back(
      ResourceOperation{.name = operation_name(routed.time, new_id(routed)),
                        .id = new_numeric_id(routed),
                        .deletes = resource.phase == Phase::stopping,
                        .kind = resource.kind,
                        .region = resource.region,
                        .target = resource.name,
                        .target_id = resource.id,
                        .request_id = routed.parameter("requestId"),
                        .started = routed.time,
                        .due = routed.time + routed.delays.resource});
}

Json show_long_operation(const ResourceOperation& operation, const std::string& parent,
                         const Json& result) {
  Json shown;
  shown["name"] = parent + "operations/" + operation.name;
  if (!operation.done) return shown;
  shown["done"] = true;
  if (operation.deletes) {
    shown["response"]["@type"] = "type.googleapis.com/google.protobuf.Empty";
  } else {
    shown["response"] = result;
  }
  return shown;
}

}  // namespace slipway::sandbox

#include "decide/recovery/destinations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unique.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::recovery {
namespace {

constexpr std::size_t longest_address = 2000;
constexpr std::size_t most_destinations = 100;
constexpr std::size_t most_to_notify = 10;

std::string test_key(const std::string& name) { return "test.slipway/" + name; }
std::string delivery_key(const std::string& name) { return "last.slipway/" + name; }

Json stored_form(const Destination& it) {
  Json form = {{"format", 1}, {"queues", it.queues}, {"since", it.since}, {"cluster", it.cluster}};
  if (it.hears_health) form["health"] = true;
  return form;
}

// Neither object is written whole, so that two administrators cannot undo each other's work.
std::string plan_key(plan::Plan& steps, const k8s::Ref& ref,
                     const std::optional<k8s::ConfigMap>& object, const std::string& name,
                     const std::string& value, plan::Step step) {
  if (object && value_of(object->data, name) == value) return "";
  if (!object) {
    step.after.push_back(
        add_once(steps, {ref.label(), "create " + ref.label(), "the cluster has no destination yet",
                         plan::ApplyObject{k8s::make(ref, nullptr)}}));
  }
  step.action = plan::PatchObject{ref, {{"data", {{name, value}}}}};
  return add_once(steps, std::move(step));
}

std::string queues_text(const Destination& destination) {
  return destination.serves(every_queue) ? "all" : joined(destination.queues, ", ");
}

}  // namespace

bool Destination::serves(const std::string& queue) const {
  return std::ranges::contains(queues, every_queue) || std::ranges::contains(queues, queue);
}

Destinations destinations_in(const k8s::ConfigMap& map) {
  Destinations destinations;
  for (const auto& [name, text] : map.data) {
    const Json stored = try_parse_json(text);
    Destination& it = destinations[name];
    if (integer_field(stored, {"format"}) == 1) it = decode<Destination>(stored);
    if (const Json last = try_parse_json(map.annotation(delivery_key(name))); last.is_object())
      it.last = decode<Delivery>(last);
    it.test = map.annotation(test_key(name));
  }
  return destinations;
}

Destinations destinations_among(const std::map<std::string, k8s::ConfigMap>& maps) {
  return destinations_in(value_of(maps, destinations_map.name));
}

const Destination& require(const Destinations& destinations, const std::string& name) {
  if (destinations.contains(name)) return destinations.at(name);
  const auto names = std::ranges::to<Names>(std::views::keys(destinations));
  throw Error(
      ErrorCode::not_found, fmt::format("destination \"{}\" was not found", name),
      names.empty() ? "the cluster has none"
                    : "the cluster has " + quoted_names(nearest(name, names, 8)),
      "check the name, or have an administrator run `slipway destination create " + name + "`");
}

void check_serves(const Destinations& destinations, const std::string& name,
                  const std::string& queue) {
  const Destination& destination = require(destinations, name);
  if (destination.serves(queue)) return;
  throw Error(ErrorCode::permission_denied,
              fmt::format("queue \"{}\" may not use destination \"{}\"", queue, name),
              destination.queues.empty() ? "it is for no queue"
                                         : "it is only for " + quoted_names(destination.queues),
              fmt::format("have an administrator run `slipway destination update {} --queue {}`",
                          name, joined(destination.queues + Names{queue}, ",")));
}

void check_destination_name(const std::string& name) {
  if (is_address(name)) {
    throw usage_error("cannot use an address as a destination's name",
                      "everybody can read the name, and the address is a secret",
                      "choose a name, and give the address on stdin or with --file");
  }
  k8s::check_name("destination", name, 40);
}

void check_address(const std::string& address) {
  const auto refusal = [](const std::string& cause, const std::string& next) {
    return usage_error("cannot use the webhook's address", cause, next);
  };
  const std::string give_one = "give one such as https://hooks.example.com/PATH";
  const auto is_visible = [](char letter) { return letter > ' ' && letter < '\x7f'; };
  if (address.empty()) throw refusal("it is empty", give_one);
  if (address.size() > longest_address || !std::ranges::all_of(address, is_visible))
    throw refusal("it is not one word of up to 2000 ASCII characters", give_one);
  const bool is_encrypted = address.starts_with("https://");
  if (!is_encrypted && !address.starts_with("http://"))
    throw refusal("it does not start with https://", give_one);
  const std::string rest = address.substr(address.find("//") + 2);
  const std::string place = lower_case(rest.substr(0, rest.find_first_of("/?#")));
  const Names parts = split(place, ':');
  const auto port = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 443;
  if (parts.empty() || parts.size() > 2 || !is_lower_word(parts[0], ".-", 253) || port < 1 ||
      port > 65535)
    throw refusal("it does not go on with a host's name and perhaps a port", give_one);
  const std::string& host = parts[0];
  if (host == "localhost" || host.starts_with("127.")) {
    throw refusal("notices are sent from a pod, which cannot reach this machine's loopback",
                  "run the receiver in the cluster, and give "
                  "http://SERVICE.NAMESPACE.svc.cluster.local:PORT/");
  }
  if (!is_encrypted && !host.ends_with(".svc.cluster.local")) {
    throw refusal("it would leave the cluster unencrypted",
                  "use https; plain http is only for SERVICE.NAMESPACE.svc.cluster.local");
  }
}

bool is_address(const std::string& text) { return text.contains('/'); }

Names parse_notify(const Names& values) {
  Names notify;
  for (const std::string& value : values) {
    if (is_address(value)) {
      check_address(value);
      notify.push_back(value);
      continue;
    }
    for (const std::string& item : split(value, ',')) {
      const std::string name(trim(item));
      check_destination_name(name);
      notify.push_back(name);
    }
  }
  keep_first_of_each(notify);
  if (notify.size() <= most_to_notify) return notify;
  throw usage_error(fmt::format("cannot notify {} destinations", notify.size()),
                    fmt::format("the limit is {}", most_to_notify), "leave some out");
}

Names destination_names(const Names& notify) {
  return list_of(notify, [](const std::string& it) {
    return is_address(it) ? "webhook-" + sha256_hex(it).substr(0, 8) : it;
  });
}

void plan_destination(plan::Plan& steps, const StoredDestinations& stored, const std::string& name,
                      const Destination& destination, const std::string& address) {
  if (stored.map && !stored.map->data.contains(name) &&
      stored.map->data.size() >= most_destinations) {
    throw Error(ErrorCode::failed_precondition, "cannot store another destination",
                fmt::format("a cluster can have {}", most_destinations),
                "remove one with `slipway destination delete`");
  }
  std::string kept;
  if (!address.empty()) {
    kept = plan_key(
        steps, addresses_secret, stored.secret, name, base64(address),
        {"address/" + name, "store the address of destination " + name, "it is kept in a Secret"});
  }
  plan_key(steps, destinations_map, stored.map, name, compact_json(stored_form(destination)),
           {.id = "destination/" + name,
            .summary = "allow destination " + name,
            .reason = "its queues are to be: " + queues_text(destination) +
                      (destination.hears_health ? "; it is to get health findings" : ""),
            .after = {kept}});
}

plan::Plan plan_destination_removal(const StoredDestinations& stored, const std::string& name) {
  plan::Plan steps;
  Json patch = {{"data", {{name, nullptr}}}};
  // The address goes first, since one that had no entry could not be listed.
  if (stored.secret && stored.secret->data.contains(name)) {
    add(steps, {"address/" + name, "delete the address of destination " + name, "you named it",
                plan::PatchObject{addresses_secret, patch}});
  }
  if (stored.map && stored.map->data.contains(name)) {
    patch["metadata"]["annotations"] = {{test_key(name), nullptr}, {delivery_key(name), nullptr}};
    add(steps, {"destination/" + name, "delete destination " + name, "you named it",
                plan::PatchObject{destinations_map, patch}, all_ids(steps)});
  }
  return steps;
}

Json test_request(const std::string& name, const std::string& id) {
  Json patch;
  patch["metadata"]["annotations"][test_key(name)] = id;
  return patch;
}

Json delivery_report(const std::string& name, const Delivery& delivery, bool was_test) {
  Json patch;
  Json& annotations = patch["metadata"]["annotations"];
  annotations[delivery_key(name)] =
      compact_json({{"time", delivery.time}, {"problem", delivery.problem}});
  if (was_test) annotations[test_key(name)] = nullptr;
  return patch;
}

Json to_json(const std::string& name, const Destination& destination) {
  const Delivery last = destination.last.value_or(Delivery());
  return {{"name", name},
          {"queues", destination.queues},
          {"health", destination.hears_health},
          {"created", text_or_null(destination.since)},
          {"last_post", text_or_null(last.time)},
          {"last_problem", text_or_null(last.problem)}};
}

std::string to_table(const Destinations& destinations) {
  console::Table rows = {{"NAME", "QUEUES", "HEALTH", "LAST POST", "PROBLEM"}};
  for (const auto& [name, destination] : destinations) {
    const Delivery last = destination.last.value_or(Delivery());
    rows.push_back({name, console::or_dash(queues_text(destination)),
                    destination.hears_health ? "on" : "off", console::or_dash(last.time),
                    console::or_dash(last.problem)});
  }
  return console::format_table(rows);
}

}  // namespace slipway::recovery

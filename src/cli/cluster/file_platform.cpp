#include "cli/cluster/file_platform.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "cli/queue/queue_flags.hpp"
#include "cli/storage/storage_flags.hpp"
#include "cli/target.hpp"
#include "formats/polyaxon/platform.hpp"
#include "formats/polyaxon/references.hpp"

namespace slipway::cli {
namespace {

class PlatformReader {
 public:
  using Shape = yaml::Node::Kind;

  PlatformReader(const FileReader& reader, const yaml::Node& document)
      : reader_(reader), document_(document) {}

  platform::Platform run() {
    const auto is_given = [&](const std::string& key) {
      return std::ranges::contains(document_.members, key, &yaml::Member::key);
    };
    const bool declares_platform = std::ranges::any_of(
        platform_keys(),
        [&](const std::string& key) { return key != "unmanaged" && is_given(key); });
    read_unmanaged(declares_platform);
    if (!declares_platform) return std::move(platform_);
    for (const yaml::Member& entry : list("storage", "- {name: data, type: gcsfuse, ...}"))
      read_entry(entry, &PlatformReader::read_storage);
    for (const yaml::Member& entry : list("destinations", "- {name: chat, address-env: HOOK}"))
      read_entry(entry, &PlatformReader::read_destination);
    if (!document_["rates"].is_null())
      platform_.rates = prices::own_rates_from(to_json(document_["rates"]), reader_.path());
    read_polyaxons(reader_.document(yaml::Dialect::polyaxon));
    return std::move(platform_);
  }

 private:
  std::vector<yaml::Member> list(const std::string& key, const std::string& example) const {
    return reader_.entries(document_, key, Shape::list, "write each entry as `" + example + "`");
  }

  // A flag's own error does not say which of the file's entries is meant.
  void read_entry(const yaml::Member& entry, void (PlatformReader::*read)(const yaml::Member&)) {
    try {
      (this->*read)(entry);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::usage) throw;
      throw reader_.mistake(fmt::format("line {}: {}", entry.line, error.sentence()), error.next());
    }
  }

  void check_is_new(bool is_new, const std::string& noun, const std::string& name) const {
    if (is_new) return;
    throw reader_.mistake(fmt::format("the {} \"{}\" is there twice", noun, name), "rename one");
  }

  void read_unmanaged(bool declares_platform) {
    platform_.managed = platform::kinds_managed(declares_platform);
    const std::vector<std::string>& names = platform::kind_names();
    for (const yaml::Member& entry : list("unmanaged", "- presets")) {
      const auto found = std::ranges::find(names, entry.value->as_typed());
      if (found == names.end()) {
        throw reader_.mistake(fmt::format("line {}: that cannot be unmanaged", entry.line),
                              "choose from " + joined(names, ", "));
      }
      platform_.managed.erase(static_cast<platform::Kind>(found - names.begin()));
    }
  }

  void read_storage(const yaml::Member& entry) {
    const Flags flags = storage_creating_flags() + Flags{{"existing"}, {"zone", "ZONE"}};
    Given given = reader_.given_by(*entry.value, flags);
    if (!given.contains("name")) throw reader_.mistake("a Storage has no name", "add `name: data`");
    if (given.contains("manifest")) given["manifest"] = {reader_.beside(given["manifest"].back())};
    const Arguments arguments(given, flags);
    storage::Request request = storage_request_of(arguments, !arguments.has("existing"));
    request.zone = arguments.text("zone");
    if (arguments.has("zone")) check_target_part("zone", request.zone);
    check_is_new(find_named(platform_.storages, request.name) == nullptr, "storage", request.name);
    for (const storage::Request& other : platform_.storages) {
      if (!request.creates || !other.creates || other.type != request.type ||
          other.source != request.source) {
        continue;
      }
      throw reader_.mistake(fmt::format(R"("{}" and "{}" would both create {} {})", other.name,
                                        request.name, request.type.noun, request.source),
                            "give one of them `existing: true`");
    }
    platform_.storages.push_back(std::move(request));
  }

  // The file is shared, so it says only where the address is.
  void read_destination(const yaml::Member& entry) {
    const Flags flags =
        Flags{name_flag("destination"), {"address-env", "NAME"}, {"address-file", "FILE"}} +
        destination_settings("");
    const Arguments arguments(reader_.given_by(*entry.value, flags), flags);
    if (!arguments.has("name"))
      throw reader_.mistake("a destination has no name", "add `name: chat`");
    platform::Destination destination{.name = arguments.text("name")};
    recovery::check_destination_name(destination.name);
    check_is_new(find_named(platform_.destinations, destination.name) == nullptr, "destination",
                 destination.name);
    destination.queues = allowed_queues(arguments).value_or(recovery::Names{k8s::local_queue_name});
    destination.hears_health = arguments.text("health") == "on";
    arguments.forbid_together("address-env", "address-file");
    const bool is_in_file = arguments.has("address-file");
    const std::string place = arguments.text(is_in_file ? "address-file" : "address-env");
    if (place.contains("://") || place.empty()) {
      throw usage_error("cannot use destination \"" + destination.name + "\"",
                        "the file must say where its address is, and not hold that secret",
                        "give it `address-env: VARIABLE` or `address-file: PATH`");
    }
    destination.origin = is_in_file ? reader_.beside(place) : "the variable " + place;
    const std::string text = is_in_file ? read_file_if_present(destination.origin).value_or("")
                                        : environment(place.c_str());
    destination.address = trim(without_bom(text));
    if (!destination.address.empty()) recovery::check_address(destination.address);
    platform_.destinations.push_back(std::move(destination));
  }

  // A document's text, and the file that it is in. A single line of text names a file.
  std::pair<std::string, std::string> source_in(const yaml::Member& entry, bool keeps_lines) const {
    if (entry.value->is_null()) {
      throw reader_.mistake(fmt::format("line {}: {} has no value", entry.line, entry.key),
                            "give it the document, or the path of its file");
    }
    if (!entry.value->scalar.is_string()) return {as_document(entry, keeps_lines), reader_.path()};
    const std::string text = entry.value->as_typed();
    if (text.contains('\n') || trim(text).starts_with('{'))
      return {text, entry.key + " in " + reader_.path()};
    try {
      return {read_file(reader_.beside(text)), reader_.beside(text)};
    } catch (const Error& error) {
      throw reader_.mistake(fmt::format("line {}: {}", entry.line, error.sentence()),
                            "give a path from this file's folder");
    }
  }

  void read_polyaxons(const yaml::Node& document) {
    const std::string advice = "write each as `NAME: PATH`, or put its document under `NAME:`";
    for (const yaml::Member& entry : reader_.entries(document, "presets", Shape::map, advice)) {
      k8s::check_label_name("preset", entry.key);
      const auto [text, source] = source_in(entry, true);
      platform_.presets[entry.key] = polyaxon::parse_preset(entry.key, text, source).document;
    }
    for (const yaml::Member& entry : reader_.entries(document, "components", Shape::map, advice)) {
      const std::string key = polyaxon::component_key(entry.key, {reader_.path(), entry.line});
      check_is_new(!platform_.components.contains(key), "component", entry.key);
      // Its text is what is stored, so that must not depend on its place in the file.
      const auto [text, source] = source_in(entry, false);
      platform_.components[key] = polyaxon::component_document(text, source);
    }
    for (const yaml::Member& entry : reader_.entries(document, "connections", Shape::list,
                                                     "write each as `- {name: hub, kind: ...}`")) {
      read_entry(entry, &PlatformReader::read_connection);
    }
  }

  // Beside `queue` or `namespace`, an entry is one connection, or has a `file` of them.
  void read_connection(const yaml::Member& entry) {
    const Flags flags = {{"queue", "LIST"}, {"namespace", "NAME"}, {"file", "FILE"}};
    yaml::Node place = *entry.value;
    yaml::Node rest = *entry.value;
    const auto is_place = [&](const yaml::Member& it) { return find_named(flags, it.key); };
    std::erase_if(place.members, std::not_fn(is_place));
    std::erase_if(rest.members, is_place);
    const Arguments arguments(reader_.given_by(place, flags), flags);
    arguments.forbid_together("queue", "namespace");
    if (arguments.has("file") && !rest.members.empty()) {
      throw usage_error("a connection has both `file` and `" + rest.members.front().key + "`",
                        "the file has the whole of its connections", "leave one out");
    }
    const std::string name_space =
        arguments.text_if_given("namespace").value_or(k8s::default_namespace);
    k8s::check_label_name("namespace", name_space);
    const bool is_in_file = arguments.has("file");
    const std::string source = is_in_file ? reader_.beside(arguments.text("file")) : reader_.path();
    const std::string text =
        is_in_file ? read_file(source)
                   : as_document({"", entry.line, std::make_shared<yaml::Node>(std::move(rest))});
    const std::vector<std::string> users = arguments.items("queue");
    if (users.empty() && !(*entry.value)["queue"].is_null())
      throw usage_error("a connection is for no queue", "its `queue` is empty", "name one");
    for (const polyaxon::Connection& it : polyaxon::parse_connections(text, source)) {
      if (users.empty()) platform_.connections.push_back({"", name_space, it.name, it.document});
      for (const std::string& queue : users) {
        k8s::check_name("queue", queue, 40);
        platform_.connections.push_back({queue, "", it.name, it.document});
      }
      if (platform_.connections.size() <= 20'000) continue;
      throw usage_error("there are too many connections",
                        "the limit is 20,000, counted once for each queue that has one",
                        "leave some out");
    }
  }

  const FileReader& reader_;
  const yaml::Node& document_;
  platform::Platform platform_;
};

}  // namespace

const std::vector<std::string>& platform_keys() {
  static const std::vector<std::string> keys = {
      "storage", "presets", "components", "connections", "destinations", "rates", "unmanaged"};
  return keys;
}

platform::Platform read_platform(const FileReader& reader, const yaml::Node& document) {
  return PlatformReader(reader, document).run();
}

}  // namespace slipway::cli

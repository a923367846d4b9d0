#include "io/kube/kubeconfig_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <set>

#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/unique.hpp"
#include "base/view.hpp"
#include "base/yaml/tree.hpp"
#include "base/yaml/yaml.hpp"

namespace slipway::kube {
namespace {

constexpr const char* repair = "repair the file, or point KUBECONFIG at another";

Error not_a_kubeconfig(const Path& path, const std::string& cause) {
  return {ErrorCode::invalid_input, path.string() + " is not a kubeconfig", cause, repair};
}

// A missing list is an empty one.
bool is_list_of(const Json& list, const std::function<bool(const Json&)>& is_item) {
  return list.is_null() || (list.is_array() && std::ranges::all_of(list, is_item));
}

Json content_of(const std::string& text, const Path& path) try {
  const auto documents = yaml::read(text, {.is_lenient = true, .stops_after_first = true});
  if (documents.empty()) return Json::object();
  Json config = yaml::to_json(*documents[0].value);
  if (!config.is_object()) throw not_a_kubeconfig(path, "it must hold one YAML mapping");
  return config;
} catch (const yaml::Mistake& mistake) {
  const Error error = mistake.in(path.string());
  throw Error(error.code(), error.what(), error.cause(), error.next() + "; " + repair);
}

std::vector<Entry> entries_of(const Json& config, const Path& path) {
  std::vector<Entry> found;
  for (const std::string kind : {"cluster", "context", "user"}) {
    const auto is_entry = [&](const Json& entry) {
      const Json& settings = field(entry, {kind});
      return (entry.is_null() || entry.is_object()) && (settings.is_null() || settings.is_object());
    };
    const Json& entries = field(config, {kind + "s"});
    if (!is_list_of(entries, is_entry)) {
      throw not_a_kubeconfig(path, fmt::format("its {}s are not a list of mappings", kind));
    }
    std::set<std::string> names;
    for (const Json& entry : entries) {
      const Json& given = field(entry, {"name"});
      if (!given.is_null() && !given.is_string()) {
        throw not_a_kubeconfig(
            path, fmt::format("the name of one of its {}s is not text, and needs quotes", kind));
      }
      const std::string name = text_field(given, {});
      if (!names.insert(name).second) {
        throw not_a_kubeconfig(path, fmt::format("it has two {}s called \"{}\"", kind, name));
      }
      found.push_back({field(entry, {kind}), path, kind, name});
    }
  }
  return found;
}

// Kubeconfigs joined with `cat` have repeated keys or several documents. kubectl ignores the logins
// in those, and a rewrite would lose them.
bool has_unread_parts(const std::string& text, const Json& content) try {
  return yaml::read(text).size() > (content.empty() ? 0 : 1);
} catch (const yaml::Mistake&) {
  return true;
}

}  // namespace

Error Entry::mistake(const std::string& cause, const std::string& next) const {
  return {ErrorCode::invalid_input,
          fmt::format("cannot use {} \"{}\" of {}", kind, name, file.string()), cause, next};
}

std::string Entry::text(const std::string& key) const {
  const Json& value = field(settings, {key});
  if (value.is_null() || value.is_string()) return text_field(value, {});
  throw mistake(fmt::format("its {} is not text", key), "put quotes round it");
}

std::vector<std::string> Entry::texts(const std::string& key) const {
  const Json& list = field(settings, {key});
  if (!is_list_of(list, [](const Json& item) { return item.is_null() || item.is_string(); })) {
    throw mistake(fmt::format("its {} is not a list of text", key),
                  "write a list, with quotes round any number or boolean");
  }
  return decode<std::vector<std::string>>(list);
}

bool Entry::flag(const std::string& key) const {
  const Json& value = field(settings, {key});
  if (value.is_null() || value.is_boolean()) return value == true;
  throw mistake(fmt::format("its {} is neither true nor false", key),
                "write true or false, without quotes");
}

Entry Entry::part(const std::string& key) const {
  const Json& value = field(settings, {key});
  if (value.is_null() || value.is_object()) return {value, file, kind, name};
  throw mistake(fmt::format("its {} is not a mapping", key), repair);
}

std::vector<Entry> Entry::parts(const std::string& key) const {
  const Json& list = field(settings, {key});
  if (!is_list_of(list, &Json::is_object)) {
    throw mistake(fmt::format("its {} is not a list of mappings", key), repair);
  }
  return list_of(list, [&](const Json& item) { return Entry{item, file, kind, name}; });
}

Path Entry::path(const std::string& key) const {
  const Path given = text(key);
  return given.empty() || given.is_absolute() ? given
                                              : (file.parent_path() / given).lexically_normal();
}

std::string Entry::pem(const std::string& key, const std::string& data_key) const {
  const std::string data = text(data_key);
  const Path named = path(key);
  try {
    if (!data.empty()) return from_base64(data, "its " + data_key);
    return named.empty() ? "" : read_file(named);
  } catch (const Error& error) {
    throw mistake(error.sentence(), "correct its " + (data.empty() ? key : data_key));
  }
}

std::vector<Path> kubeconfig_files() {
  std::vector<Path> files;
  for (const auto& name : split(environment("KUBECONFIG"), ':')) {
    if (!name.empty()) files.push_back(std::filesystem::absolute(name));
  }
  if (files.empty()) files.push_back(home_dir() / ".kube" / "config");
  return files;
}

Kubeconfig::Kubeconfig() {
  for (const Path& path : kubeconfig_files()) {
    const Json config = content_of(read_file_if_present(path).value_or(""), path);
    append_all(entries_, entries_of(config, path));
  }
}

std::optional<Entry> Kubeconfig::find(const std::string& kind, const std::string& name) const {
  for (const Entry& entry : entries_) {
    if (entry.kind == kind && entry.name == name) return entry;
  }
  return std::nullopt;
}

std::vector<std::string> Kubeconfig::names(const std::string& kind) const {
  std::vector<std::string> found;
  for (const Entry& entry : entries_) {
    if (entry.kind == kind) found.push_back(entry.name);
  }
  keep_first_of_each(found);
  return found;
}

Entry Kubeconfig::require(const std::string& kind, const std::string& name) const {
  if (auto entry = find(kind, name)) return *entry;
  const std::vector<std::string> others = names(kind);
  throw Error(ErrorCode::not_found, fmt::format("the kubeconfig has no {} \"{}\"", kind, name),
              others.empty() ? "it has none at all"
                             : "the nearest are " + joined(nearest(name, others, 5), ", "),
              "check --context and KUBECONFIG");
}

void edit_kubeconfig(const Path& path, const std::function<void(Json&)>& edit) {
  if (is_other(path))
    throw Error(ErrorCode::invalid_input, "cannot write " + path.string(), "it is not a file",
                repair);
  // The folder is locked, because the file gets replaced and FILE.lock belongs to kubectl.
  create_directories(path.parent_path());
  const Descriptor folder(::open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  ::flock(folder.get(), LOCK_EX);

  const std::string text = read_file_if_present(path).value_or("");
  const Json before = content_of(text, path);
  entries_of(before, path);
  Json config = before;
  edit(config);
  if (config == before) return;
  if (has_unread_parts(text, before)) {
    const std::string copy = fmt::format("{}.{}.bak", path.string(), sha256_hex(text).substr(0, 8));
    write_private_file(copy, text);
    console::warn(fmt::format(
        "{} had repeated keys or a second document, which kubectl passes over; {} keeps them",
        path.string(), copy));
  }
  write_private_file(path, to_yaml(config));
}

Json& entry_in(Json& config, const std::string& kind, const std::string& name) {
  Json& entries = config[kind + "s"];
  for (Json& entry : entries) {
    if (text_field(entry, {"name"}) == name) return entry[kind];
  }
  return entries.emplace_back(Json{{"name", name}})[kind];
}

}  // namespace slipway::kube

#include "kube/kubeconfig.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "http/url.hpp"
#include "kube/exec_plugin.hpp"
#include "support/console.hpp"
#include "support/encoding.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"
#include "support/yaml.hpp"

namespace slipway::kube {
namespace {

// The files of KUBECONFIG in order, or else the one in the home folder.
std::vector<Path> kubeconfig_files() {
  std::vector<Path> files;
  for (const auto& name : split(environment("KUBECONFIG"), ':')) {
    if (!name.empty()) files.push_back(std::filesystem::absolute(name));
  }
  if (files.empty()) files.push_back(home_dir() / ".kube" / "config");
  return files;
}

Json read_kubeconfig(const Path& path) {
  constexpr const char* repair = "repair the file, or point KUBECONFIG at another";
  std::vector<Json> documents;
  try {
    documents = parse_yaml(read_file_if_present(path).value_or(""), path.string());
  } catch (const Error& error) {
    throw Error(error.what(), error.cause(), repair);
  }
  if (documents.empty()) return Json::object();
  if (documents.size() > 1 || !documents[0].is_object()) {
    throw Error(path.string() + " is not a kubeconfig", "it must hold one YAML mapping", repair);
  }
  for (const std::string kind : {"cluster", "context", "user"}) {
    const auto is_entry = [&](const Json& entry) {
      const Json& settings = field(entry, {kind});
      return entry.is_object() && (settings.is_null() || settings.is_object());
    };
    const Json& entries = field(documents[0], {kind + "s"});
    if (entries.is_null() || (entries.is_array() && std::ranges::all_of(entries, is_entry)))
      continue;
    throw Error(path.string() + " is not a kubeconfig",
                fmt::format("its {}s are not a list of mappings", kind), repair);
  }
  return documents[0];
}

// A cluster, user or context, with the folder that its relative paths start from.
struct Entry {
  Json settings;
  Path folder;

  // Given inline as KEY-data, or in the file that KEY names.
  std::string pem(const std::string& key) const {
    if (const auto data = text_field(settings, {key + "-data"}); !data.empty()) {
      return from_base64(data, "the kubeconfig's " + key + "-data");
    }
    const std::string file = text_field(settings, {key});
    return file.empty() ? "" : read_file(folder / file);
  }

  void refuse(const std::string& key) const {
    if (!settings.contains(key)) return;
    throw Error("cannot use this kubeconfig context", "slipway does not support its " + key,
                "use a context with a token, a client certificate or an exec plugin");
  }
};

// As in kubectl, the first file to define a name wins.
Entry find_entry(const std::string& kind, const std::string& name) {
  std::vector<std::string> others;
  for (const Path& path : kubeconfig_files()) {
    const Json config = read_kubeconfig(path);
    for (const Json& entry : field(config, {kind + "s"})) {
      others.push_back(text_field(entry, {"name"}));
      if (others.back() == name) return {field(entry, {kind}), path.parent_path()};
    }
  }
  throw Error(fmt::format("the kubeconfig has no {} \"{}\"", kind, name),
              others.empty()
                  ? "it has none at all"
                  : fmt::format("the nearest are {}", fmt::join(nearest(name, others, 5), ", ")),
              "check --context and KUBECONFIG");
}

Endpoint endpoint_of(const Entry& cluster) {
  cluster.refuse("tls-server-name");
  Endpoint endpoint{
      .url = text_field(cluster.settings, {"server"}),
      .route = {.authority = cluster.pem("certificate-authority"),
                .skip_verification = flag_field(cluster.settings, {"insecure-skip-tls-verify"})}};
  if (endpoint.url.ends_with('/')) endpoint.url.pop_back();
  if (auto proxy = text_field(cluster.settings, {"proxy-url"}); !proxy.empty()) {
    endpoint.route.proxy = std::move(proxy);
  }
  return endpoint;
}

void add_user(Connection& connection, const Entry& user) {
  for (const char* key : {"auth-provider", "username", "as"}) user.refuse(key);
  http::Route& route = connection.endpoints.front().route;
  route.client_certificate = user.pem("client-certificate");
  route.client_key = user.pem("client-key");
  if (const auto file = text_field(user.settings, {"tokenFile"}); !file.empty()) {
    connection.tokens = [path = user.folder / file](const std::string&) {
      return std::string(trim(read_file(path)));
    };
  } else if (const auto token = text_field(user.settings, {"token"}); !token.empty()) {
    connection.tokens = [token](const std::string&) { return std::string(token); };
  } else if (const Json& exec = field(user.settings, {"exec"}); exec.is_object()) {
    use_exec_plugin(connection, exec, user.folder);
  }
}

// The settings of the entry of that name, which is added if need be.
Json& entry_in(Json& config, const std::string& kind, const std::string& name) {
  Json& entries = config[kind + "s"];
  for (Json& entry : entries) {
    if (text_field(entry, {"name"}) == name) return entry[kind];
  }
  return entries.emplace_back(Json{{"name", name}})[kind];
}

}  // namespace

Context load_context(const std::string& name) {
  const Json context = find_entry("context", name).settings;
  Connection connection{
      .endpoints = {endpoint_of(find_entry("cluster", text_field(context, {"cluster"})))}};
  // As in kubectl, no credential crosses the network in the clear.
  const std::string& url = connection.endpoints.front().url;
  const bool is_private = http::origin_of(url).starts_with("https:") || http::is_loopback(url);
  if (const auto user = text_field(context, {"user"}); !user.empty()) {
    if (is_private) {
      add_user(connection, find_entry("user", user));
    } else {
      console::warn(fmt::format("context {} is not https, so it gets no login", name));
    }
  }
  return {connection, text_field(context, {"namespace"})};
}

Path save_context(const std::string& name, const Endpoint& endpoint, const Json& exec) {
  Path path = kubeconfig_files().front();
  // Two runs at once must not lose each other's entry. The lock is on the folder, as the file is
  // replaced, and kubectl takes a lock file beside it for its own.
  create_directories(path.parent_path());
  const Descriptor folder(::open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  ::flock(folder.get(), LOCK_EX);

  const Json before = read_kubeconfig(path);
  Json config = before;
  config["apiVersion"] = "v1";
  config["kind"] = "Config";
  config["current-context"] = name;
  Json cluster = {{"server", endpoint.url}};
  if (!endpoint.route.authority.empty()) {
    cluster["certificate-authority-data"] = base64(endpoint.route.authority);
  }
  entry_in(config, "cluster", name) = cluster;
  entry_in(config, "user", name) = {{"exec", exec}};
  // A namespace that the user chose stays.
  entry_in(config, "context", name).update({{"cluster", name}, {"user", name}});
  if (config != before) write_private_file(path, to_yaml(config));
  return path;
}

}  // namespace slipway::kube

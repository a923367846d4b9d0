#include "kube/exec_plugin.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <mutex>
#include <nlohmann/json.hpp>

#include "support/encoding.hpp"
#include "support/process.hpp"

namespace slipway::kube {
namespace {

Program program_of(const Json& exec, const Path& folder, const Endpoint& endpoint) {
  const std::string command = text_field(exec, {"command"});
  Program program{.arguments = {command.contains('/') ? (folder / command).string() : command},
                  .timeout = 5min,
                  .interactive = text_field(exec, {"interactiveMode"}) != "Never" &&
                                 ::isatty(STDIN_FILENO) == 1};
  for (const Json& argument : field(exec, {"args"})) {
    program.arguments.push_back(argument.is_string() ? text_field(argument, {})
                                                     : compact_json(argument));
  }
  for (const Json& variable : field(exec, {"env"})) {
    program.environment[text_field(variable, {"name"})] = text_field(variable, {"value"});
  }
  Json info = {{"apiVersion", field(exec, {"apiVersion"})},
               {"kind", "ExecCredential"},
               {"spec", {{"interactive", program.interactive}}}};
  if (flag_field(exec, {"provideClusterInfo"})) {
    info["spec"]["cluster"] = {{"server", endpoint.url},
                               {"certificate-authority-data", base64(endpoint.route.authority)}};
  }
  program.environment["KUBERNETES_EXEC_INFO"] = compact_json(info);
  return program;
}

class Plugin {
 public:
  explicit Plugin(Program program) : program_(std::move(program)) { run(); }

  std::string given(const char* key) const { return text_field(status_, {key}); }

  std::string token(const std::string& rejected) {
    const std::scoped_lock lock(mutex_);
    const Time expiry = parse_time(given("expirationTimestamp")).value_or(Time::max());
    if (!given("token").empty() && (given("token") == rejected || now() + 10s > expiry)) run();
    return given("token");
  }

 private:
  void run() {
    const auto result = run_program(program_);
    status_ = field(try_parse_json(result.output), {"status"});
    if (result.exit_code != 0 || (given("token").empty() && given("clientKeyData").empty())) {
      throw Error("the kubeconfig's credential program failed",
                  fmt::format("{} exited with {} and gave no credential", program_.arguments[0],
                              result.exit_code),
                  "log in again with that program");
    }
  }

  Program program_;
  std::mutex mutex_;
  Json status_;
};

}  // namespace

void use_exec_plugin(Connection& connection, const Json& exec, const Path& kubeconfig_folder) {
  Endpoint& endpoint = connection.endpoints.front();
  const auto plugin = std::make_shared<Plugin>(program_of(exec, kubeconfig_folder, endpoint));
  if (!plugin->given("clientKeyData").empty()) {
    endpoint.route.client_certificate = plugin->given("clientCertificateData");
    endpoint.route.client_key = plugin->given("clientKeyData");
  }
  connection.tokens = [plugin](const std::string& rejected) { return plugin->token(rejected); };
}

}  // namespace slipway::kube

#include "system/parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>
#include <nlohmann/json.hpp>
#include <span>

#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/stored.hpp"
#include "base/text.hpp"
#include "system/state.hpp"

namespace slipway::sandbox {
namespace {

constexpr std::array<std::string_view, 6> packages{"kubernetes-server=1.34.3",
                                                   "kubernetes-client=1.34.3",
                                                   "etcd=3.4.16",
                                                   "crane=0.21.2",
                                                   "bubblewrap",
                                                   "go-nocgo=1.26.3"};
constexpr std::string_view prometheus_package = "prometheus=2.34.0";

// Runs a slow program, showing that it is still at work. Returns its stdout, which is shown only if
// it fails. Its stderr goes the same way if it `is_chatty`.
std::string run_step(const std::string& doing, Program program, bool is_chatty = false) {
  const std::string name = Path(program.arguments[0]).filename();
  if (is_chatty) {
    program.arguments.insert(program.arguments.begin(), {"/bin/sh", "-c", "exec \"$@\" 2>&1", "-"});
  }
  auto running = std::async(std::launch::async, [&] { return run_program(program); });
  const Stopwatch watch;
  for (int seconds = 1; running.wait_for(1s) != std::future_status::ready; ++seconds) {
    const auto line = fmt::format("still {} ({})", doing, format_duration(watch.elapsed()));
    console::set_status_line(line);
    if (!console::is_live() && seconds % 60 == 0) console::note(line);
  }
  console::set_status_line("");
  ProgramResult result = running.get();
  if (result.exit_code != 0) {
    for (const std::string& line : split(result.output, '\n')) {
      if (!line.empty() && !line.starts_with("go: downloading ")) console::note(line);
    }
    throw Error(ErrorCode::local_system, "cannot fetch the sandbox's parts",
                fmt::format("{} exited with code {} while {}", name, result.exit_code, doing),
                "its messages are above; check the network, then run `slipway sandbox fetch`");
  }
  return std::move(result.output);
}

Path find_conda() {
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    if (auto found = find_on_path(name)) return std::move(*found);
  }
  throw Error(ErrorCode::local_system, "cannot fetch the sandbox's parts",
              "they come from conda-forge, and none of micromamba, mamba and conda is on the PATH",
              "install one of them; micromamba is a single file and needs no root");
}

void install_packages(const Path& folder, std::span<const std::string_view> wanted,
                      std::string_view titles) {
  Program conda{{find_conda(), "create", "--quiet", "--yes", "--prefix", folder,
                 "--override-channels", "--channel", "conda-forge"}};
  conda.arguments.insert(conda.arguments.end(), wanted.begin(), wanted.end());
  console::note(fmt::format("Fetching {} from conda-forge, once", titles));
  run_step("fetching packages", conda);
}

void build_controller(const Parts& parts, const Controller& controller) {
  const auto& [name, title, version, oldest] = controller.pinned;
  const Path go_cache = parts.root.parent_path() / "go";
  console::note(fmt::format("Building {} {}, once; this can take ten minutes", title, version));
  run_step(
      fmt::format("building {}", title),
      {.arguments = {parts.bin() / "go", "install", "-ldflags=-s -w",
                     fmt::format("{}{}@{}", controller.module, controller.main_package, version)},
       .environment = {{"GOBIN", parts.program(controller).parent_path()},
                       {"GOMODCACHE", go_cache / "mod"},
                       {"GOCACHE", go_cache / "build"},
                       {"GOTOOLCHAIN", std::string(controller.toolchain)},
                       {"GOROOT", ""},
                       {"CGO_ENABLED", "0"},
                       {"GOFLAGS", "-trimpath -modcacherw -buildvcs=false"}}},
      true);
  const Path source = go_cache / "mod" / fmt::format("{}@{}", controller.module, version);
  const std::string manifests =
      run_step(fmt::format("rendering {}'s manifests", title),
               {{parts.bin() / "kubectl", "kustomize", source / "config" / "default"}});
  write_private_file(parts.manifests(controller), with_release_image(manifests, controller));
}

// A conda environment cannot be renamed into place, so a marker, written last, says that a folder
// is whole.
void fill_once(const Path& folder, const std::function<void()>& fill) {
  const Path marker = folder / "complete.json";
  if (std::filesystem::exists(marker)) return;
  const Path lock_path = folder.string() + ".lock";
  if (is_locked(lock_path)) console::note("Waiting for another slipway to fetch the parts");
  const Descriptor lock = lock_file(lock_path);
  if (std::filesystem::exists(marker)) return;
  remove_tree(folder);
  fill();
  write_stored(marker, Json::object());
}

}  // namespace

std::string Controller::image() const {
  return fmt::format("registry.k8s.io/{0}/{0}", pinned.name);
}

Path Parts::bin() const {
  return root / ("tools-" + sha256_hex(fmt::to_string(fmt::join(packages, " "))).substr(0, 12)) /
         "bin";
}

Path Parts::program(const Controller& controller) const {
  const PinnedController& pinned = controller.pinned;
  return root / fmt::format("{}-{}", pinned.name, pinned.version) / pinned.name;
}

Path Parts::manifests(const Controller& controller) const {
  return program(controller).parent_path() / "manifests.yaml";
}

Path Parts::prometheus() const {
  return root / replace_all(prometheus_package, "=", "-") / "bin" / "prometheus";
}

void fetch_prometheus(const Parts& parts) {
  const Path folder = parts.prometheus().parent_path().parent_path();
  fill_once(folder,
            [&] { install_packages(folder, std::array{prometheus_package}, "Prometheus"); });
}

void fetch_parts(const Parts& parts) {
  const Path tools = parts.bin().parent_path();
  fill_once(tools, [&] {
    install_packages(tools, packages, "Kubernetes, etcd, crane, bubblewrap and Go");
  });
  for (const auto& controller : controllers) {
    const Path manifests = parts.manifests(controller);
    fill_once(manifests.parent_path(), [&] {
      build_controller(parts, controller);
      // The cache may be shared with other users.
      using enum std::filesystem::perms;
      permissions(manifests, group_read | others_read, std::filesystem::perm_options::add);
    });
  }
}

std::string with_release_image(std::string_view manifests, const Controller& controller) {
  constexpr std::string_view key = "image: ";
  const std::string repository = fmt::format("/{0}/{0}:", controller.pinned.name);
  auto lines = split(manifests, '\n');
  for (auto& line : lines) {
    if (!line.contains(key) || !line.contains(repository)) continue;
    line.resize(line.find(key) + key.size());
    line += fmt::format("{}:{}", controller.image(), controller.pinned.version);
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace slipway::sandbox

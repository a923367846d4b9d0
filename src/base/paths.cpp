#include "base/paths.hpp"

#include <cstdlib>

#include "base/error.hpp"

namespace slipway {
namespace {

Path xdg_dir(const char* variable, const char* under_home) {
  const Path base = environment(variable);
  return (base.is_absolute() ? base : home_dir() / under_home) / "slipway";
}

Path own_home() {
  const std::string home = environment("SLIPWAY_HOME");
  return home.empty() ? Path() : std::filesystem::absolute(home);
}

}  // namespace

std::string environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

Path home_dir() {
  if (Path home = environment("HOME"); !home.empty()) return home;
  throw Error(ErrorCode::local_system, "cannot find your home folder", "HOME is not set",
              "set HOME");
}

Path config_dir() {
  return own_home().empty() ? xdg_dir("XDG_CONFIG_HOME", ".config") : own_home() / "config";
}

Path cache_dir() {
  return own_home().empty() ? xdg_dir("XDG_CACHE_HOME", ".cache") : own_home() / "cache";
}

Path sandbox_dir() {
  return (own_home().empty() ? xdg_dir("XDG_STATE_HOME", ".local/state") : own_home()) / "sandbox";
}

Path parts_dir() { return xdg_dir("XDG_CACHE_HOME", ".cache") / "parts"; }

}  // namespace slipway

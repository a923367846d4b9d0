#include "system/state.hpp"

namespace slipway::sandbox {
namespace {

namespace fs = std::filesystem;

void make_removable(const Path& path) {
  if (!fs::is_directory(fs::symlink_status(path))) return;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add);
  for (const auto& entry : fs::directory_iterator(path)) make_removable(entry.path());
}

}  // namespace

void remove_tree(const Path& path) {
  make_removable(path);
  fs::remove_all(path);
}

}  // namespace slipway::sandbox

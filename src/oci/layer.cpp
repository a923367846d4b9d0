#include "oci/layer.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "image/dockerignore.hpp"

namespace slipway::oci {
namespace {

namespace fs = std::filesystem;

// A libarchive writer whose output goes to a function.
class Archive {
 public:
  using Sink = std::function<void(std::string_view)>;

  Archive(void (*configure)(archive*), Sink sink) : sink_(std::move(sink)) {
    configure(handle_.get());
    archive_write_set_bytes_in_last_block(handle_.get(), 1);
    check(archive_write_open2(handle_.get(), this, nullptr, deliver, nullptr, nullptr));
  }

  void begin(const std::string& name, unsigned mode, std::int64_t size = 0,
             const std::string& link = "") {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), mode);
    archive_entry_set_size(entry.get(), size);
    if (!link.empty()) archive_entry_set_symlink(entry.get(), link.c_str());
    check(archive_write_header(handle_.get(), entry.get()));
  }

  void add(std::string_view bytes) {
    check(archive_write_data(handle_.get(), bytes.begin(), bytes.size()));
  }

  void close() { check(archive_write_close(handle_.get())); }

 private:
  // An exception must not cross the C library, so it is carried round.
  static la_ssize_t deliver(archive*, void* data, const void* bytes, std::size_t size) {
    auto& self = *static_cast<Archive*>(data);
    try {
      self.sink_({static_cast<const char*>(bytes), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      self.failure_ = std::current_exception();
      return -1;
    }
  }

  void check(la_ssize_t result) {
    if (failure_) std::rethrow_exception(failure_);
    if (result < 0) throw Error("cannot pack the folder", archive_error_string(handle_.get()));
  }

  Sink sink_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, decltype(&archive_write_free)> handle_{archive_write_new(),
                                                                  archive_write_free};
};

void add_file(Archive& tar, const Path& path, const std::string& name, fs::perms permissions) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw system_error("cannot read " + path.string(), "list it in .dockerignore");
  auto remaining = static_cast<std::int64_t>(fs::file_size(path));
  const bool executable = (permissions & fs::perms::owner_exec) != fs::perms::none;
  tar.begin(name, AE_IFREG | (executable ? 0755 : 0644), remaining);
  std::array<char, 131072> buffer;
  while (remaining > 0) {
    const auto count = ::read(file.get(), buffer.data(), std::min(remaining, std::ssize(buffer)));
    if (count <= 0) {
      throw Error("cannot read " + path.string(), "it changed while it was being packed",
                  "try again, or list it in .dockerignore");
    }
    tar.add({buffer.data(), static_cast<std::size_t>(count)});
    remaining -= count;
  }
}

void add_children(Archive& tar, const Path& root, const Path& folder,
                  const image::IgnoreRules& rules) {
  std::vector<fs::directory_entry> children(fs::directory_iterator(root / folder), {});
  std::ranges::sort(children);
  for (const auto& child : children) {
    const Path relative = folder / child.path().filename();
    const std::string name = image::app_folder / relative;
    const auto status = child.symlink_status();
    const bool ignored = rules.ignores(relative);
    if (fs::is_directory(status)) {
      if (!ignored) tar.begin(name, AE_IFDIR | 0755);
      if (!ignored || rules.may_keep_something_in(relative))
        add_children(tar, root, relative, rules);
    } else if (!ignored && fs::is_symlink(status)) {
      tar.begin(name, AE_IFLNK | 0777, 0, fs::read_symlink(child));
    } else if (!ignored && fs::is_regular_file(status)) {
      add_file(tar, child, name, status.permissions());
    }
  }
}

}  // namespace

image::Layer pack_folder(const Path& folder, BlobFile& output) {
  const image::IgnoreRules rules(read_file_if_present(folder / ".dockerignore").value_or(""));
  // Two writers in a row, since the image needs the digest of the tar before compression too.
  Archive gzip(
      [](archive* handle) {
        archive_write_set_format_raw(handle);
        archive_write_add_filter_gzip(handle);
        archive_write_set_options(handle, "gzip:!timestamp,gzip:compression-level=1");
      },
      [&](std::string_view bytes) { output.add(bytes); });
  gzip.begin("layer", AE_IFREG);
  Sha256 tar_hash;
  // GNU's format stores names as bytes, whatever the locale.
  Archive tar([](archive* handle) { archive_write_set_format_gnutar(handle); },
              [&](std::string_view bytes) {
                tar_hash.add(bytes);
                gzip.add(bytes);
              });
  tar.begin(image::app_folder, AE_IFDIR | 0755);
  add_children(tar, folder, "", rules);
  tar.close();
  gzip.close();
  return {output.finish(), "sha256:" + tar_hash.hex()};
}

}  // namespace slipway::oci

#pragma once

#include <functional>

#include "base/files.hpp"
#include "decide/storage/files/files.hpp"

// This machine's side of a copy.
namespace slipway::app {

// The files under a folder, at any depth. A link to a file counts as that file.
std::vector<storage::File> files_under(const Path& folder);
Descriptor open_to_read(const Path& path);

// Each of these reads the whole of an open file. `path` words the error.
std::string crc32c_of(int file, const Path& path);
std::string sha256_of(int file, const Path& path);

// Something that is there already keeps one file from its place. The others can still be copied.
struct InTheWay : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One file of a download. It has a partial name until `finish`, and what an earlier download left
// under that name is kept. No link under `root` is followed.
class Arrival {
 public:
  // `name` must be one that `storage::stays_inside`. Makes its folders.
  Arrival(const Path& root, const std::string& name);

  const Path& path() const { return path_; }
  // The file that is in its place already, if that has this size.
  Descriptor present(std::int64_t size) const;

  // Opens the partial file, and gives its size, which is at most `most`.
  std::int64_t begin(std::int64_t most);
  int partial() const { return partial_.get(); }
  void add(std::string_view bytes);
  void discard();
  void finish();

 private:
  Path path_;
  std::string partial_name_;
  Descriptor folder_;
  Descriptor partial_;
};

}  // namespace slipway::app

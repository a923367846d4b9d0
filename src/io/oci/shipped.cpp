#include "io/oci/shipped.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/pieces.hpp"
#include "base/stored.hpp"
#include "base/view.hpp"
#include "io/oci/folder.hpp"

namespace slipway::oci {
namespace {

using EntryKind = image::Entry::Kind;
using Piece = std::array<char, 65536>;

constexpr std::chrono::days longest_remembered{90};

EntryKind kind_in_layer(archive_entry* entry) {
  if (archive_entry_filetype(entry) == AE_IFDIR) return EntryKind::empty_folder;
  if (archive_entry_filetype(entry) == AE_IFLNK) return EntryKind::link;
  return (archive_entry_perm(entry) & S_IXUSR) != 0 ? EntryKind::executable : EntryKind::file;
}

image::Marks marks_in_layer(int file, const std::string& top) {
  const std::unique_ptr<archive, decltype(&archive_free)> tar(archive_read_new(), archive_free);
  const auto sound = [](la_ssize_t result) {
    // A name that is not ASCII may bring a warning.
    if (result >= 0 || result == ARCHIVE_WARN) return result;
    throw Error(ErrorCode::invalid_input, "cannot read the run's image",
                "one of its layers is not as slipway writes them", "submit the workload again");
  };
  archive_read_support_filter_gzip(tar.get());
  archive_read_support_format_tar(tar.get());
  Piece piece;
  ::lseek(file, 0, SEEK_SET);
  sound(archive_read_open_fd(tar.get(), file, piece.size()));
  image::Marks marks;
  for (archive_entry* entry = nullptr;
       sound(archive_read_next_header(tar.get(), &entry)) != ARCHIVE_EOF;) {
    const char* name = archive_entry_pathname(entry);
    std::string path = name != nullptr ? name : "";
    if (path.ends_with('/')) path.pop_back();
    Sha256 hash;
    if (const char* target = archive_entry_symlink(entry)) hash.add(target);
    for (la_ssize_t size = 0;
         (size = sound(archive_read_data(tar.get(), piece.data(), piece.size()))) > 0;)
      hash.add({piece.data(), static_cast<std::size_t>(size)});
    if (path.starts_with(top))
      marks[path.substr(top.size())].digest =
          image::digest_in_mark(kind_in_layer(entry), hash.hex());
  }
  return marks;
}

void read_entry(const Path& folder, const image::Entry& entry,
                const std::function<void(std::string_view)>& take) {
  const Path path = folder / entry.path;
  if (entry.kind == EntryKind::empty_folder) return;
  if (entry.kind == EntryKind::link) {
    std::error_code ignored;
    const std::string target = read_symlink(path, ignored);
    if (target.empty()) throw system_error("cannot read " + path.string(), "try again");
    return take(target);
  }
  read_pieces(open_listed(path).get(), path, take);
}

Path memory_of(const std::string& kind, const std::string& key) {
  return cache_dir() / "shipped" / kind / (sha256_hex(key).substr(0, 32) + ".json");
}

Json recalled(const Path& file) try { return read_stored(file); } catch (const std::exception&) {
  return {};
}

void memorize(const Path& file, Json content) try {
  const bool is_new = !exists(file);
  write_stored(file, std::move(content));
  // About one new file in 256 clears out the old ones.
  if (!is_new || !file.filename().string().starts_with("00")) return;
  const auto oldest = std::filesystem::file_time_type::clock::now() - longest_remembered;
  for (const auto& other : std::filesystem::directory_iterator(file.parent_path())) {
    if (other.last_write_time() < oldest) std::filesystem::remove(other.path());
  }
} catch (const std::exception&) {
  return;
}

}  // namespace

image::Marks read_marks(Repository& repository, const std::vector<std::string>& layers,
                        const std::string& top) {
  const auto read = [&](const std::string& digest) {
    return marks_in_layer(repository.get_blob(digest)->body().descriptor, top);
  };
  image::Marks marks;
  for (image::Marks& part : gather(layers, read, 4)) marks.merge(part);
  std::erase_if(marks, [&](const auto& it) { return image::has_anything_in(marks, it.first); });
  return marks;
}

std::string digest_of_entry(const Path& folder, const image::Entry& entry) {
  Sha256 hash;
  read_entry(folder, entry, [&](std::string_view bytes) { hash.add(bytes); });
  return image::digest_in_mark(entry.kind, hash.hex());
}

std::string content_of(const Path& folder, const image::Entry& entry) {
  std::string content;
  read_entry(folder, entry, [&](std::string_view bytes) { content += bytes; });
  return content;
}

std::string deflated(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  const int result = compress(reinterpret_cast<Bytef*>(packed.data()), &size,
                              reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  if (result != Z_OK)
    throw Error(ErrorCode::local_system, "cannot compress the files", zError(result), "try again");
  // zlib's own format has two bytes before the stream, and four after it.
  return packed.substr(2, size - 6);
}

// Names need not be UTF-8, as JSON's must be.
void remember_marks(const std::string& image, const Path& folder, const image::Marks& marks) {
  StringMap stored;
  for (const auto& [path, mark] : marks) stored[base64(path)] = mark.stamp + " " + mark.digest;
  memorize(memory_of("marks", image + " " + folder.string()), {{"marks", stored}});
}

std::optional<image::Marks> recall_marks(const std::string& image, const Path& folder) try {
  const Json stored = recalled(memory_of("marks", image + " " + folder.string()));
  if (!field(stored, {"marks"}).is_object()) return std::nullopt;
  image::Marks marks;
  for (const auto& [path, text] : string_map_field(stored, {"marks"})) {
    const std::size_t gap = text.find(' ');
    marks[from_base64(path, "the cache")] = {text.substr(0, gap), text.substr(gap + 1)};
  }
  return marks;
} catch (const Error&) {
  return std::nullopt;
}

void remember_source(const std::string& run, const std::string& image, const ShippedFrom& source) {
  memorize(memory_of("sources", run + " " + image),
           {{"folder", source.folder.string()}, {"includes", source.includes}});
}

std::optional<ShippedFrom> recall_source(const std::string& run, const std::string& image) {
  const Json stored = recalled(memory_of("sources", run + " " + image));
  const std::string folder = text_field(stored, {"folder"});
  if (folder.empty()) return std::nullopt;
  auto includes = decode<std::vector<std::string>>(field(stored, {"includes"}));
  return ShippedFrom{folder, std::move(includes)};
}

}  // namespace slipway::oci

#include "io/oci/layer.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "decide/image/hazards.hpp"
#include "io/oci/folder.hpp"

namespace slipway::oci {
namespace {

using Kind = image::Entry::Kind;

constexpr std::size_t chunk_bytes = 256 << 10;
// zlib's window of 32 KiB, and 16 more to ask for gzip's header.
constexpr int gzip_window = 15 + 16;

// Two bytes of noise are equal one time in 256; two of text, about one time in 15.
bool looks_like_noise(std::string_view bytes) {
  std::array<std::size_t, 256> counts{};
  std::size_t samples = 0;
  std::size_t equal_pairs = 0;
  // A prime step does not fall in with the fields of an array of numbers.
  for (std::size_t i = 0; i < bytes.size(); i += 127, ++samples) {
    equal_pairs += counts[static_cast<unsigned char>(bytes[i])]++;
  }
  return equal_pairs * 2 * 180 < samples * samples;
}

void check_zlib(int result) {
  if (result < 0)
    throw Error(ErrorCode::local_system, "cannot compress the folder", zError(result), "try again");
}

// One gzip stream, in which chunks that would not shrink are stored as they are: zlib is at its
// slowest on weights and archives. The same input gives the same output, however it is divided.
class Gzip {
 public:
  explicit Gzip(BlobFile& output) : output_(output) {
    check_zlib(
        deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY));
  }
  Gzip(const Gzip&) = delete;
  ~Gzip() { deflateEnd(&stream_); }

  void add(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, chunk_bytes - chunk_.size());
      chunk_ += part;
      bytes.remove_prefix(part.size());
      if (chunk_.size() == chunk_bytes) compress_chunk(Z_BLOCK);
    }
  }

  void close() { compress_chunk(Z_FINISH); }

 private:
  // Each chunk ends its block and has room for all its output, so one call takes the whole of it.
  void compress_chunk(int flush) {
    stream_.next_out = reinterpret_cast<Bytef*>(compressed_.data());
    stream_.avail_out = compressed_.size();
    check_zlib(deflateParams(&stream_, looks_like_noise(chunk_) ? Z_NO_COMPRESSION : Z_BEST_SPEED,
                             Z_DEFAULT_STRATEGY));
    stream_.next_in = reinterpret_cast<Bytef*>(chunk_.data());
    stream_.avail_in = chunk_.size();
    check_zlib(deflate(&stream_, flush));
    if (stream_.avail_in != 0 || stream_.avail_out == 0) check_zlib(Z_BUF_ERROR);
    output_.add({compressed_.data(), compressed_.size() - stream_.avail_out});
    chunk_.clear();
  }

  BlobFile& output_;
  z_stream stream_{};
  std::string chunk_;
  std::string compressed_ = std::string(2 * chunk_bytes, '\0');
};

// A tar writer whose output goes to a function.
class Archive {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Archive(Sink sink) : sink_(std::move(sink)) {
    // GNU's format stores names as bytes, whatever the locale.
    archive_write_set_format_gnutar(handle_.get());
    archive_write_set_bytes_per_block(handle_.get(), 0);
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
  // An exception must not cross the C library, so `check` rethrows it.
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
    if (result < 0)
      throw Error(ErrorCode::local_system, "cannot pack the folder",
                  archive_error_string(handle_.get()));
  }

  Sink sink_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, decltype(&archive_write_free)> handle_{archive_write_new(),
                                                                  archive_write_free};
};

unsigned mode_of(const image::Entry& entry) {
  return AE_IFREG | (entry.kind == Kind::executable ? 0755 : 0644);
}

// Returns false, and adds nothing, for a key that the user has not named.
bool add_file(Archive& tar, const Path& path, const std::string& name, const image::Entry& entry) {
  const Descriptor file = open_listed(path);
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) throw system_error("cannot read " + path.string());
  std::array<char, image::judged_bytes> buffer;
  std::int64_t remaining = status.st_size;
  const auto read_more = [&] {
    if (remaining == 0) return std::string_view();
    const auto count =
        ::read(file.get(), buffer.data(), std::min<std::int64_t>(remaining, std::ssize(buffer)));
    if (count <= 0) {
      throw Error(ErrorCode::local_system, "cannot read " + path.string(),
                  "it changed while it was being packed",
                  "try again, or list it in .gitignore or .dockerignore");
    }
    remaining -= count;
    return std::string_view(buffer.data(), count);
  };
  std::string_view bytes = read_more();
  if (!entry.is_named && image::holds_credentials(entry.path, bytes)) return false;
  tar.begin(name, mode_of(entry), status.st_size);
  for (; !bytes.empty(); bytes = read_more()) tar.add(bytes);
  return true;
}

// The table of sections is cut off with the rest, so the header must not name it any more.
void add_program(Archive& tar, const std::string& name, const image::Entry& entry) {
  const Descriptor file(::open(entry.program_file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw system_error("cannot read " + entry.program_file, "install slipway again");
  tar.begin(name, AE_IFREG | 0755, entry.size);
  std::string buffer(chunk_bytes, '\0');
  for (std::int64_t done = 0; done < entry.size;) {
    const auto count = ::read(file.get(), buffer.data(),
                              std::min<std::int64_t>(entry.size - done, std::ssize(buffer)));
    if (count <= 0) {
      throw Error(ErrorCode::local_system, "cannot read " + entry.program_file,
                  "it has changed since slipway started", "try again");
    }
    if (done == 0) {
      // A 64-bit ELF header's e_shoff, and its e_shnum with e_shstrndx.
      std::memset(buffer.data() + 40, 0, 8);
      std::memset(buffer.data() + 60, 0, 4);
    }
    tar.add(std::string_view(buffer).substr(0, count));
    done += count;
  }
}

// Each layer names the folders above its own entries. Entries of one folder come in a row.
void add_parents(Archive& tar, const std::string& name, const std::string& previous) {
  for (auto slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
    if (!previous.starts_with(std::string_view(name).substr(0, slash + 1)))
      tar.begin(name.substr(0, slash), AE_IFDIR | 0755);
  }
}

}  // namespace

Packed pack_layer(const Path& folder, const image::Entries& entries, image::Landing landing,
                  BlobFile& output, bool compresses) {
  Gzip gzip(output);
  Sha256 tar_hash;
  Archive tar([&](std::string_view bytes) {
    if (!compresses) return output.add(bytes);
    tar_hash.add(bytes);
    gzip.add(bytes);
  });
  Packed packed;
  const std::string top = landing == image::Landing::app ? image::app_folder + "/" : "";
  if (!top.empty()) tar.begin(image::app_folder, AE_IFDIR | 0755);
  std::string previous = top;
  for (const image::Entry& entry : entries) {
    const std::string name = top + entry.path;
    add_parents(tar, name, previous);
    if (entry.kind == Kind::empty_folder) {
      tar.begin(name, AE_IFDIR | 0755);
    } else if (entry.kind == Kind::link) {
      tar.begin(name, AE_IFLNK | 0777, 0, read_symlink(folder / entry.path));
    } else if (entry.text) {
      tar.begin(name, mode_of(entry), std::ssize(*entry.text));
      tar.add(*entry.text);
    } else if (!entry.program_file.empty()) {
      add_program(tar, name, entry);
    } else if (!add_file(tar, folder / entry.path, name, entry)) {
      packed.keys.push_back(entry.path);
    }
    previous = name;
  }
  tar.close();
  if (compresses) gzip.close();
  const image::Blob blob = output.finish();
  packed.layer = {blob, compresses ? "sha256:" + tar_hash.hex() : blob.digest};
  return packed;
}

}  // namespace slipway::oci

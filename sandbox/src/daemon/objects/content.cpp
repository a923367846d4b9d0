#include "daemon/objects/content.hpp"

#include <fcntl.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <array>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/pieces.hpp"

namespace slipway::sandbox {

Hashes::Hashes(bool has_md5) : md5_(has_md5 ? EVP_MD_CTX_new() : nullptr, EVP_MD_CTX_free) {
  if (md5_) EVP_DigestInit_ex(md5_.get(), EVP_md5(), nullptr);
}

void Hashes::add(std::string_view bytes) {
  crc_.add(bytes);
  if (md5_) EVP_DigestUpdate(md5_.get(), bytes.data(), bytes.size());
}

Json Hashes::fields() {
  if (!md5_) return StringMap{{"crc32c", crc_.text()}};
  std::string digest(16, '\0');
  EVP_DigestFinal_ex(md5_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return StringMap{{"crc32c", crc_.text()}, {"md5Hash", base64(digest)}};
}

void read_content(const Path& file, const std::function<void(std::string_view)>& take) {
  if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(file))) return;
  const Descriptor opened(::open(file.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  read_pieces(opened.get(), file, take);
}

Arriving::Arriving(const Path& folder, bool has_md5)
    : path_(folder / random_hex(16)),
      file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644)),
      hashes_(has_md5) {
  if (!file_) throw system_error("cannot write " + path_.string());
}

Arriving::~Arriving() { ::unlink(path_.c_str()); }

void Arriving::add(std::string_view bytes) {
  if (!write_all(file_.get(), bytes)) throw system_error("cannot write " + path_.string());
  size_ += std::ssize(bytes);
  unhashed_ += bytes;
  if (unhashed_.size() < std::size_t{4} << 20) return;
  await_hashing();
  batch_.swap(unhashed_);
  unhashed_.clear();
  hashing_ = std::async(std::launch::async, [this] { hashes_.add(batch_); });
}

void Arriving::await_hashing() {
  if (hashing_.valid()) hashing_.get();
}

Json Arriving::hashes() {
  await_hashing();
  hashes_.add(unhashed_);
  unhashed_.clear();
  return hashes_.fields();
}

}  // namespace slipway::sandbox

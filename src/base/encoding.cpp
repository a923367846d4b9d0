#include "base/encoding.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <sys/random.h>

#include <array>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.begin());
}

unsigned char* buffer_of(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(buffer_of(text), bytes_of(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::string base64_url(std::string_view bytes) {
  return replace_all(replace_all(replace_all(base64(bytes), "+", "-"), "/", "_"), "=", "");
}

std::string from_base64(std::string_view text, std::string_view source) {
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> context(
      EVP_ENCODE_CTX_new(), EVP_ENCODE_CTX_free);
  std::string bytes(text.size() + 80, '\0');
  int body = 0;
  int tail = 0;
  EVP_DecodeInit(context.get());
  if (EVP_DecodeUpdate(context.get(), buffer_of(bytes), &body, bytes_of(text),
                       static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(context.get(), buffer_of(bytes) + body, &tail) < 0) {
    throw Error(ErrorCode::invalid_input, fmt::format("cannot read {}", source),
                "it is not valid base64");
  }
  bytes.resize(body + tail);
  return bytes;
}

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr);
}

void Sha256::add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.begin(), bytes.size());
}

std::string Sha256::hex() {
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256_hex(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.hex();
}

std::string sha1_hex(std::string_view bytes) {
  std::array<unsigned char, 20> digest{};
  EVP_Digest(bytes.begin(), bytes.size(), digest.data(), nullptr, EVP_sha1(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string random_hex(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (::getentropy(random.data(), bytes) != 0) throw system_error("cannot get random bytes");
  return fmt::format("{:02x}", fmt::join(random, ""));
}

std::string random_uuid() {
  return fmt::format("{}-{}-4{}-8{}-{}", random_hex(4), random_hex(2), random_hex(2).substr(1),
                     random_hex(2).substr(1), random_hex(6));
}

}  // namespace slipway

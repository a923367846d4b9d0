#include "image/hazards.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace slipway::image {
namespace {

constexpr std::int64_t very_large_file = std::int64_t{100} << 20;
constexpr std::int64_t very_large_total = std::int64_t{1} << 30;
constexpr std::size_t most_named = 5;

// Code that only mentions the header has no line of base64 after it.
bool starts_key_material(std::string_view text) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::size_t run = 0;
  for (const char c : text.substr(0, 256)) {
    run = alphabet.contains(c) ? run + 1 : 0;
    if (run == 60) return true;
  }
  return false;
}

std::string format_size(std::int64_t bytes) {
  if (bytes < very_large_total) return fmt::format("{} MiB", bytes >> 20);
  return fmt::format("{:.1f} GiB", static_cast<double>(bytes) / (1 << 30));
}

}  // namespace

bool looks_like_private_key(std::string_view path, std::string_view start) {
  if (path.ends_with(".p12") || path.ends_with(".pfx")) return true;
  if (start.starts_with("PuTTY-User-Key-File-")) return true;
  // What `gcloud auth application-default login` saves opens the same doors as a key.
  if (path.ends_with(".json") && start.contains("\"authorized_user\"") &&
      start.contains("\"refresh_token\"")) {
    return true;
  }
  // PEM, OpenSSH and PGP, also inside a service account's JSON.
  constexpr std::string_view header = "PRIVATE KEY";
  for (auto at = start.find(header); at != std::string_view::npos;
       at = start.find(header, at + 1)) {
    const std::string_view rest = start.substr(at + header.size());
    if ((rest.starts_with("-----") || rest.starts_with(" BLOCK-----")) &&
        starts_key_material(rest)) {
      return true;
    }
  }
  return false;
}

std::string key_warning(const std::vector<std::string>& paths) {
  if (paths.empty()) return "";
  std::vector<std::string> named = paths;
  std::ranges::sort(named);
  if (named.size() > most_named) {
    named.resize(most_named);
    named.push_back(fmt::format("and {} more", paths.size() - most_named));
  }
  return fmt::format(
      "the image holds what looks like {}: {}. Whoever can pull the image can read it; list it in "
      ".dockerignore to leave it out",
      paths.size() == 1 ? "a private key" : "private keys", fmt::join(named, ", "));
}

std::string size_warning(const std::vector<const Entries*>& layers) {
  std::int64_t total = 0;
  std::int64_t largest = 0;
  std::map<std::string, std::int64_t> by_top_name;
  for (const Entries* layer : layers) {
    for (const Entry& entry : *layer) {
      total += entry.size;
      largest = std::max(largest, entry.size);
      by_top_name[entry.path.substr(0, entry.path.find('/'))] += entry.size;
    }
  }
  if (largest < very_large_file && total < very_large_total) return "";
  const auto& [name, bytes] = *std::ranges::max_element(
      by_top_name, {}, [](const auto& name_and_bytes) { return name_and_bytes.second; });
  return fmt::format(
      "packing {}, of which {} is {}. Every node pulls it; list what the job does not need in "
      ".dockerignore, and keep data in a bucket",
      format_size(total), name, format_size(bytes));
}

}  // namespace slipway::image

#include "decide/image/reference.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

bool is_path_part(const std::string& part) { return is_lower_word(part, "._-", part.size()); }

bool is_version(const std::string& version) {
  if (version.starts_with("sha256:")) {
    return version.size() == 71 &&
           version.find_first_not_of("0123456789abcdef", 7) == std::string::npos;
  }
  return !version.empty() && version.size() <= 128 && is_alphanumeric(version, "._-") &&
         !version.starts_with('.');
}

// Removes and returns what follows `at`.
std::string cut_after(std::string& text, std::size_t at) {
  std::string rest = text.substr(at + 1);
  text.resize(at);
  return rest;
}

}  // namespace

std::string Reference::text() const {
  return fmt::format("{}/{}{}{}", registry, repository, by_digest() ? '@' : ':', version);
}

bool Reference::is_on_google() const {
  return registry == "gcr.io" || registry.ends_with(".gcr.io") ||
         registry.ends_with("-docker.pkg.dev");
}

std::string canonical_registry(const std::string& host) {
  const std::string name = lower_case(host);
  return name == "index.docker.io" || name == "registry-1.docker.io" ? "docker.io" : name;
}

Reference parse_reference(const std::string& text) {
  Reference result{.registry = "docker.io", .repository = text, .version = "latest"};
  std::string& name = result.repository;
  const bool has_digest = name.contains('@');
  if (has_digest) result.version = cut_after(name, name.find('@'));
  if (const auto colon = name.find(':', name.rfind('/') + 1); colon != std::string::npos) {
    const std::string tag = cut_after(name, colon);
    if (!has_digest) result.version = tag;
  }
  const std::string first = name.substr(0, name.find('/'));
  if (name.contains('/') && (first.contains('.') || first.contains(':') || first == "localhost")) {
    result.registry = canonical_registry(first);
    name.erase(0, first.size() + 1);
  }
  if (result.registry == "docker.io" && !name.contains('/')) name = "library/" + name;

  if (name.empty() || !std::ranges::all_of(split(name, '/'), is_path_part) ||
      !is_lower_alphanumeric(result.registry, ".:-") || !is_version(result.version) ||
      has_digest != result.by_digest()) {
    throw usage_error(fmt::format("\"{}\" is not an image name", text),
                      "the form is [HOST/]PATH[:TAG][@sha256:DIGEST], with the path in lower case",
                      "give a name such as python:3.12");
  }
  return result;
}

Reference parse_repository(const std::string& text) {
  Reference repository = parse_reference(text);
  if (repository.version == "latest") return repository;
  throw usage_error("cannot use a tag in --image-repository", "images are named by their digest",
                    "leave the tag out");
}

std::string default_repository(const std::string& project, const std::string& user) {
  std::string name = lower_case(user);
  std::erase_if(name, [](char c) { return !is_lower_alphanumeric(std::string(1, c), ""); });
  // A project of the form example.com:name is two parts of the path.
  return fmt::format("gcr.io/{}/{}-runner", replace_all(project, ":", "/"),
                     name.empty() ? "unknown" : name);
}

}  // namespace slipway::image
